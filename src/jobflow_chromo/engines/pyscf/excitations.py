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
    settings = workspace.request.excitations or ExcitationSettings()
    count = min(settings.states, sum(n * (orbitals.energies.shape[1] - n) for n in orbitals.counts))
    if count == 0:
        return []
    field._numint.response = workspace.quadrature(_RESPONSE_LEVELS[workspace.request.accuracy])
    orbitals.install(field)
    # PySCF would drop the negative roots of an unstable ground state.
    solver = field.TDA().set(singlet=not settings.triplets, positive_eig_threshold=-np.inf)
    _solve(workspace, solver, orbitals, count if settings.tamm_dancoff else 1)
    if not settings.tamm_dancoff:
        # It drops imaginary ones too. That shows, since the lowest root can't lie above TDA's.
        ceiling = solver.e[0] + _RESIDUALS["default"]
        solver = field.TDDFT().set(singlet=not settings.triplets)
        _solve(workspace, solver, orbitals, count)
        if solver.e[0] > ceiling:
            message = "The ground state is unstable, so full TDDFT has an imaginary root; use TDA."
            raise CalculationError("engine_error", message)
    roots = zip(solver.xy[:count], solver.e, solver.oscillator_strength(), strict=False)
    return [
        _analyse(workspace, orbitals, amplitudes, energy, strength, settings.metal_atoms)
        for (amplitudes, _), energy, strength in roots
    ]


def _solve(workspace: Workspace, solver: Any, orbitals: Orbitals, count: int) -> None:
    attempt, field = workspace.attempt, solver._scf
    roots = count + max(4, count // 5) + attempt.extra_roots
    guesses = _guesses(workspace, field, orbitals, roots, solver.get_init_guess(field, 1).shape[1])
    solver.set(
        conv_tol=_RESIDUALS[workspace.request.accuracy], max_cycle=attempt.max_davidson_cycles
    )
    solver.kernel(guesses, nstates=len(guesses))
    if not all(solver.converged[:count]):
        message = f"TDDFT did not converge in {attempt.max_davidson_cycles} cycles."
        raise CalculationError("tddft_not_converged", message)


def _guesses(
    workspace: Workspace, field: Any, orbitals: Orbitals, count: int, length: int
) -> np.ndarray:
    """Return start vectors from which no root is skipped.

    Davidson finds no root that its guesses have no part in. So there are more of them than states
    wanted, each has a trace of every symmetry, and they are ranked with the attraction of electron
    and hole, without which d–d states would seem several eV too high.
    """
    omega, long_range, short_range = field._numint.rsh_and_hybrid_coeff(field.xc)
    operators = [(0.0, short_range), *([(omega, long_range - short_range)] if omega else [])]
    estimates = []
    for coefficients, energies, filled in zip(
        orbitals.coefficients, orbitals.energies, orbitals.counts, strict=True
    ):
        gaps = energies[filled:] - energies[:filled, None]
        batches = np.array_split(coefficients, 1 + len(energies) // 32, axis=1)
        for screening, share in operators if short_range or omega else ():
            charges = np.vstack(
                [
                    workspace.integrals.transform(c, c, screening).diagonal().T.copy()
                    for c in batches
                ]
            )
            gaps -= share * charges[:filled] @ charges[filled:].T
        estimates.append(gaps)
    diagonal = np.concatenate(estimates, axis=None)
    lowest = np.argsort(diagonal)[:count]
    trace = (
        np.random.default_rng(0).normal(size=(len(lowest), len(diagonal))) / diagonal.clip(0.1) ** 2
    )
    guesses = np.zeros((len(lowest), length))
    guesses[:, : len(diagonal)] = 0.02 * trace / np.linalg.norm(trace, axis=1, keepdims=True)
    guesses[np.arange(len(lowest)), lowest] = 1
    return guesses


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
