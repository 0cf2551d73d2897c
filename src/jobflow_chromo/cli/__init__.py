"""The ``chromo`` command: parse, call, show."""
