"""Extended revised autocorrelations (eRACs) of octahedral complexes, by array arithmetic.

An autocorrelation at depth d sums a product, or a difference, of an atomic property over the
ordered pairs of atoms that lie d bonds apart, hydrogens included (Duan et al., JACS Au,
doi:10.1021/jacsau.2c00547). Every path between two ligands passes through the metal, so the
descriptor of M(A)2(B) is, exactly, a row for (M, A), plus a row for (M, B), plus a convolution of
the two ligands' sums over the shells around the metal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from jobflow_chromo.chem.elements import PERIODIC_TABLE, parse_metal
from jobflow_chromo.chem.ligands import Ligand

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

MAX_DEPTH = 4

PROPERTIES = ("identity", "z", "electronegativity", "neighbors", "radius", "valence")

RADII_ANGSTROM = {
    **{"H": 0.37, "B": 0.85, "C": 0.77, "N": 0.75, "O": 0.73, "F": 0.71, "Si": 1.16},
    **{"P": 1.06, "S": 1.02, "Cl": 0.99, "Br": 1.14, "I": 1.40, "Fe": 1.25, "Co": 1.26},
}
"""The radii customary for these descriptors. Other elements take RDKit's covalent radius."""

_SCOPES = (
    "complex_product",
    "metal_product",
    "metal_difference",
    "ligand_product",
    "donor_product",
    "donor_difference",
)

ERAC_NAMES = (
    *(f"{s}_{p}_{depth}" for s in _SCOPES for depth in range(MAX_DEPTH + 1) for p in PROPERTIES),
    "oxidation_state",
    "ligand_charge",
)
"""Every column, as ``SCOPE_PROPERTY_DEPTH``."""

_DEPTHS = np.arange(MAX_DEPTH + 1)
_BLOCK = 1024  # Rows at a time, so that the temporary arrays stay in the processor's cache.


@cache
def _element_properties(symbol: str) -> tuple[float, ...]:
    from pymatgen.core import Element

    return (
        1,
        PERIODIC_TABLE.GetAtomicNumber(symbol),
        Element(symbol).X,
        0,
        RADII_ANGSTROM.get(symbol, PERIODIC_TABLE.GetRcovalent(symbol)),
        PERIODIC_TABLE.GetNOuterElecs(symbol),
    )


def _atom_properties(symbols: Sequence[str], neighbors: Sequence[int]) -> Floats:
    values = np.array([_element_properties(symbol) for symbol in symbols], dtype=float)
    values[:, PROPERTIES.index("neighbors")] = neighbors
    return values


@dataclass(frozen=True)
class LigandTerms:
    """All that the descriptor needs of one ligand; arrays end in (depth, property).

    Attributes
    ----------
    within
        Products over the bound ligand's own pairs, whose paths may cut through the metal.
    shells
        Sums over the bound ligand's atoms at each distance from the metal.
    free
        Of the free ligand: its products, and the mean products and differences from its donors.
        A ligand's share of the complex's mean is that of the six donors.
    """

    within: Floats
    shells: Floats
    free: Floats


def ligand_terms(ligand: Ligand) -> LigandTerms:
    """Tabulate a ligand."""
    mol = Chem.AddHs(ligand.mol)
    symbols = [mol.GetAtomWithIdx(i).GetSymbol() for i in range(mol.GetNumAtoms())]
    return graph_terms(symbols, Chem.GetDistanceMatrix(mol), list(ligand.donors))


def graph_terms(symbols: Sequence[str], distance: Floats, donors: list[int]) -> LigandTerms:
    """Tabulate a ligand of any denticity, from the number of bonds between each two atoms."""
    free = _atom_properties(symbols, (distance == 1).sum(axis=1).tolist())
    bound = free.copy()
    bound[donors, PROPERTIES.index("neighbors")] += 1
    to_metal = 1 + distance[donors].min(axis=0)

    def products(apart: Floats, values: Floats) -> Floats:
        return ((apart == _DEPTHS[:, None, None]) @ values * values).sum(axis=1)

    from_donor = distance[donors] == _DEPTHS[:, None, None]
    around = from_donor @ free
    differences = free[donors] * from_donor.sum(axis=2, keepdims=True) - around
    return LigandTerms(
        within=products(np.minimum(distance, to_metal[:, None] + to_metal), bound),
        shells=(to_metal == _DEPTHS[:, None]) @ bound,
        free=np.stack(
            [
                products(distance, free),
                (free[donors] * around).mean(axis=1),
                differences.mean(axis=1),
            ]
        )
        * (len(donors) / 6),
    )


