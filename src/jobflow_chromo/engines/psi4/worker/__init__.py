"""The Psi4 worker.

It runs in Psi4's own Python, so it imports nothing of ours from outside this folder, and handles
the documents of `jobflow_chromo.schemas.calculation` as plain dictionaries.
"""
