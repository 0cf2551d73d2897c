"""Defaults that the command line shows. Nothing is imported, so that it starts quickly."""

SILENT_MINUTES = 10.0
"""A Firework whose heartbeat has been missing for this long is lost."""
