"""The search for the lowest solution of an open-shell state."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from psi4.driver.p4util import solvers
from psi4.driver.procrouting.response.scf_products import TDUSCFEngine

from .excitations import blocks, trial_vectors
from .kohn_sham import PRECISIONS, KohnSham, Solution
from .shapes import Array, Json, Orbitals
from .system import System

REFERENCE_FUNCTIONAL = "b3lyp"
SAME_STATE_HARTREE = 5e-5
"""A solution must be lower by this much to count as another state."""
UNSTABLE_HARTREE = -5e-4
"""Orbital Hessian eigenvalues above this are the grid's noise along a degeneracy."""


def downhill(model: KohnSham, solution: Solution) -> Array | None:
    """Return the rotation along which an open-shell solution is unstable, if there is one."""
    model.evaluate(solution.orbitals)
    engine = TDUSCFEngine(model.wfn, ptype="hess")
    guess = trial_vectors(model, solution, engine, 6)
    if not guess:
        return None
    roots = solvers.davidson_solver(
        engine, guess, nroot=min(2, len(guess)), r_convergence=5e-3, maxiter=20, verbose=0
    )
    if roots["eigvals"][0] > UNSTABLE_HARTREE:
        return None
    return np.concatenate(blocks(roots["eigvecs"][0][0]), axis=None)


def d_orbitals(system: System, solution: Solution, rows: Array, spin: int) -> tuple[Solution, list]:
    """Gather a metal's d shell, which canonical orbitals spread widely, into five orbitals.

    Returns the same determinant in those orbitals, and their indices.
    """
    spin = min(spin, len(solution.orbitals) - 1)
    c, e, n = solution.orbitals[spin].copy(), solution.levels[spin].copy(), solution.occupied[spin]
    frontier = e[max(n - 1, 0)]
    windows = np.flatnonzero(e[:n] > frontier - 0.7), n + np.flatnonzero(e[n:] < frontier + 0.6)
    spaces = [np.linalg.eigh((rows @ c[:, w]).T @ rows @ c[:, w]) for w in windows]
    least = max(0.2, min(sorted(np.concatenate([s[0] for s in spaces]))[-5:]))
    found = []
    for window, (shares, rotation) in zip(windows, spaces, strict=True):
        d = shares >= least
        fock = rotation.T * e[window] @ rotation
        rotation[:, d] = rotation[:, d] @ np.linalg.eigh(fock[np.ix_(d, d)])[1]
        c[:, window] = c[:, window] @ rotation
        found += window[d].tolist()
    orbitals = [c if s == spin else other for s, other in enumerate(solution.orbitals)]
    return replace(solution, orbitals=orbitals), found


def ionized_guesses(model: KohnSham, parent: Solution) -> Iterator[tuple[str, Orbitals]]:
    """Take one electron from a parent state, or give it one: in frontier and in d orbitals."""
    before = parent.occupied[0], parent.occupied[-1]
    changes = [now - then for now, then in zip(model.occupied, before, strict=True)]
    if sorted(map(abs, changes)) != [0, 1]:
        return
    spin = 0 if changes[0] else 1
    added = changes[spin] > 0
    edge, direction = (before[spin], 1) if added else (before[spin] - 1, -1)
    levels = parent.levels[-spin]
    for depth in range(3):
        index = edge + direction * depth
        if 0 <= index < len(levels) and abs(levels[index] - levels[edge]) < 0.06:
            name = f"LUMO+{depth}" if added else f"HOMO-{depth}"
            yield (
                f"electron in {name}" if added else f"hole in {name}",
                parent.swapped(spin, edge, index),
            )
    for metal, rows in enumerate(model.system.metal_d, 1):
        local, shell = d_orbitals(model.system, parent, rows, spin)
        usable = [i for i in shell if (i >= before[spin]) == added]
        if usable:
            name = f"{'electron' if added else 'hole'} on metal {metal}"
            yield name, local.swapped(spin, edge, usable[0 if added else -1])


