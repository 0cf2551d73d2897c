"""The local runner and its embedded store."""
