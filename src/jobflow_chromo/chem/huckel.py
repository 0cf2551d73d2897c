"""Descriptors of the frontier orbitals, from a Hückel model of the π system.

To first order an orbital's energy is a sum over atoms, weighted by its density, and the energy
that an ion gains by relaxing is a sum over bonds of their change of order, squared. So these sums
are given for each kind of atom and bond, and a model that is fitted to them corrects the Hückel
parameters for its own property.

Arrays are molecule × atom (× atom), over molecules with the same number of heavy atoms.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

Array = NDArray[np.float64]
Flags = NDArray[np.bool_]

_CARBON, _NITROGEN, _OXYGEN = 6, 7, 8
_SATURATED = (-1, 0.0, 0.0)
_KINDS: dict[tuple[str, int, int], tuple[int, float, float, int]] = {
    # Element, neighbours and charge: π electrons, h, k to carbon, and the kind in the sums.
    # h and k are Van-Catledge's (doi:10.1021/jo01311a060); the ions and heavy atoms are estimates.
    ("C", 3, 0): (1, 0.0, 1.0, 0),
    ("C", 2, 0): (1, 0.0, 1.1, 1),
    ("C", 1, -1): (1, 0.0, 1.1, 1),
    ("C", 3, -1): (2, -0.3, 1.0, 0),
    ("C", 3, 1): (0, 0.3, 1.0, 0),
    ("N", 1, 0): (1, 0.51, 1.1, 2),
    ("N", 2, 0): (1, 0.51, 1.02, 3),
    ("N", 3, 0): (2, 1.37, 0.89, 4),
    ("N", 2, -1): (2, 0.5, 0.9, 4),
    ("N", 3, 1): (1, 2.0, 1.0, 5),
    ("N", 2, 1): (1, 2.0, 1.0, 5),
    ("O", 2, 1): (1, 2.5, 1.0, 5),
    ("S", 2, 1): (1, 1.5, 0.8, 5),
    ("O", 1, 0): (1, 0.97, 1.06, 6),
    ("O", 1, -1): (2, 1.0, 0.9, 6),
    ("O", 2, 0): (2, 2.09, 0.66, 7),
    ("S", 1, 0): (1, 0.46, 0.81, 8),
    ("S", 1, -1): (2, 0.5, 0.7, 8),
    ("S", 2, 0): (2, 1.11, 0.69, 9),
    ("Se", 1, 0): (1, 0.3, 0.7, 8),
    ("Se", 2, 0): (2, 1.0, 0.6, 9),
    ("Te", 2, 0): (2, 0.8, 0.5, 9),
    ("B", 3, 0): (0, -0.45, 0.73, 10),
    ("Si", 3, 0): (1, 0.0, 0.75, 10),
    ("P", 2, 0): (1, 0.19, 0.77, 10),
    ("P", 3, 0): (2, 0.75, 0.4, 10),
    ("F", 1, 0): (2, 2.71, 0.52, 11),
    ("Cl", 1, 0): (2, 1.48, 0.62, 12),
    ("Br", 1, 0): (2, 1.4, 0.4, 12),
    ("I", 1, 0): (2, 1.2, 0.3, 12),
}
_ALKYL, _ACCEPTOR, _OTHER = 13, 14, 15
"""The kinds outside the π system: carbon, such as a sulfone's S, and such as a silane's Si."""
_KIND_COUNT = 16
_BOND_KINDS = 11
_FIVE_RING, _RING_BOND = map(Chem.MolFromSmarts, ("[r5]", "*@*"))

_ALTERNATION = 0.3
"""How a bond's k grows with its order."""
_SHARP, _BROAD = 0.05, 0.15
"""In units of β: levels this close share a hole or an electron, so degeneracy does no harm."""
_TWIST_DEGREES = 20
_OUTSIDE = 50.0
_MOST_CELLS = 500_000

SIZE = 2 * (15 + 3 * _KIND_COUNT - 3 + _BOND_KINDS) + 10


class Graphs(NamedTuple):
    """Molecules' atoms and bonds, with their Hückel parameters."""

    electrons: Array
    h: Array
    k: Array
    kind: Array
    element: Array
    in_five_ring: Flags
    written_order: Array
    in_ring: Flags
    steps: Array


def huckel_descriptors(molecules: Sequence[Chem.Mol]) -> NDArray[np.float32]:
    """Describe molecules with implicit hydrogens, as molecule × `SIZE`: zeros without a π bond."""
    rows = np.zeros((len(molecules), SIZE), dtype=np.float32)
    for places, graphs in batches(molecules):
        rows[places] = describe(graphs)
    return rows


