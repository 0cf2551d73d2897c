"""A campaign's results as tables and as a page."""
