"""One module a paper: parts and defaults."""
