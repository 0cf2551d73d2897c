"""The second-order correlation energy of a double hybrid."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.resources import in_shares
from jobflow_chromo.engines.pyscf.workspace import Workspace

_Batch = tuple[np.ndarray, np.ndarray]


def pt2_energies(workspace: Workspace, orbitals: Orbitals) -> tuple[float, float]:
    """Return the opposite-spin and same-spin energies of all explicit electrons.

    Both the orbitals and their energies are the Kohn–Sham ones. The occupied orbitals go in
    batches, of which two fit in memory.
    """
    counts, integrals = orbitals.counts, workspace.integrals
    row_bytes = orbitals.energies.shape[1] * integrals.auxmol.nao * integrals.itemsize
    size = max(1, int(workspace.budget.spare_bytes / 3 / row_bytes))
    batches = [
        (spin, start) for spin, count in enumerate(counts) for start in range(0, count, size)
    ]

    @lru_cache(maxsize=2)
    def load(spin: int, start: int) -> _Batch:
        holes, particles = slice(start, min(start + size, counts[spin])), slice(counts[spin], None)
        coefficients, energies = orbitals.coefficients[spin], orbitals.energies[spin]
        return (
            integrals.transform(coefficients[:, holes], coefficients[:, particles]),
            np.subtract.outer(energies[holes], energies[particles]),
        )

    opposite = same = 0.0
    for first, second in combinations_with_replacement(batches, 2):
        same_channel = first[0] == second[0]
        direct, exchange = _pair_sums(load(*first), load(*second), same_channel)
        if same_channel:
            same += (direct - exchange) / len(counts)
        if len(counts) == 1 or not same_channel:
            opposite += direct
    return opposite, same


def _pair_sums(first: _Batch, second: _Batch, same_channel: bool) -> np.ndarray:
    """Return Σ (ia|jb)² / Δ and, in one channel, Σ (ia|jb)(ib|ja) / Δ, over both orders of i, j."""

    def add(holes: Sequence[int]) -> np.ndarray:
        total = np.zeros(2)
        for i in holes:
            for j in range(i + 1 if first is second else len(second[0])):
                integrals = (first[0][i] @ second[0][j].T).astype(float)
                amplitudes = integrals / np.add.outer(first[1][i], second[1][j])
                exchange = np.vdot(amplitudes, integrals.T) if same_channel else 0.0
                orders = 2 if same_channel and not (first is second and i == j) else 1
                total += orders * np.array([np.vdot(amplitudes, integrals), exchange])
        return total

    return np.sum(in_shares(add, range(len(first[0]))), axis=0)
