"""The eRACs of one complex, given as a SMILES or as a structure."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse.csgraph import shortest_path

from jobflow_chromo.chem.bonding import Geometry
from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.elements import metal_atoms, parse_metal
from jobflow_chromo.chem.eracs import Floats, eracs, graph_terms, ligand_terms
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from pymatgen.core import Molecule

_terms = lru_cache(maxsize=4096)(ligand_terms)


def complex_eracs(complex_: Complex) -> Floats:
    """Return all of `ERAC_NAMES` for a tris-bidentate complex."""
    return eracs(complex_.metal, [_terms(ligand) for ligand in complex_.ligands], complex_.charge)


def structure_eracs(molecule: Molecule, metal: str) -> Floats:
    """Return all of `ERAC_NAMES` for any octahedral complex, with bonds judged from distances.

    Parameters
    ----------
    molecule
        The structure, with its net charge.
    metal
        The ion, such as ``"Fe(II)"``: positions don't give its oxidation state.
    """
    symbols = [site.specie.symbol for site in molecule]
    centres = metal_atoms(symbols)
    if [symbols[atom] for atom in centres] != [parse_metal(metal)[0]]:
        raise InputError(f"the structure must have one metal atom, that of {metal}")
    geometry = Geometry(symbols, molecule.cart_coords)
    if len(donors := geometry.donors(centres[0])) != 6:
        raise InputError(f"the metal has {len(donors)} donor atoms, not six")
    terms = []
    for atoms in geometry.ligands():
        if not (own := np.flatnonzero(np.isin(atoms, donors)).tolist()):
            raise InputError(f"{geometry.name(atoms[0])} is not part of the complex")
        distance = shortest_path(geometry.bonds[np.ix_(atoms, atoms)], unweighted=True)
        terms.append(graph_terms([symbols[atom] for atom in atoms], distance, own))
    return eracs(metal, terms, round(molecule.charge))