def promoted_guesses(model: KohnSham, solution: Solution) -> list[tuple[str, Orbitals]]:
    """Return the other occupations, one electron away, that are lowest before they relax."""
    guesses = {}
    for spin, label in enumerate(("alpha", "beta")):
        n, levels = solution.occupied[spin], solution.levels[spin]
        for below, above in (0, 0), (1, 0):
            if below < n < len(levels) - above:
                name = f"{label} HOMO-{below} to LUMO+{above}"
                guesses[name] = solution.swapped(spin, n - 1 - below, n + above)
        for metal, rows in enumerate(model.system.metal_d, 1):
            local, shell = d_orbitals(model.system, solution, rows, spin)
            for (k, i), (m, a) in itertools.combinations(enumerate(shell, 1), 2):
                if i < n <= a:
                    guesses[f"{label} d{k} to d{m} on metal {metal}"] = local.swapped(spin, i, a)
    rises = {name: model.evaluate(g) - solution.energy_hartree for name, g in guesses.items()}
    chosen: list[str] = []
    for name in sorted(rises, key=rises.__getitem__):
        alike = (least_overlap(model, guesses[name], guesses[other]) > 0.9 for other in chosen)
        if rises[name] < 0.07 and not any(alike):
            chosen.append(name)
    return [(name, guesses[name]) for name in chosen[:3]]


def least_overlap(model: KohnSham, first: Orbitals, second: Orbitals) -> float:
    """Return the least singular value of the overlap between two sets of occupied orbitals."""
    return min(
        float(np.linalg.svd(a[:, :n].T @ model.system.overlap @ b[:, :n], compute_uv=False)[-1])
        for a, b, n in zip(first, second, model.occupied, strict=False)
        if n
    )


def find_lowest_state(model: KohnSham, starts: list[tuple[str, Orbitals]]) -> tuple[Solution, Json]:
    """Relax several occupations of an open shell, then leave any saddle that the lowest sits on."""
    attempt, guesses = model.system.attempt, {}
    cycles = attempt["max_scf_cycles"]
    spin = (model.occupied[0] - model.occupied[1]) / 2

    def improve(best: Solution | None, name: str, guess: Orbitals) -> Solution:
        found = model.minimize(guess, cycles, PRECISIONS["screen"])
        guesses[name] = found.energy_hartree if found.converged else None
        if best is None:
            return found
        if attempt["restricted_guess"]:
            impure = [s.s_squared - spin * (spin + 1) > 1 for s in (found, best)]
            if impure[0] != impure[1]:
                return best if impure[0] else found
        return found if found.energy_hartree < best.energy_hartree - SAME_STATE_HARTREE else best

    best = improve(None, *starts[0])
    for start in starts[1:]:
        best = improve(best, *start)
    for round_ in range(1, 4):
        before = best
        for name, guess in promoted_guesses(model, before):
            best = improve(best, name if round_ == 1 else f"{name}, round {round_}", guess)
        if best.energy_hartree > before.energy_hartree - 2e-3:
            break
    for round_ in itertools.count(1):
        before = best = model.minimize(best.orbitals, cycles)
        direction = downhill(model, best) if best.converged else None
        stable = direction is None
        if direction is not None and round_ < 5:
            name = f"instability {round_} followed"
            best = improve(best, name, model.rotate(best.orbitals, 0.4 * direction))
            # A rotation that gains nothing runs along a degeneracy, which the grid makes uneven.
            stable = abs((guesses[name] or np.inf) - before.energy_hartree) < SAME_STATE_HARTREE
        if best is before:
            break
    return best, {"guesses": guesses, "stable": stable if best.converged else None}


def find_reference(
    system: System, state: Json, parent: Solution | None, known: Orbitals | None = None
) -> tuple[Solution, Json]:
    """Find a state at B3LYP on a coarse grid, from a `parent` state's orbitals or `known` ones."""
    model = KohnSham(system, state, REFERENCE_FUNCTIONAL, PRECISIONS["search"])
    if model.restricted:
        return model.solve(known or model.cold_start()), {"guesses": {}, "stable": None}
    starts = [("carried along", known)] if known else []
    if parent:
        starts += ionized_guesses(model, parent)
    if not starts or (system.metal_d and not known):
        starts.append(("atomic densities", model.cold_start()))
    return find_lowest_state(model, starts)
