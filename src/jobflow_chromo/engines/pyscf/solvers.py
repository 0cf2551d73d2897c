"""Self-consistency: PySCF's DIIS, and a quasi-Newton descent for the states that DIIS loses."""

from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.linalg

from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.workspace import Workspace

_LEAST_GAP_HARTREE = 0.1
_LONGEST_STEP = 0.4
_ENERGY_NOISE_HARTREE = 1e-5
_DIIS_PATIENCE = 30
_REFINEMENTS = 6
COARSE_GRADIENT = 1e-2


class _Site:
    """A determinant's energy, with its gradient and an approximate Hessian over rotations."""

    def __init__(self, field: Any, orbitals: Orbitals) -> None:
        density = field.make_rdm1(*orbitals.for_pyscf())
        potential = field.get_veff(field.mol, density)
        self.orbitals = orbitals
        self.energy = float(field.energy_tot(density, vhf=potential))
        coefficients = orbitals.coefficients
        fock = (
            coefficients.transpose(0, 2, 1)
            @ field.get_fock(vhf=potential, dm=density)
            @ coefficients
        )
        channels = list(zip(fock, orbitals.counts, strict=True))
        self._weight = 4 / len(channels)
        self.gradient = self._weight * np.concatenate([f[n:, :n].ravel() for f, n in channels])
        self._spectra = [
            (np.linalg.eigh(f[:n, :n]), np.linalg.eigh(f[n:, n:])) for f, n in channels
        ]

    def hessian_power(self, vector: np.ndarray, power: int) -> np.ndarray:
        """Multiply by a power of the Hessian that orbital energy differences alone would give."""
        out = []
        for block, spectra in zip(self.orbitals.blocks(vector), self._spectra, strict=True):
            (low, occupied), (high, virtual) = spectra
            curvature = self._weight * np.subtract.outer(high, low).clip(_LEAST_GAP_HARTREE)
            out.append(virtual @ (virtual.T @ block @ occupied * curvature**power) @ occupied.T)
        return np.concatenate(out, axis=None)

    def canonical(self) -> Orbitals:
        """Return the orbitals that diagonalise the Fock matrix, which holds no level shift."""
        turns = [scipy.linalg.block_diag(low[1], high[1]) for low, high in self._spectra]
        return Orbitals(
            self.orbitals.coefficients @ np.array(turns),
            self.orbitals.occupations,
            np.array([np.concatenate([low[0], high[0]]) for low, high in self._spectra]),
            self.energy,
            float(np.linalg.norm(self.gradient)) / 2,
        )


def evaluate(field: Any, orbitals: Orbitals) -> Orbitals:
    """Return the determinant with its energy, gradient and canonical orbitals."""
    return _Site(field, orbitals).canonical()


class Descent:
    """Energy minimisation by L-BFGS over orbital rotations, one Fock matrix a step.

    It never refills orbitals and never climbs, so it neither oscillates between d occupations nor
    needs them to obey the aufbau rule. It keeps what it learnt of the curvature between runs.
    """

    def __init__(self, field: Any, guess: Orbitals) -> None:
        self.field, self._orbitals = field, guess
        self._history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=30)
        self.cycles = 0

    def run(self, tolerance: float, max_cycles: int, at_once: float = 0.0) -> Orbitals:
        """Descend until the gradient is within `tolerance`, or `at_once` at the very start."""
        here = _Site(self.field, self._orbitals)
        limit, longest, self.cycles = max(tolerance, at_once), _LONGEST_STEP, 0
        while np.linalg.norm(here.gradient) / 2 > limit and self.cycles < max_cycles:
            step = self._direction(here)
            step *= min(1, longest / np.linalg.norm(step))
            there = _Site(self.field, here.orbitals.rotated(step))
            self._learn(here, step, there.gradient - here.gradient)
            if there.energy < here.energy + _ENERGY_NOISE_HARTREE:
                here, longest = there, min(2 * longest, _LONGEST_STEP)
            else:
                longest = float(np.linalg.norm(step)) / 2
            limit = tolerance
            self.cycles += 1
        self._orbitals = here.orbitals
        return here.canonical()

    def _direction(self, here: _Site) -> np.ndarray:
        direction, weights = -here.gradient, []
        for step, change in reversed(self._history):
            weights.append(step @ direction / (step @ change))
            direction = direction - weights[-1] * change
        direction = here.hessian_power(direction, -1)
        for (step, change), weight in zip(self._history, reversed(weights), strict=True):
            direction += (weight - change @ direction / (step @ change)) * step
        return direction

    def _learn(self, here: _Site, step: np.ndarray, change: np.ndarray) -> None:
        # Near a saddle, record a slight positive curvature: the next step is then a long one.
        expected = here.hessian_power(step, 1)
        shortfall = 0.01 - step @ change / (step @ expected)
        self._history.append((step, change + max(shortfall, 0) * expected))


