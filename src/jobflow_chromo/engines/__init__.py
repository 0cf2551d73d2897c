"""Quantum chemistry programs, each run as a subprocess under custodian."""
