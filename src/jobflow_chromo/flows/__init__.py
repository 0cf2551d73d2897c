"""Evaluators and the campaign loop."""
