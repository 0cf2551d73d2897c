"""The second-order correlation energy of a double hybrid."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jobflow_chromo.engines.pyscf.fitting import PairTensor
from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.resources import for_each, in_shares
from jobflow_chromo.engines.pyscf.workspace import Workspace

_Channel = tuple[np.ndarray, np.ndarray]


def pt2_energies(workspace: Workspace, field: Any, orbitals: Orbitals) -> tuple[float, float]:
    """Return the opposite-spin and same-spin energies of all explicit electrons.

    Both the orbitals and their energies are the Kohn–Sham ones.
    """
    tensor = workspace.integrals.tensor()
    rotations = sum(count * (orbitals.energies.shape[1] - count) for count in orbitals.counts)
    if tensor is None or not workspace.has_room(rotations * tensor.size * tensor.rows[0].itemsize):
        solver = orbitals.install(field).DFMP2()
        solver.kernel(with_t2=False)
        return solver.e_corr_os, solver.e_corr_ss
    channels = [
        (_transform(tensor, c[:, :n], c[:, n:]), np.subtract.outer(e[:n], e[n:]))
        for c, e, n in zip(orbitals.coefficients, orbitals.energies, orbitals.counts, strict=True)
    ]
    sums = [_pair_sums(channel, channel) for channel in channels]
    same = sum(direct - exchange for direct, exchange in sums) / len(channels)
    return (sums[0] if len(channels) == 1 else _pair_sums(*channels))[0], same


def _transform(tensor: PairTensor, occupied: np.ndarray, virtual: np.ndarray) -> np.ndarray:
    """Return B[ia, P], shaped i × a × P."""
    out: np.ndarray = np.empty((occupied.shape[1], virtual.shape[1], tensor.size), tensor.dtype)
    bra = virtual.T.astype(tensor.dtype)

    def fill(part: slice) -> None:
        out[:, :, part] = bra @ tensor.half_transform(occupied, part).transpose(1, 0, 2)

    for_each(fill, tensor.parts(occupied.shape[1]))
    return out


def _pair_sums(first: _Channel, second: _Channel) -> np.ndarray:
    """Return Σ (ia|jb)² / Δ and, within one channel, Σ (ia|jb)(ib|ja) / Δ."""
    same = first is second

    def add(holes: Sequence[int]) -> np.ndarray:
        total = np.zeros(2)
        for i in holes:
            for j in range(i + 1 if same else len(second[0])):
                integrals = (first[0][i] @ second[0][j].T).astype(float)
                amplitudes = integrals / np.add.outer(first[1][i], second[1][j])
                exchange = np.vdot(amplitudes, integrals.T) if same else 0.0
                total += np.array([np.vdot(amplitudes, integrals), exchange]) * (
                    1 + (same and j < i)
                )
        return total

    return np.sum(in_shares(add, range(len(first[0]))), axis=0)
