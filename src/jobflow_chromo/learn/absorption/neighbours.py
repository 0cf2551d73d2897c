"""A dye's nearest training dyes, and the correction that the model's errors on them suggest."""

from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jobflow_chromo.chem.dyes import Floats
from jobflow_chromo.learn.similarity import tanimoto

NEAREST = 3

_ITSELF = 1.5
"""A dye's similarity to itself, which puts it before others with the same fingerprint."""
_POWERS, _PRIORS = (4, 8, 12), (1e9, 1, 0.3, 0.1, 0.03, 0.01, 0.003)
_AT_ONCE = 512


class Neighbours(NamedTuple):
    """For each dye, the places of the `NEAREST` training dyes and their closeness, best first."""

    places: NDArray[np.int64]
    closeness: Floats

    @classmethod
    def among(cls, known: Floats, fingerprints: NDArray[Any], itself: NDArray[np.int64]) -> Self:
        """Search the known fingerprints. `itself` is each dye's own place in those, or −1."""
        found = []
        for some in np.array_split(np.arange(len(itself)), -(-len(itself) // _AT_ONCE)):
            alike = tanimoto(np.float32(fingerprints[some] > 0), known)
            (rows,) = np.nonzero(itself[some] >= 0)
            alike[rows, itself[some][rows]] = _ITSELF
            places = np.argpartition(-alike, range(NEAREST), axis=1)[:, :NEAREST].copy()
            found.append((places, np.take_along_axis(alike, places, axis=1)))
        return cls(*map(np.concatenate, zip(*found, strict=True)))

    @property
    def similarity(self) -> Floats:
        """By Tanimoto."""
        return self.closeness.clip(max=1)


def correction(closeness: Floats, misses: Floats, power: float, prior: float) -> Floats:
    """Return Σ w·miss / (Σ w + prior) over each row's neighbours, with w = closeness^power."""
    weights = closeness**power
    return (weights * misses).sum(axis=1) / (weights.sum(axis=1) + prior)


def best_weighting(closeness: Floats, misses: Floats, wanted: Floats) -> tuple[float, float]:
    """Return the power and the prior whose corrections come nearest to those wanted."""
    return min(
        product(_POWERS, _PRIORS),
        key=lambda pair: abs(correction(closeness, misses, *pair) - wanted).mean(),
    )
