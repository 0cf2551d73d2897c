"""TDDFT, and each excited state's natural transition orbitals."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyscf.data.nist import HARTREE2EV

from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.workspace import Workspace
from jobflow_chromo.engines.worker import CalculationError
from jobflow_chromo.schemas.calculation import Excitation, ExcitationSettings

_RESIDUALS = {"default": 1e-3, "tight": 1e-5}
_RESPONSE_LEVELS = {"default": 1, "tight": 4}
_LEAST_NTO_WEIGHT = 1e-4


@dataclass(frozen=True)
class ExcitedState:
    """An excitation with its hole and electron orbitals, a column for each pair."""

    summary: Excitation
    holes: np.ndarray
    electrons: np.ndarray


def excite(workspace: Workspace, field: Any, orbitals: Orbitals) -> list[ExcitedState]:
    """Find the lowest excited states of a converged ground state."""
    request, attempt = workspace.request, workspace.attempt
    settings = request.excitations or ExcitationSettings()
    field._numint.response = workspace.quadrature(_RESPONSE_LEVELS[request.accuracy])
    orbitals.install(field)
    solver = field.TDA() if settings.tamm_dancoff else field.TDDFT()
    solver.set(
        singlet=not settings.triplets,
        conv_tol=_RESIDUALS[request.accuracy],
        max_cycle=attempt.max_davidson_cycles,
        chkfile=None,
    )
    # Davidson never finds a root that its guesses have no part in, and it refines only those that
    # start low enough. So it gets spare roots, and guesses with a little of every symmetry.
    roots = settings.states + max(4, settings.states // 5) + attempt.extra_roots
    guesses = solver.get_init_guess(field, roots)
    solver.kernel(guesses, nstates=min(roots, len(guesses)))
    count = min(settings.states, len(solver.e))
    if not all(solver.converged[:count]):
        message = f"TDDFT did not converge in {attempt.max_davidson_cycles} cycles."
        raise CalculationError("tddft_not_converged", message)
    strengths = solver.oscillator_strength()
    return [
        _analyse(
            workspace,
            orbitals,
            solver.xy[root][0],
            solver.e[root],
            strengths[root],
            settings.metal_atoms,
        )
        for root in range(count)
    ]


def _analyse(
    workspace: Workspace,
    orbitals: Orbitals,
    amplitudes: Any,
    energy: float,
    strength: float,
    metals: list[int],
) -> ExcitedState:
    """Decompose the excitation amplitudes X into pairs, those of both spins in one list."""
    blocks = [amplitudes] if len(orbitals.counts) == 1 else amplitudes
    parts = []
    for block, coefficients, count in zip(
        blocks, orbitals.coefficients, orbitals.counts, strict=True
    ):
        left, values, right = np.linalg.svd(block, full_matrices=False)
        parts.append((values**2, coefficients[:, :count] @ left, coefficients[:, count:] @ right.T))
    weights, holes, electrons = (np.hstack(part) for part in zip(*parts, strict=True))
    kept = np.argsort(-weights)[: (weights > _LEAST_NTO_WEIGHT * weights.sum()).sum()]
    summary = Excitation(
        energy_ev=energy * HARTREE2EV,
        oscillator_strength=strength,
        nto_weights=(weights[kept] / weights[kept].sum()).tolist(),
        hole_metal_shares=workspace.shares(holes[:, kept], metals).tolist(),
        electron_metal_shares=workspace.shares(electrons[:, kept], metals).tolist(),
    )
    return ExcitedState(summary, holes[:, kept], electrons[:, kept])
