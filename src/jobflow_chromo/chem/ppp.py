"""A dye's π→π* states from its graph alone, by the method of Pariser, Parr and Pople.

Distances are estimated from counts of bonds. The energies are features, and on no measured scale.
Arrays are molecule × atom (× atom), as in `huckel`.
"""

from typing import NamedTuple

import numpy as np

from jobflow_chromo.chem.huckel import Array, Graphs, electron_pairs, fill_orbitals, pi_system

_BANDS = ("first band", "first strong band", "strongest bands")
NAMES = (
    *(f"{what} of {one}" for what in ("energy", "strength") for one in ("S1", "S2", "S3")),
    *(f"{what} of the {band}" for what in ("energy", "strength") for band in _BANDS),
    *("T1", "HOMO", "LUMO", "gap", "spacing below the HOMO", "spacing above the LUMO"),
    *("overlap of hole and electron", "change of dipole", "self-repulsion of the change"),
    *("its pull on the ground state", "dipole", "hole's confinement", "electron's confinement"),
    "charge",
)
ATOM_SIZE = 7

_EV_AN_H = 4.5
_BETA_EV = (2.04, 0.51)
"""At a bond order of 0, and its slope (Nishimoto and Forster, doi:10.1007/BF00530416)."""
_OUTSIDE_EV = 200.0
_ITERATIONS = 7
_ACTIVE = 5
"""Occupied orbitals, and as many empty ones, in the configuration interaction."""
_SMEARING_EV = 0.15


class States(NamedTuple):
    """The `NAMES` of a molecule, `ATOM_SIZE` numbers an atom, and each pair's π bond order."""

    whole: Array
    atoms: Array
    order: Array


def excited_states(graphs: Graphs, neutral: Array) -> States:
    """Solve the field, and then the single excitations.

    `neutral` has each atom's electrons, h and k as if it had no formal charge. So a cyanine's two
    ends are alike, wherever its SMILES puts the charge.
    """
    _, pi, bonds, _, twist = pi_system(graphs)
    cores, h, k = np.where(neutral[..., :1] >= 0, neutral, np.stack(graphs[:3], -1)).transpose(
        2, 0, 1
    )
    size, eye = pi.shape[1], np.eye(pi.shape[1])
    pairs, usable = electron_pairs(graphs, pi)
    distances = 1.4 * np.minimum(graphs.steps, 40) ** 0.88
    repulsion = 14.4 / (distances + 1.3)  # Mataga and Nishimoto's, in eV.
    resonance = bonds * k[:, :, None] * k[:, None] * np.cos(twist)
    site = np.where(pi, -_EV_AN_H * h, _OUTSIDE_EV)

    density = (2 / 3 + 0.3 * (graphs.written_order.clip(1, 2) - 1.5)) * bonds
    density += eye * (cores * pi)[:, None]
    for step in range(_ITERATIONS):
        excess = density.diagonal(axis1=1, axis2=2) - cores * pi
        potential = np.matvec(repulsion, excess) - excess * repulsion[:, 0, :1] / 2
        fock = -resonance * (_BETA_EV[0] + _BETA_EV[1] * density)
        fock += eye * (site + potential)[:, None] - (1 - eye) * density * repulsion / 2
        levels, orbitals = np.linalg.eigh(fock)
        edges, filled = fill_orbitals(levels, orbitals, pairs, _SMEARING_EV)
        density += (0.75 if step else 1) * (filled - density)

    sides = []
    for places, outside in ((pairs - 1 - np.arange(_ACTIVE), -1), (pairs + np.arange(_ACTIVE), 1)):
        exists, places = (places >= 0) & (places < size), places.clip(0, size - 1)
        energies = np.where(exists, np.take_along_axis(levels, places, 1), outside * _OUTSIDE_EV)
        sides.append((energies, np.take_along_axis(orbitals, places[:, None], 2) * exists[:, None]))
    (low, holes), (high, electrons) = sides
    transition = _products(holes, electrons)
    attraction = _products(holes, holes).mT @ repulsion @ _products(electrons, electrons)
    attraction = attraction.reshape(-1, *[_ACTIVE] * 4).swapaxes(2, 3).reshape(attraction.shape)
    gaps = (high[:, None] - low[:, :, None]).reshape(len(pi), 1, -1) * np.eye(_ACTIVE**2)
    exchange = transition.mT @ repulsion @ transition
    energies, states = np.linalg.eigh(gaps - attraction + 2 * exchange)
    energies, charges = energies.clip(0.2, 9), transition @ states
    squared = np.minimum(distances, 30) ** 2
    dipoles = -np.vecdot(charges, squared @ charges, axis=1) / 2
    strengths = 0.175 * energies * dipoles.clip(0) + 1e-4

    # The band that is reported is the first strong one: weigh strength against energy.
    first = [_softly_first(energies, strengths, width) for width in (0.15, 0.4, 1.5)]
    amplitudes = states.mT.reshape(len(pi), -1, _ACTIVE, _ACTIVE)
    weighted = amplitudes * first[1][:, :, None, None]
    hole = np.vecdot(holes @ (weighted @ amplitudes.mT).sum(axis=1), holes)
    electron = np.vecdot(electrons @ (weighted.mT @ amplitudes).sum(axis=1), electrons)
    moved, order = electron - hole, density * bonds
    whole = np.column_stack(
        [
            np.log(energies[:, :3]),
            np.log(strengths[:, :3] + 0.01),
            *(np.log(np.vecdot(weights, energies)) for weights in first),
            *(np.log(np.vecdot(weights, strengths) + 0.01) for weights in first),
            np.linalg.eigvalsh(gaps - attraction)[:, 0].clip(-2, 6),
            edges.clip(-15, 15),
            np.log((edges[:, 1] - edges[:, 0]).clip(0.5, 15)),
            (low[:, 0] - low[:, 1]).clip(0, 4),
            (high[:, 1] - high[:, 0]).clip(0, 4),
            np.sqrt(abs(hole * electron)).sum(axis=1),
            np.sqrt(abs(np.vecdot(moved, np.matvec(squared, moved)))),
            np.vecdot(moved, np.matvec(repulsion, moved)),
            np.vecdot(moved, np.matvec(repulsion, excess)),
            np.sqrt(abs(np.vecdot(excess, np.matvec(squared, excess)))),
            np.log(np.vecdot(hole, hole) + 1e-3),
            np.log(np.vecdot(electron, electron) + 1e-3),
            excess.sum(axis=1),
        ]
    )
    frontier = holes[..., 0] ** 2, electrons[..., 0] ** 2
    oscillating = np.sqrt(np.matvec(charges**2, first[1]))
    atoms = np.stack([hole, electron, *frontier, oscillating, excess, potential / 10], axis=-1)
    return States(whole * usable[:, None], atoms * (pi & usable[:, None])[..., None], order)


def _products(left: Array, right: Array) -> Array:
    return (left[..., None] * right[:, :, None]).reshape(*left.shape[:2], -1)


def _softly_first(energies: Array, strengths: Array, width_ev: float) -> Array:
    weights = strengths * np.exp((energies[:, :1] - energies) / width_ev)
    return weights / weights.sum(axis=1, keepdims=True)
