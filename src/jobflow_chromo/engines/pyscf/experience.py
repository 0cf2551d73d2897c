"""A guess for one functional's orbitals from how other functionals moved theirs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.solvers import Site

_RIDGE = 1e-4
_LONGEST_ROTATION = 1.5


@dataclass
class Experience:
    """What the functionals so far did to one state's reference orbitals.

    A functional's orbital gradient at the reference says where its solution lies. A `Curvature`
    gives a first step. What that step missed for earlier functionals is nearly linear in
    their gradients, so it is interpolated: mostly from the nearest neighbours, and from the same
    functional on another charge state.
    """

    reference: Orbitals
    overlap: np.ndarray
    _gradients: dict[str, np.ndarray] = field(default_factory=dict)
    _steps: dict[str, np.ndarray] = field(default_factory=dict)
    _misses: dict[str, np.ndarray] = field(default_factory=dict)

    def guess(self, name: str, mean_field: Any, parent: Experience | None) -> Orbitals:
        """Predict a functional's orbitals, for the price of one Fock matrix."""
        site = Site(mean_field, self.reference)
        gradient = self._gradients[name] = site.gradient
        model = site.curvature()
        step = self._steps[name] = -model.solve(gradient)
        known = [(self._gradients[other], miss) for other, miss in self._misses.items()]
        if parent and name in parent._misses:
            weight = len(parent.reference.counts) / len(self.reference.counts)
            pair = weight * parent._gradients[name], parent._misses[name]
            known.append((self._adopt(parent, pair[0]), self._adopt(parent, pair[1])))
        if known:
            gradients, misses = np.transpose(known, (1, 0, 2))
            scaled = np.array([model.solve(each) for each in gradients])
            products = scaled @ gradients.T
            products += _RIDGE * np.diag(products.diagonal())
            step = step + np.linalg.lstsq(products, scaled @ gradient)[0] @ misses
        length = float(np.linalg.norm(step))
        return self.reference.rotated(step * _LONGEST_ROTATION / max(length, _LONGEST_ROTATION))

    def learn(self, name: str, solution: Orbitals) -> None:
        """Note where a functional that was guessed at ended."""
        self._misses[name] = self.reference.angles_to(solution, self.overlap) - self._steps[name]

    def _adopt(self, other: Experience, vector: np.ndarray) -> np.ndarray:
        """Express a vector over another state's rotations in this state's."""
        theirs = other.reference
        operators = [
            self.overlap @ c[:, n:] @ block @ c[:, :n].T @ self.overlap
            for c, n, block in zip(
                theirs.coefficients, theirs.counts, theirs.blocks(vector), strict=True
            )
        ]
        channels = zip(self.reference.coefficients, self.reference.counts, strict=True)
        return np.concatenate(
            [c[:, n:].T @ operators[-spin] @ c[:, :n] for spin, (c, n) in enumerate(channels)],
            axis=None,
        )
