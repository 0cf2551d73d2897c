"""Linear response: TDDFT and its natural transition orbitals."""

from typing import Any

import numpy as np
import psi4
from psi4 import core
from psi4.driver.p4util import solvers
from psi4.driver.procrouting.response.scf_products import TDRSCFEngine, TDUSCFEngine

from .failures import CalculationError
from .kohn_sham import KohnSham, Solution
from .shapes import Array, Json, Transition

EV = psi4.constants.hartree2ev


def trial_vectors(model: KohnSham, solution: Solution, engine: Any, count: int) -> list[Any]:
    """Choose the start of a Davidson search so that it skips no root.

    Orbital gaps alone pass over compact excitations such as d–d, so half the pairs are the lowest
    once the electron–hole attraction is counted. A little noise then gives every symmetry a share.
    """
    system, functional = model.system, model.functional
    atoms = range(len(system.coordinates_bohr))
    on_atom = np.eye(len(atoms))[
        [system.basis.function_to_center(i) for i in range(len(system.lowdin))]
    ]
    distances = np.linalg.norm(system.coordinates_bohr - system.coordinates_bohr[:, None], axis=2)
    repulsion = 1 / np.hypot(distances, 1.4)
    exchange = functional.x_alpha() + functional.x_beta() / 3
    gaps, attractions = [], []
    for c, e, n in zip(solution.orbitals, solution.levels, solution.occupied, strict=True):
        charges = on_atom.T @ (system.lowdin @ c) ** 2
        gaps.append(e[n:] - e[:n, None])
        attractions.append(charges[:, :n].T @ repulsion @ charges[:, n:])
    gap, attraction = (np.concatenate(part, axis=None) for part in (gaps, attractions))
    ranks = np.column_stack([np.argsort(gap - exchange * attraction), np.argsort(gap)])
    pairs = list(dict.fromkeys(ranks.flat))[:count]
    noise = np.random.default_rng(0).normal(size=(len(gap), len(pairs))) / (0.1 + gap[:, None] ** 2)
    columns = 0.03 * noise / np.linalg.norm(noise, axis=0)
    columns[pairs, range(len(pairs))] = 1.0
    vectors = []
    for column in np.linalg.qr(columns)[0].T:
        vector = engine.new_vector()
        for block, part in zip(blocks(vector), np.split(column, [gaps[0].size]), strict=False):
            block[:] = part.reshape(block.shape)
        vectors.append(vector)
    return vectors


def blocks(vector: Any) -> list[Array]:
    """View a response vector as an occupied × virtual matrix for each spin."""
    return [part.np for part in vector] if isinstance(vector, list) else [vector.np]


def add_solvent_response(model: KohnSham, solution: Solution) -> None:
    """Let the solvent's electrons, but not its nuclei, respond to each transition density."""
    wfn, solvent = model.wfn, model.system.solvent
    if model.restricted:
        wfn.set_external_cpscf_perturbation("PCM", solvent.respond)
        return

    # For an open shell that hook gives wrong energies: both spins must feel the total density.
    def products(vectors: list[Any], *options: Any) -> list[Any]:
        matrices = core.UHF.twoel_Hx(wfn, vectors, *options)
        stride = 2 * len(matrices) // len(vectors)
        for k in range(len(vectors) // 2):
            spins = zip(solution.orbitals, vectors[2 * k :], solution.occupied, strict=False)
            density = -sum(c[:, :n] @ x.np @ c[:, n:].T for c, x, n in spins)
            field = solvent.respond(density)
            for coulomb in matrices[stride * k : stride * k + 2]:
                coulomb.add(field)
        return matrices

    wfn.twoel_Hx = products


def find_excitations(model: KohnSham, solution: Solution) -> tuple[list[Json], list[Transition]]:
    """Return the excitations, and their natural transition orbitals."""
    system, attempt = model.system, model.system.attempt
    defaults: Json = {"states": 30, "tamm_dancoff": True, "triplets": False, "metal_atoms": []}
    settings = system.request["excitations"] or defaults
    kind = "tda" if settings["tamm_dancoff"] else "rpa"
    if model.restricted:
        engine = TDRSCFEngine(model.wfn, ptype=kind, triplet=settings["triplets"])
    else:
        engine = TDUSCFEngine(model.wfn, ptype=kind)
    if system.request["solvent"] and not settings["triplets"]:
        add_solvent_response(model, solution)
    roots = settings["states"] + max(3, settings["states"] // 5) + attempt["extra_roots"]
    guess = trial_vectors(model, solution, engine, 2 * roots + 4)
    solver = solvers.davidson_solver if kind == "tda" else solvers.hamiltonian_solver
    found = solver(
        engine,
        guess,
        nroot=min(roots, len(guess)),
        r_convergence=1e-4 if system.request["accuracy"] == "tight" else 5e-4,
        max_ss_size=40 * roots,
        maxiter=attempt["max_davidson_cycles"],
        verbose=0,
    )
    if not found["stats"][-1]["done"]:
        message = f"TDDFT had not converged after {attempt['max_davidson_cycles']} cycles."
        raise CalculationError("tddft_not_converged", message)

    metal = system.lowdin[system.functions(settings["metal_atoms"])]
    dipoles = system.integrals.so_dipole()
    excitations, transitions = [], []
    lowest = found["eigvals"][: settings["states"]]
    for energy, (right, left) in zip(lowest, found["eigvecs"], strict=False):
        pairs: list[tuple[float, Array, Array]] = []
        spins = blocks(right), blocks(left), solution.orbitals, solution.occupied
        for plus, minus, c, n in zip(*spins, strict=True):
            holes, values, electrons = np.linalg.svd(plus + minus, full_matrices=False)
            pairs += zip(values**2, (c[:, :n] @ holes).T, electrons @ c[:, n:].T, strict=True)
        pairs.sort(key=lambda pair: -pair[0])
        least = 1e-4 * sum(pair[0] for pair in pairs)
        kept = [pair for pair in pairs if pair[0] > least]
        weights, holes, electrons = map(np.array, zip(*kept, strict=True))
        weights /= weights.sum()
        excitations.append(
            {
                "energy_ev": energy * EV,
                "oscillator_strength": 2 / 3 * energy * np.sum(engine.residue(right, dipoles) ** 2),
                "nto_weights": weights.tolist(),
                "hole_metal_shares": np.sum((metal @ holes.T) ** 2, axis=0).tolist(),
                "electron_metal_shares": np.sum((metal @ electrons.T) ** 2, axis=0).tolist(),
            }
        )
        transitions.append((weights, holes, electrons))
    return excitations, transitions
