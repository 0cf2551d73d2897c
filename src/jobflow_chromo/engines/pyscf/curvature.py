"""A model of the orbital Hessian that is cheap to invert."""

import numpy as np

from jobflow_chromo.engines.pyscf.fitting import FittedIntegrals
from jobflow_chromo.engines.pyscf.orbitals import Orbitals

_LEAST_GAP_HARTREE = 0.1
_COULOMB_SHARE = 0.7
"""Exchange and correlation cancel the rest of the Coulomb response."""


class Curvature:
    """Orbital energy differences, plus the Coulomb response in the leading fitting functions.

    Without the second term a step overshoots whenever it moves charge, as an ion's first ones do.
    It is of low rank, so the inverse follows from Woodbury's identity.

    Parameters
    ----------
    orbitals, fock
        A determinant, and each channel's Fock matrix in its orbitals.
    """

    def __init__(self, orbitals: Orbitals, fock: np.ndarray, integrals: FittedIntegrals) -> None:
        self._orbitals, self._turns = orbitals, []
        weight = 4 / len(fock)
        gaps, couplings = [], []
        for c, n, f in zip(orbitals.coefficients, orbitals.counts, fock, strict=True):
            (low, occupied), (high, virtual) = np.linalg.eigh(f[:n, :n]), np.linalg.eigh(f[n:, n:])
            self._turns.append((occupied, virtual))
            gaps.append(np.subtract.outer(high, low).clip(_LEAST_GAP_HARTREE))
            couplings.append(integrals.strongest(c[:, :n] @ occupied, c[:, n:] @ virtual))
        self._root = np.sqrt(weight * np.concatenate(gaps, axis=None))
        self._coupling = np.concatenate(couplings)
        self._coupling *= (weight * np.sqrt(_COULOMB_SHARE) / self._root)[:, None]
        response = (self._coupling.T @ self._coupling).astype(float)
        self._screening = np.linalg.inv(np.eye(len(response)) + response).astype(np.float32)

    def solve(self, vector: np.ndarray) -> np.ndarray:
        """Multiply a vector over rotations by the inverse."""
        scaled = self._turned(vector) / self._root
        scaled -= self._coupling @ (self._screening @ (scaled.astype(np.float32) @ self._coupling))
        return self._turned(scaled / self._root, back=True)

    def multiply(self, vector: np.ndarray) -> np.ndarray:
        """Multiply a vector over rotations by the model."""
        scaled = self._turned(vector) * self._root
        scaled += self._coupling @ (scaled.astype(np.float32) @ self._coupling)
        return self._turned(scaled * self._root, back=True)

    def _turned(self, vector: np.ndarray, back: bool = False) -> np.ndarray:
        """Go to the orbitals in which the energy differences are diagonal, or back."""
        blocks = zip(self._orbitals.blocks(vector), self._turns, strict=True)
        return np.concatenate(
            [v @ block @ o.T if back else v.T @ block @ o for block, (o, v) in blocks], axis=None
        )
