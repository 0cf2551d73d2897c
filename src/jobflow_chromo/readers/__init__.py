"""Readers for the files that users bring, and the one way in which a file is replaced."""
