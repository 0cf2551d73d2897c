"""Self-consistency: PySCF's DIIS, and steps of orbital rotation for the states that it loses."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
from pyscf import scf

from jobflow_chromo.engines.pyscf.curvature import Curvature
from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.workspace import Workspace
from jobflow_chromo.engines.quasi_newton import apply_inverse_hessian

_MODEL_CYCLES = 8
_LONGEST_STEP = 0.4
_ENERGY_NOISE_HARTREE = 1e-5
_ADIIS_CYCLES = 15
_ADIIS_GRADIENT = 0.3
_REFINEMENTS = 6
_BUILDS_A_NEWTON_STEP = 10
_TRACKING_CYCLES = 40
COARSE_GRADIENT = 1e-2


class Site:
    """A determinant's energy, with its gradient over rotations."""

    def __init__(self, field: Any, orbitals: Orbitals) -> None:
        density = field.make_rdm1(*orbitals.for_pyscf())
        potential = field.get_veff(field.mol, density)
        self.orbitals, self._integrals = orbitals, field.with_df
        self.energy = float(field.energy_tot(density, vhf=potential))
        coefficients = orbitals.coefficients
        self._fock = (
            coefficients.transpose(0, 2, 1)
            @ field.get_fock(vhf=potential, dm=density)
            @ coefficients
        )
        blocks = [f[n:, :n] for f, n in zip(self._fock, orbitals.counts, strict=True)]
        self.gradient = 4 / len(blocks) * np.concatenate(blocks, axis=None)

    def curvature(self) -> Curvature:
        """Model the Hessian here."""
        return Curvature(self.orbitals, self._fock, self._integrals)

    def canonical(self) -> Orbitals:
        """Return the orbitals that diagonalise the Fock matrix, which holds no level shift."""
        spectra = [
            (np.linalg.eigh(f[:n, :n]), np.linalg.eigh(f[n:, n:]))
            for f, n in zip(self._fock, self.orbitals.counts, strict=True)
        ]
        turns = [scipy.linalg.block_diag(low[1], high[1]) for low, high in spectra]
        return Orbitals(
            self.orbitals.coefficients @ np.array(turns),
            self.orbitals.occupations,
            np.array([np.concatenate([low[0], high[0]]) for low, high in spectra]),
            self.energy,
            float(np.linalg.norm(self.gradient)) / 2,
        )


class Descent:
    """Energy minimisation by L-BFGS over orbital rotations, one Fock matrix a step.

    It never refills orbitals and never climbs, so it neither oscillates between d occupations nor
    needs them to obey the aufbau rule. It keeps what it learnt of the curvature between runs.
    """

    def __init__(self, field: Any, guess: Orbitals) -> None:
        self._field, self._here = field, Site(field, guess)
        self._history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=30)
        self._longest = _LONGEST_STEP
        self.cycles = 0

    @property
    def orbitals(self) -> Orbitals:
        """The lowest determinant so far."""
        return self._here.canonical()

    def refresh(self) -> None:
        """Evaluate the present orbitals again, after a change of grid."""
        self._here = Site(self._field, self._here.orbitals)

    def run(self, tolerance: float, max_cycles: int) -> Orbitals:
        """Descend until the gradient is within `tolerance`, or all runs add up to `max_cycles`."""
        first = self.cycles
        while np.linalg.norm(self._here.gradient) / 2 > tolerance and self.cycles < max_cycles:
            here = self._here
            if (self.cycles - first) % _MODEL_CYCLES == 0:
                model = here.curvature()
            step = self._direction(here.gradient, model)
            step *= min(1, self._longest / np.linalg.norm(step))
            there = Site(self._field, here.orbitals.rotated(step))
            self._learn(step, there.gradient - here.gradient, model)
            if self._accepts(there):
                self._here, self._longest = there, min(2 * self._longest, _LONGEST_STEP)
            else:
                self._longest = float(np.linalg.norm(step)) / 2
            self.cycles += 1
        return self.orbitals

    def _accepts(self, there: Site) -> bool:
        return there.energy < self._here.energy + _ENERGY_NOISE_HARTREE

    def _direction(self, gradient: np.ndarray, model: Curvature) -> np.ndarray:
        return apply_inverse_hessian(-gradient, self._history, model.solve)

    def _learn(self, step: np.ndarray, change: np.ndarray, model: Curvature) -> None:
        # Near a saddle, record a slight positive curvature: the next step is then a long one.
        expected = model.multiply(step)
        shortfall = 0.01 - step @ change / (step @ expected)
        self._history.append((step, change + max(shortfall, 0) * expected))


class Tracking(Descent):
    """The search for the nearest solution, be it a saddle, by Anderson mixing of the same steps.

    It holds a functional to B3LYP's state. With much exact exchange a delocalised radical is a
    saddle, which a descent would leave or not, as rounding errors decide.
    """

    def _accepts(self, there: Site) -> bool:
        return True

    def _direction(self, gradient: np.ndarray, model: Curvature) -> np.ndarray:
        if not self._history:
            return -model.solve(gradient)
        steps, changes = np.transpose(self._history, (1, 0, 2))
        scaled = np.array([model.solve(change) for change in changes])
        weights = np.linalg.lstsq(scaled @ changes.T, scaled @ gradient, rcond=1e-12)[0]
        return weights @ (scaled - steps) - model.solve(gradient)

    def _learn(self, step: np.ndarray, change: np.ndarray, model: Curvature) -> None:
        self._history.append((step, change))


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


