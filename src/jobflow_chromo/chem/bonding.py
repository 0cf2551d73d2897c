"""The bonds, donors and ligands that a structure's positions imply."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from jobflow_chromo.chem.elements import covalent_radii_angstrom, metal_atoms

Floats = NDArray[np.float64]

# Distances as multiples of the sum of two covalent radii.
_BONDED, COORDINATED = 1.2, 1.25
_BEHIND_DEG = 80.0


class Geometry:
    """Positions, and the bonds that they imply."""

    def __init__(self, symbols: Sequence[str], positions: Floats) -> None:
        self.symbols, self.positions = symbols, positions
        self.radii = covalent_radii_angstrom(symbols)
        self.ratio = cdist(positions, positions) / (self.radii[:, None] + self.radii)
        np.fill_diagonal(self.ratio, np.inf)
        self.organic = np.ones(len(symbols), dtype=bool)
        self.organic[metal_atoms(symbols)] = False
        self.bonds = (self.ratio < _BONDED) & self.organic[:, None] & self.organic

    def name(self, atom: int) -> str:
        """Name an atom as a viewer numbers it."""
        return f"{self.symbols[atom]}{atom + 1}"

    def donors(self, metal: int) -> list[int]:
        """List the atoms near a metal, but not those behind a donor, as an acetate's carbon is."""

        def behind(atom: int, donor: int) -> bool:
            arms = self.positions[[metal, atom]] - self.positions[donor]
            return bool(angles_deg(arms)[0, 1] > _BEHIND_DEG)

        near = np.flatnonzero((self.ratio[metal] < COORDINATED) & self.organic).tolist()
        return [a for a in near if not any(self.bonds[a, d] and behind(a, d) for d in near)]

    def metal_bonds(self) -> list[tuple[int, int]]:
        """List each metal with each atom that is within a bond's length of it."""
        pairs = np.argwhere((self.ratio < _BONDED) & ~self.organic[:, None])
        return [(metal, atom) for metal, atom in pairs.tolist()]

    def ligands(self) -> list[NDArray[np.intp]]:
        """List each ligand's atoms."""
        labels = connected_components(self.bonds)[1]
        return [np.flatnonzero(labels == label) for label in np.unique(labels[self.organic])]


def angles_deg(vectors: Floats) -> Floats:
    """Return the angle between each two vectors."""
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.degrees(np.arccos(np.clip(unit @ unit.T, -1, 1)))
