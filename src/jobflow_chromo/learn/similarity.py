"""How like a model's training molecules others are."""

import numpy as np
from numpy.typing import NDArray


def tanimoto(bits: NDArray[np.bool_], others: NDArray[np.float32]) -> NDArray[np.float32]:
    """Compare fingerprints with others, given as zeros and ones; the result is one × other."""
    shared = np.float32(bits) @ others.T
    either = bits.sum(axis=1, dtype=np.float32)[:, None] + others @ np.ones_like(others[0])
    either -= shared
    return np.divide(shared, either, out=shared)
