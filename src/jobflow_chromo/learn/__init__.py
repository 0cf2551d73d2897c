"""Spaces, surrogates, objectives and selection. No jobflow here."""