def _newton(field: Any, guess: Orbitals, tolerance: float, max_cycles: int) -> Orbitals:
    """Run PySCF's augmented-Hessian solver."""
    solver = field.newton().set(
        max_cycle=-(-max_cycles // _BUILDS_A_NEWTON_STEP),
        conv_tol=_ENERGY_NOISE_HARTREE,
        conv_tol_grad=tolerance,
        canonicalization=False,
    )
    solver.kernel(*guess.for_pyscf())
    rotated = np.reshape(solver.mo_coeff, guess.coefficients.shape)
    return Site(field, replace(guess, coefficients=rotated)).canonical()


def _diis_options(workspace: Workspace, guess: Orbitals) -> dict[str, Any]:
    """Return the PySCF attributes for the attempt's damping and hold on occupations."""
    options: dict[str, Any] = {}
    if workspace.attempt.scf == "damped":
        options |= {"damp": 0.7, "diis_start_cycle": 6, "level_shift": 0.1, "diis_space": 15}
    if workspace.attempt.hold_occupation:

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


def first_orbitals(workspace: Workspace, field: Any) -> Orbitals:
    """Get from atomic densities to the right region by ADIIS; plain DIIS diverges on complexes."""
    cycles = min(workspace.attempt.max_scf_cycles, _ADIIS_CYCLES)
    return iterate(field, None, _ADIIS_GRADIENT, cycles, DIIS=scf.ADIIS, diis_start_cycle=0)


def cold_start(workspace: Workspace, field: Any) -> Orbitals:
    """Converge roughly, on the coarse grid, from atomic densities."""
    cycles = workspace.attempt.max_scf_cycles
    found = Descent(field, first_orbitals(workspace, field)).run(COARSE_GRADIENT, cycles)
    # A descent keeps the symmetry of its start, even if that has filled the wrong orbital.
    while len(frontier := found.frontier()) == 2:
        (channel, homo), (other, lumo) = frontier.values()
        if channel != other or found.energies[channel, homo] < found.energies[channel, lumo]:
            break
        refilled = Descent(field, found.swapped(channel, homo, lumo)).run(COARSE_GRADIENT, cycles)
        if refilled.energy_hartree > found.energy_hartree - _ENERGY_NOISE_HARTREE:
            break
        found = refilled
    return found


def converge(
    workspace: Workspace,
    field: Any,
    guess: Orbitals,
    tolerance: float,
    track: bool = False,
    drift_hartree: float = 0.0,
) -> Orbitals:
    """Converge on the fine grid in the attempt's way. The result's `gradient` says if it did.

    With `track`, the nearest solution is tried before the lowest one within reach.
    The iterations run on the corrected coarse grid. They are done once the fine grid agrees, or
    the energy has moved by less than `drift_hartree` since it was last asked.
    """
    attempt = workspace.attempt
    if attempt.restricted_guess:
        guess = guess.spin_pure(workspace.overlap)
    if attempt.scf != "standard" or attempt.hold_occupation:
        workspace.smooth(field)
        solve: Callable[..., Orbitals] = (
            _newton
            if attempt.scf == "second_order"
            else partial(iterate, **_diis_options(workspace, guess))
        )
        for _ in range(_REFINEMENTS):
            field._numint.refine(workspace.final_grid(field))
            guess = Site(field, guess).canonical()
            if guess.gradient <= tolerance:
                return guess
            guess = solve(field, guess, 0.7 * tolerance, attempt.max_scf_cycles)
            if guess.gradient > tolerance:
                break
        return replace(guess, gradient=np.inf)
    if track:
        cycles = min(attempt.max_scf_cycles, _TRACKING_CYCLES)
        nearest = _refine(workspace, field, Tracking, guess, tolerance, cycles, drift_hartree)
        if nearest.gradient <= tolerance:
            return nearest
        workspace.smooth(field)
    cycles = attempt.max_scf_cycles
    return _refine(workspace, field, Descent, guess, tolerance, cycles, drift_hartree)


def _refine(
    workspace: Workspace,
    field: Any,
    kind: type[Descent],
    guess: Orbitals,
    tolerance: float,
    cycles: int,
    drift_hartree: float,
) -> Orbitals:
    field._numint.refine(workspace.final_grid(field))
    solver = kind(field, guess)
    for _ in range(_REFINEMENTS):
        anchor = solver.orbitals
        if anchor.gradient <= tolerance or solver.cycles == cycles:
            break
        found = solver.run(tolerance if drift_hartree else 0.7 * tolerance, cycles)
        if abs(found.energy_hartree - anchor.energy_hartree) < drift_hartree:
            break
        field._numint.refine(workspace.final_grid(field))
        solver.refresh()
    return solver.orbitals
