"""The Psi4 engine."""

from jobflow_chromo.engines.psi4.engine import Psi4

__all__ = ["Psi4"]