def batches(molecules: Sequence[Chem.Mol]) -> Iterator[tuple[list[int], Graphs]]:
    """Yield the places and the graphs of molecules of one size, leaving out single atoms."""
    by_size = defaultdict(list)
    for place, mol in enumerate(molecules):
        by_size[mol.GetNumAtoms()].append(place)
    for size, places in by_size.items():
        step = max(_MOST_CELLS // max(size, 1) ** 2, 1)
        for start in range(0, len(places) if size > 1 else 0, step):
            part = places[start : start + step]
            arrays = zip(*(_graph(molecules[place]) for place in part), strict=True)
            yield part, Graphs(*map(np.array, arrays))


@cache
def parameters(element: int, neighbours: int, charge: int) -> tuple[float, ...]:
    """Return an atom's π electrons (−1 outside the π system), h, k, kind and element."""
    symbol = Chem.GetPeriodicTable().GetElementSymbol(element)
    kind = _ALKYL if symbol == "C" else _ACCEPTOR if symbol in ("N", "P", "S", "Se") else _OTHER
    return (*_KINDS.get((symbol, neighbours, charge), (*_SATURATED, kind)), element)


def _graph(mol: Chem.Mol) -> tuple[NDArray[np.generic], ...]:
    size = mol.GetNumAtoms()
    atoms = [
        parameters(atom.GetAtomicNum(), atom.GetTotalDegree(), atom.GetFormalCharge())
        for atom in map(mol.GetAtomWithIdx, range(size))
    ]
    in_five_ring, in_ring = np.zeros(size, dtype=bool), np.zeros((size, size), dtype=bool)
    in_five_ring[[i for (i,) in mol.GetSubstructMatches(_FIVE_RING)]] = True
    if ring_bonds := mol.GetSubstructMatches(_RING_BOND):
        in_ring[tuple(zip(*ring_bonds, strict=True))] = True
    orders, steps = Chem.GetAdjacencyMatrix(mol, useBO=True), Chem.GetDistanceMatrix(mol)
    return *np.array(atoms).T, in_five_ring, orders, in_ring | in_ring.T, steps


class PiSystem(NamedTuple):
    """The π atoms, the bonds between them, and which of those can turn and by what angle."""

    bonded: Array
    pi: Flags
    bonds: Array
    rotors: Flags
    twist: Array


def pi_system(graphs: Graphs) -> PiSystem:
    """Find the conjugated atoms."""
    bonded = (graphs.written_order > 0).astype(float)
    pi = graphs.electrons >= 0
    pi &= np.matvec(bonded, pi) > 0
    bonds, branched = bonded * _both(pi), bonded.sum(axis=2) > 2
    rotors = (bonds > 0) & ~graphs.in_ring & (graphs.written_order == 1)
    rotors &= _both(bonded.sum(axis=2) > 1)
    twist = rotors * _twist(graphs, bonded, 1.5 * branched + 0.5 * (graphs.kind == 0))
    return PiSystem(bonded, pi, bonds, rotors, twist)


def electron_pairs(graphs: Graphs, pi: Flags) -> tuple[NDArray[np.int64], Flags]:
    """Count the filled π orbitals, as a column, and say which molecules have a HOMO and a LUMO."""
    pairs = np.ceil((graphs.electrons * pi).sum(axis=1) / 2).astype(int)
    usable = (pairs > 0) & (pairs < pi.sum(axis=1))
    return np.where(usable, pairs, 1)[:, None], usable


def fill_orbitals(
    levels: Array, orbitals: Array, pairs: NDArray[np.int64], smearing: float
) -> tuple[Array, Array]:
    """Return the levels of the HOMO and the LUMO, and the density matrix."""
    edges = np.take_along_axis(levels, pairs + np.array([-1, 0]), axis=1)
    filling = 1 - np.tanh((levels - edges.mean(axis=1, keepdims=True)) / smearing)
    return edges, orbitals * filling[:, None] @ orbitals.mT


def describe(graphs: Graphs) -> Array:
    """Return the descriptors of one batch."""
    bonded, pi, bonds, rotors, twist = pi_system(graphs)
    electrons, branched = graphs.electrons * pi, bonded.sum(axis=2) > 2
    pairs, usable = electron_pairs(graphs, pi)

    places, order = np.arange(pi.shape[1]), 2 / 3 * bonds
    site = np.eye(len(places)) * np.where(pi, -graphs.h, _OUTSIDE)[:, None]
    resonance = bonds * graphs.k[:, :, None] * graphs.k[:, None] * np.cos(twist)
    for _ in range(2):
        levels, orbitals = np.linalg.eigh(site - resonance * (1 + _ALTERNATION * (order - 2 / 3)))
        edges, order = fill_orbitals(levels, orbitals, pairs, 0.04)

    nearness = (1 + graphs.steps**1.7) ** -0.5
    kinds = (graphs.kind[:, :, None] == np.arange(_KIND_COUNT)).astype(float)
    charges = electrons - order.diagonal(axis1=1, axis2=2)
    bond_kinds = _bond_kinds(graphs, rotors) + _BOND_KINDS * np.arange(len(pi))[:, None, None]
    columns, changes = [], []
    for edge, filled in zip(edges.T, (True, False), strict=True):
        # A level of the other side gets no share, unless it is degenerate with this one.
        apart = (edge[:, None] - levels) * (1 if filled else -1)
        apart = np.where(apart < 0, -20 * apart, apart)
        sharp, broad = np.exp(-apart / _SHARP), np.exp(-apart / _BROAD)
        change = orbitals * (sharp / sharp.sum(axis=1, keepdims=True))[:, None] @ orbitals.mT
        density = change.diagonal(axis1=1, axis2=2)
        spread = np.matvec(orbitals**2, broad / broad.sum(axis=1, keepdims=True))
        potential, on_bonds = np.matvec(nearness, density), change * bonds
        strain = np.bincount(bond_kinds.ravel(), on_bonds.ravel() ** 2, len(pi) * _BOND_KINDS)
        strain, twisting = strain.reshape(-1, _BOND_KINDS), on_bonds * np.sin(twist)
        columns += [
            edge,
            np.log(sharp.sum(axis=1)),
            np.log(broad.sum(axis=1)),
            np.log(np.vecdot(density, density)),
            np.vecdot(density, potential),
            np.vecdot(spread, np.matvec(nearness, spread)),
            np.vecdot(charges, potential),
            np.vecdot(charges, density),
            np.vecdot(branched, density),
            np.log(strain.sum(axis=1) + 2e-3),
            np.log(strain.sum(axis=1) * sharp.sum(axis=1) + 2e-3),
            _total(on_bonds),
            _total(abs(twisting)),
            np.sqrt(_total(twisting**2)),
            _total(on_bonds * (order - 0.55)),
            np.sqrt(strain),
            np.vecmat(density, kinds)[:, :_ALKYL],
            np.vecmat(np.matvec(bonded, density), kinds),
            np.vecmat(potential, kinds),
        ]
        changes.append((change, density))
    (hole, left), (electron, added) = changes
    columns += [
        edges[:, 1] - edges[:, 0],
        np.log(np.vecdot(left, added) + 1e-3),
        np.sqrt(left * added).sum(axis=1),
        _total(hole * electron * nearness),
        np.log(_total((hole - electron) ** 2 * bonds) + 2e-3),
        np.log1p(pi.sum(axis=1)),
        np.full(len(pi), np.log(len(places))),
        np.log1p(_total(rotors)),
        np.sqrt(_total((order - 0.6) ** 2 * bonds) / (1 + _total(bonds))),
        electrons.sum(axis=1) % 2,
    ]
    return np.column_stack(columns) * usable[:, None]


def _twist(graphs: Graphs, bonded: Array, bulk: Array) -> Array:
    """Estimate how far a single bond is twisted, in radians, from the crowding at both its ends."""
    beside = np.matvec(bonded, bulk)[:, :, None] - bulk[:, None]
    beside = beside.clip(0) * np.where(graphs.in_five_ring, 0.6, 1)[:, :, None]
    return np.radians(np.minimum(_TWIST_DEGREES * np.sqrt(beside * beside.mT), 75))


def _bond_kinds(graphs: Graphs, rotors: Flags) -> NDArray[np.intp]:
    """Give each bond the first kind that fits it."""
    carbon, nitrogen = graphs.element == _CARBON, graphs.element == _NITROGEN
    donor, ring, multiple = graphs.electrons == 2, graphs.in_ring, graphs.written_order > 1
    kinds = [
        _both(~carbon),
        ~ring & _either(nitrogen & donor),
        ~ring & _either(donor),
        ~ring & multiple & _either(~carbon),
        ~ring & multiple,
        rotors,
        _either(nitrogen),
        _either(graphs.element == _OXYGEN),
        _either(~carbon),
        _both(graphs.in_five_ring),
    ]
    return np.select(kinds, range(len(kinds)), len(kinds))


def _both(atoms: Flags) -> Flags:
    return atoms[:, :, None] & atoms[:, None]


def _either(atoms: Flags) -> Flags:
    return atoms[:, :, None] | atoms[:, None]


def _total(matrices: Array | Flags) -> Array:
    return matrices.sum(axis=(1, 2), dtype=float)
