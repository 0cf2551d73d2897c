"""The search for the lowest self-consistent solution of an open-shell state."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pyscf import gto, lib
from pyscf.soscf.newton_ah import gen_g_hop_uhf

from jobflow_chromo.engines.pyscf.curvature import Curvature
from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.solvers import COARSE_GRADIENT, Descent, first_orbitals, iterate
from jobflow_chromo.engines.pyscf.workspace import Workspace
from jobflow_chromo.engines.worker import MAX_SPIN_CONTAMINATION
from jobflow_chromo.schemas.calculation import State, StateCheck
from jobflow_chromo.schemas.levels import REFERENCE_FUNCTIONAL

_D_AND_F_BLOCKS = {*range(21, 31), *range(39, 49), *range(57, 81), *range(89, 113)}
# Warm enough that exact exchange can't pull down whichever d orbital is filled first.
_AVERAGING_HARTREE = 0.04
# How far an electron is moved, by how many of its two orbitals lie on a metal.
_WINDOWS_HARTREE = (0.03, 0.09, 0.05)
_MAX_GUESSES = 6
# Each heat: the gradient or the count of steps that ends it, how far above the best (in hartree) a
# guess may then lie, and how many go on.
_HEATS = ((3e-2, 3, 2.5e-2, 6), (1e-2, 6, 1e-2, 3), (3e-3, 14, 1e-3, 2), (1e-3, 28, 0.0, 1))
_FINAL_GRADIENT = 1e-3
_UNSTABLE_CURVATURE = -2e-4
_MAX_ESCAPES = 3
_LEAST_GAIN_HARTREE = 1e-4
_SAME_STATE = 0.9


def is_contaminated(workspace: Workspace, orbitals: Orbitals) -> bool:
    """Say whether ⟨S²⟩ is too far from that of a pure spin state."""
    spin = (orbitals.counts[0] - orbitals.counts[-1]) / 2
    return abs(orbitals.s_squared(workspace.overlap) - spin * (spin + 1)) > MAX_SPIN_CONTAMINATION


def is_ruled_out(workspace: Workspace, orbitals: Orbitals) -> bool:
    """Once the lowest solution has proved contaminated, the search is for the lowest pure one."""
    return workspace.attempt.restricted_guess and is_contaminated(workspace, orbitals)


def lowest_state(
    workspace: Workspace, state: State, parent: Orbitals | None
) -> tuple[Orbitals, StateCheck]:
    """Race several occupations downhill on the coarse grid, and check the winner's stability.

    The guesses fill orbitals that favour none of them: those of `parent`, a closed shell with one
    electron more or less, or else those of a smeared calculation.
    """
    cycles = workspace.attempt.max_scf_cycles
    field = workspace.mean_field(REFERENCE_FUNCTIONAL, state)
    if parent is None:
        smeared = field.copy().smearing(_AVERAGING_HARTREE, fix_spin=True)
        parent = iterate(
            smeared,
            first_orbitals(workspace, smeared),
            5 * COARSE_GRADIENT,
            min(cycles, 20),
            diis_start_cycle=0,
        )
    start = parent.refilled(field.mol.nelec)
    if workspace.attempt.restricted_guess:
        start = Orbitals(start.coefficients[[0, 0]], start.occupations, start.energies)
    runners = {name: Descent(field, guess) for name, guess in _guesses(workspace, start)}
    leaders = list(runners.values())
    for gradient, heat_cycles, margin, places in _HEATS:
        for runner in leaders:
            runner.run(gradient, min(cycles, heat_cycles))
        leaders = _leaders(workspace, leaders, margin)[:places]
    best = leaders[0].run(_FINAL_GRADIENT, cycles)
    reached = {name: runner.orbitals for name, runner in runners.items()}
    stable = None
    for escape in range(1, _MAX_ESCAPES + 2):
        if best.gradient > _FINAL_GRADIENT:
            break
        curvature, mode = softest_mode(workspace, field, best)
        stable = bool(curvature > _UNSTABLE_CURVATURE)
        if stable or escape > _MAX_ESCAPES:
            break
        lower = Descent(field, best.rotated(0.3 * mode)).run(_FINAL_GRADIENT, cycles)
        reached[f"instability {escape}"] = lower
        gain = best.energy_hartree - lower.energy_hartree
        # A rotation that changes nothing runs along a degeneracy, which the grid makes uneven.
        stable = bool(abs(gain) < _LEAST_GAIN_HARTREE)
        if gain < 0 or is_ruled_out(workspace, lower):
            break
        best = lower
    guesses = {name: orbitals.energy_hartree for name, orbitals in reached.items()}
    return best, StateCheck(guesses=guesses, stable=stable)


def _metal_shares(
    workspace: Workspace, orbitals: np.ndarray, least_momentum: int = 0
) -> np.ndarray:
    numbers = map(gto.charge, workspace.mol.elements)
    metals = [atom for atom, number in enumerate(numbers) if number in _D_AND_F_BLOCKS]
    return workspace.shares(orbitals, metals, least_momentum)


def _guesses(workspace: Workspace, start: Orbitals) -> Iterator[tuple[str, Orbitals]]:
    """Yield the aufbau filling, and the cheapest moves of one electron away from it.

    A d orbital relaxes far more than a ligand's when its occupation changes, so its energy says
    less, and it is tried from further away.
    """
    yield "aufbau", start
    moves = []
    for channel, count in enumerate(start.counts):
        energies = start.energies[channel]
        on_metal = _metal_shares(workspace, start.coefficients[channel]) > 0.35
        holes = [(hole, count) for hole in range(count)]
        particles = [(count - 1, particle) for particle in range(count + 1, len(energies))]
        for hole, particle in holes + particles if 0 < count < len(energies) else []:
            window = _WINDOWS_HARTREE[on_metal[[hole, particle]].sum()]
            moves.append(((energies[particle] - energies[hole]) / window, channel, hole, particle))
    for cost, channel, hole, particle in sorted(moves)[: _MAX_GUESSES - 1]:
        if cost < 1:
            count = start.counts[channel]
            name = (
                f"{('alpha', 'beta')[channel]} HOMO-{count - 1 - hole} to LUMO+{particle - count}"
            )
            yield name, start.swapped(channel, hole, particle)


def _leaders(workspace: Workspace, runners: list[Descent], margin: float) -> list[Descent]:
    """Rank the distinct solutions within `margin` of the lowest."""
    reached = {runner: runner.orbitals for runner in runners}
    pure = [runner for runner in runners if not is_ruled_out(workspace, reached[runner])]
    ranked = sorted(pure or runners, key=lambda runner: reached[runner].energy_hartree)
    leaders: list[Descent] = []
    for runner in ranked:
        found = reached[runner]
        is_close = found.energy_hartree <= reached[ranked[0]].energy_hartree + margin
        if is_close and all(
            found.overlap_with(reached[other], workspace.overlap) < _SAME_STATE for other in leaders
        ):
            leaders.append(runner)
    return leaders


def softest_mode(workspace: Workspace, field: Any, orbitals: Orbitals) -> tuple[float, np.ndarray]:
    """Return the Hessian's lowest eigenvalue and its vector, at canonical orbitals.

    Davidson's method starts from the smallest energy differences, and again from the turns of one
    d orbital into another. Exchange lowers those far below their differences, so that the first
    run can settle on a mode among diffuse orbitals and never meet them.
    """
    _, multiply, diagonal = gen_g_hop_uhf(field, *orbitals.for_pyscf())
    if not diagonal.size:
        return 0.0, diagonal
    diagonal = diagonal.clip(0.02)
    shares = [_metal_shares(workspace, c, least_momentum=2) for c in orbitals.coefficients]
    d_to_d = [np.outer(s[n:], s[:n]) for s, n in zip(shares, orbitals.counts, strict=True)]
    model = Curvature(orbitals, np.array([np.diag(e) for e in orbitals.energies]), field.with_df)
    # Random in sign and size, so that a start has a part in every symmetry, that of spin too.
    rng = np.random.default_rng(0)
    noise = rng.choice([-1, 1], diagonal.size) * rng.uniform(1, 3, diagonal.size)

    def search(start: np.ndarray) -> tuple[float, np.ndarray]:
        _, values, vectors = lib.davidson1(
            lambda trials: [multiply(trial) for trial in trials],
            [start / np.linalg.norm(start)],
            lambda residual, *_: model.solve(residual),
            tol=1e-4,
            tol_residual=1e-2,
            max_cycle=20,
            max_space=30,
            verbose=0,
        )
        return values[0], vectors[0]

    starts = noise / diagonal**4, noise * np.concatenate(d_to_d, axis=None) / diagonal**2
    return min((search(start) for start in starts if start.any()), key=lambda mode: mode[0])
