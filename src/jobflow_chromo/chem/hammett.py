"""Hammett derivatives: one group in place of the ring hydrogens at one distance from the metal."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from rdkit import Chem

from jobflow_chromo.chem.ligands import Ligand
from jobflow_chromo.chem.smiles import parse_as_written, sanitized
from jobflow_chromo.schemas.errors import InputError

DEPTHS = (3, 4, 5)
"""Bonds from the metal to the hydrogens replaced: ortho, meta and para in a pyridine."""

GROUPS = ("N", "O", "OC", "C", "F", "Cl", "Br", "C(F)(F)F", "C#N", "[N+](=O)[O-]")
"""NH2, OH, OCH3, CH3, F, Cl, Br, CF3, CN and NO2, as SMILES that start at the attached atom."""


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
        yield Ligand(Chem.CanonSmiles(template.replace("*", _attachable(group))))


@cache
def _attachable(group: str) -> str:
    """Check a group, and move its ring numbers out of the way of any ligand's."""
    try:
        mol = sanitized(parse_as_written(f"C{group}"))
    except InputError as error:
        raise InputError(f"{group!r} is not the SMILES of a substituent") from error
    if not group or "." in group or Chem.GetFormalCharge(mol):
        raise InputError(f"{group!r} is not the SMILES of one neutral substituent")
    return re.sub(r"\[.*?]|%\d\d|(\d)", lambda m: f"%9{m[1]}" if m[1] else m[0], group)


def count_derivatives(ligands: Sequence[Ligand], groups: Sequence[str] = GROUPS) -> int:
    """Count the distinct derivatives of one metal's AAA and AAB complexes that aren't among them.

    Each choice of depth and group turns the ligands into a set S, and the complexes into S × S. So
    a pair of ligands is a derivative when some such set holds both, and the count needs only the
    number of ligands with each pattern of membership.
    """
    membership: dict[Ligand, int] = defaultdict(int)
    for ligand in ligands:
        family = (one for depth in DEPTHS for one in derivatives(ligand, depth, groups))
        for bit, derivative in enumerate(family):
            membership[derivative] |= 1 << bit

    def pairs(patterns: Counter[int]) -> int:
        return sum(m * n for a, m in patterns.items() for b, n in patterns.items() if a & b)

    base = Counter(membership.get(ligand, 0) for ligand in ligands)
    return pairs(Counter(membership.values())) - pairs(base)
