"""Hammett derivatives: one group in place of the ring hydrogens at one distance from the metal."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from rdkit import Chem

from jobflow_chromo.chem.ligands import Ligand
from jobflow_chromo.chem.smiles import parse_as_written, sanitized
from jobflow_chromo.schemas.errors import InputError

DEPTHS = (3, 4, 5)
"""Bonds from the metal to the hydrogens replaced: ortho, meta and para in a pyridine."""

_SMILES = {
    **{"NH2": "N", "OH": "O", "OCH3": "OC", "CH3": "C", "F": "F", "Cl": "Cl", "Br": "Br"},
    **{"CF3": "C(F)(F)F", "CN": "C#N", "NO2": "[N+](=O)[O-]"},
}
GROUPS = tuple(_SMILES)
"""The groups known by name. Any other is a SMILES that starts at the attached atom."""


def derivatives(ligand: Ligand, depth: int, groups: Sequence[str] = GROUPS) -> Iterator[Ligand]:
    """Yield a ligand's derivative with each group; the ligand itself if it has no such hydrogen.

    The hydrogens replaced are all those, `depth` bonds from the metal, on the ligand's rings that
    contain a donor.
    """
    mol = ligand.mol
    rings = [ring for ring in mol.GetRingInfo().AtomRings() if set(ring) & set(ligand.donors)]
    hydrogen_depth = Chem.GetDistanceMatrix(mol)[list(ligand.donors)].min(axis=0) + 2
    sites = {
        index
        for ring in rings
        for index in ring
        if hydrogen_depth[index] == depth and mol.GetAtomWithIdx(index).GetTotalNumHs()
    }
    if not sites:
        yield from [ligand] * len(groups)
        return
    marked = Chem.AddHs(mol, onlyOnAtoms=sorted(sites))
    for index in range(mol.GetNumAtoms(), marked.GetNumAtoms()):
        marked.GetAtomWithIdx(index).SetAtomicNum(0)
    # Rooted at a donor, every * ends a branch, where a group's own SMILES can stand.
    template = Chem.MolToSmiles(marked, rootedAtAtom=ligand.donors[0])
    for group in groups:
        yield Ligand(Chem.CanonSmiles(template.replace("*", attachable(group))))


@cache
def attachable(group: str) -> str:
    """Check a group, and return its SMILES with ring numbers that no ligand uses."""
    group = _SMILES.get(group, group)
    try:
        mol = sanitized(parse_as_written(f"C{group}"))
    except InputError as error:
        raise InputError(f"{group!r} is not the SMILES of a substituent") from error
    if not group or "." in group or Chem.GetFormalCharge(mol):
        raise InputError(f"{group!r} is not the SMILES of one neutral substituent")
    return re.sub(r"\[.*?]|%\d\d|(\d)", lambda m: f"%9{m[1]}" if m[1] else m[0], group)