def _convolve(first: NDArray, second: NDArray) -> NDArray:
    """Sum the products over pairs of atoms in two ligands, from (..., depth, property) shells."""
    total = np.zeros_like(first)
    for near in range(1, MAX_DEPTH):
        total[..., near + 1 :, :] += first[..., near, None, :] * second[..., 1:-near, :]
    return total


def _alone(metal: Floats, within: Floats, shells: Floats, free: Floats) -> Floats:
    """Return what a ligand adds whatever the others are, ending in (scope, depth, property)."""
    bound = [within + 2 * metal * shells, metal * shells, metal * shells[..., :1] - shells]
    return np.concatenate(np.broadcast_arrays(np.stack(bound, axis=-3), free), axis=-3)


def eracs(metal: str, ligands: Sequence[LigandTerms], charge: int) -> Floats:
    """Return all of `ERAC_NAMES` for a six-coordinate ion, such as ``Fe(II)``, and net charge."""
    symbol, oxidation_state = parse_metal(metal)
    [centre] = _atom_properties([symbol], [6])
    total = np.sum([_alone(centre, one.within, one.shells, one.free) for one in ligands], axis=0)
    for first, second in permutations(ligands, 2):
        total[0] += _convolve(first.shells, second.shells)
    total[:2, 0] += centre**2
    return np.append(total, [oxidation_state, charge - oxidation_state])


class EracTable:
    """The eRACs of every complex M(A)2(B) of some metals and ligands.

    Columns that are the same for all those complexes are dropped; a single complex keeps them all.

    Attributes
    ----------
    names
        The columns kept, in the order of `ERAC_NAMES`.
    """

    def __init__(self, ligands: Sequence[Ligand], metals: Sequence[str]) -> None:
        terms = [ligand_terms(ligand) for ligand in ligands]
        within, shells, free = (
            np.array([getattr(term, name) for term in terms])
            for name in ("within", "shells", "free")
        )
        symbols, oxidation_states = zip(*map(parse_metal, metals), strict=True)
        metal = _atom_properties(symbols, [6] * len(metals))[:, None, None, :]
        shape = (len(metals), len(ligands))

        minor = _alone(metal, within, shells, free)
        major = 2 * minor
        major[:, :, 0] += 2 * _convolve(shells, shells)
        major[:, :, :2, 0] += metal**2

        charge = np.broadcast_to([ligand.charge for ligand in ligands], shape)
        oxidation_state = np.broadcast_to(np.array(oxidation_states)[:, None], shape)
        self._major = np.dstack([major.reshape(*shape, -1), oxidation_state, 2 * charge])
        self._minor = np.dstack([minor.reshape(*shape, -1), np.zeros(shape), charge])
        self._shells = shells.astype(np.float32)
        self._keep(np.arange(len(ERAC_NAMES)))

        # A column varies only if it does along A, along B, or along A = B, for some metal.
        m, a = (grid.ravel() for grid in np.indices(shape))
        probe = np.vstack([self.features(m, *pair) for pair in ((a, 0 * a), (0 * a, a), (a, a))])
        varies = np.ptp(probe, axis=0) > 1e-5 * np.maximum(np.abs(probe).max(axis=0), 1)
        if varies.any():
            self._keep(np.flatnonzero(varies))

    def _keep(self, columns: Indices) -> None:
        self.names = tuple(ERAC_NAMES[column] for column in columns)
        self._major = np.ascontiguousarray(self._major[..., columns], dtype=np.float32)
        self._minor = np.ascontiguousarray(self._minor[..., columns], dtype=np.float32)
        self._whole_complex = columns[columns < self._shells[0].size]

    def features(self, metal: Indices, majority: Indices, minority: Indices) -> NDArray[np.float32]:
        """Return a row of `names` for each complex, given as indices of its metal, A and B."""
        rows = np.empty((len(metal), len(self.names)), dtype=np.float32)
        for start in range(0, len(rows), _BLOCK):
            block = slice(start, start + _BLOCK)
            m, a, b = metal[block], majority[block], minority[block]
            np.add(self._major[m, a], self._minor[m, b], out=rows[block])
            between = _convolve(self._shells[a], self._shells[b]).reshape(len(a), -1)
            rows[block, : len(self._whole_complex)] += 4 * between[:, self._whole_complex]
        return rows