def iterate(
    field: Any, guess: Orbitals | None, tolerance: float, max_cycles: int, **options: Any
) -> Orbitals:
    """Run PySCF's DIIS from a guess, or from atomic densities, with its attributes `options`."""
    field = field.copy().set(
        max_cycle=max_cycles,
        check_convergence=lambda cycle: cycle["norm_gorb"] < tolerance,
        callback=lambda cycle: gradients.append(cycle["norm_gorb"]),
        **options,
    )
    gradients: list[float] = []
    field.kernel(field.get_init_guess() if guess is None else field.make_rdm1(*guess.for_pyscf()))
    occupations = np.atleast_2d(field.mo_occ)
    order = np.argsort(-occupations, kind="stable")
    coefficients = np.reshape(field.mo_coeff, (len(order), field.mol.nao, -1))
    return Orbitals(
        np.take_along_axis(coefficients, order[:, None], 2),
        np.take_along_axis(occupations, order, 1),
        np.take_along_axis(np.atleast_2d(field.mo_energy), order, 1),
        float(field.e_tot),
        float(gradients[-1]),
    )


def diis_options(workspace: Workspace, guess: Orbitals | None) -> dict[str, Any]:
    """Return the PySCF attributes for the attempt's damping and hold on occupations."""
    options: dict[str, Any] = {}
    if workspace.attempt.scf == "damped":
        options |= {"damp": 0.7, "diis_start_cycle": 6, "level_shift": 0.1, "diis_space": 15}
    if workspace.attempt.hold_occupation and guess is not None:

        def by_overlap(mo_energy: np.ndarray, mo_coeff: np.ndarray) -> np.ndarray:
            new = np.reshape(mo_coeff, guess.coefficients.shape)
            weights = [
                ((old.T @ workspace.overlap @ c) ** 2).sum(axis=0)
                for old, c in zip(guess.occupied, new, strict=True)
            ]
            ranks = np.argsort(np.argsort(-np.array(weights)))
            return np.take_along_axis(guess.occupations, ranks, 1).reshape(np.shape(mo_energy))

        options |= {"get_occ": by_overlap, "diis_space": 15}
    return options


def cold_start(workspace: Workspace, field: Any) -> Orbitals:
    """Converge roughly, on the coarse grid, from atomic densities."""
    cycles = min(workspace.attempt.max_scf_cycles, _DIIS_PATIENCE)
    return iterate(field, None, COARSE_GRADIENT, cycles, **diis_options(workspace, None))


def converge(workspace: Workspace, field: Any, guess: Orbitals, tolerance: float) -> Orbitals:
    """Converge on the fine grid in the attempt's way. The result's `gradient` says if it did.

    The iterations run on the corrected coarse grid. They are done once the fine grid agrees.
    """
    attempt = workspace.attempt
    if attempt.restricted_guess:
        guess = guess.spin_pure(workspace.overlap)
    options = diis_options(workspace, guess)
    if options and (attempt.hold_occupation or attempt.scf != "second_order"):
        for _ in range(_REFINEMENTS):
            field._numint.refine(workspace.fine)
            guess = evaluate(field, guess)
            if guess.gradient <= tolerance:
                return guess
            guess = iterate(field, guess, tolerance / 2, attempt.max_scf_cycles, **options)
            if guess.gradient > tolerance:
                break
        return replace(guess, gradient=np.inf)
    descent = Descent(field, guess)
    cycles = attempt.max_scf_cycles
    for _ in range(_REFINEMENTS):
        field._numint.refine(workspace.fine)
        guess = descent.run(tolerance / 2, cycles, at_once=tolerance)
        if descent.cycles == 0:
            return guess
        cycles -= descent.cycles
    return replace(guess, gradient=np.inf)
