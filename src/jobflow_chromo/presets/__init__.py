"""Campaign files: for each paper a module of parts and defaults, and their sections."""
