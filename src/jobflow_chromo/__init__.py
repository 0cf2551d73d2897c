"""Discover chromophores with self-extending jobflow workflows."""
