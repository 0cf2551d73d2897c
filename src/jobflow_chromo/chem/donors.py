"""Which atoms of a ligand can bind a metal, and which pairs of them make a chelate."""

from itertools import combinations, pairwise

from rdkit import Chem

from jobflow_chromo.chem.smiles import DONOR_MAP, skeleton
from jobflow_chromo.schemas.errors import InputError

_LONE_PAIR = Chem.MolFromSmarts(
    "[#7X1,#7X2,#7X3&+0,#8X1,#8X2,#15X2,#15X3,#16X1,#16X2,#16X3&+0,#33X3,#34X1,#34X2,#52X2,"
    "#9,#17X1,#35X1,#53X1,#6X2&v2,#14X2&v2,#5&X2,#6&-,#6&-2,#14&-]"
)

# Sure donors, then weak ones.
_DONOR_CLASSES = tuple(
    Chem.MolFromSmarts(smarts)
    for smarts in (
        "[$([#6,#7,#14,#15;-]),$([#8,#16;-;!$(*[N+]=O)]),$([#7X2+0]),$([#15;X2,X3;+0]),"
        "$([NX3+0;!$(N-[#6,#15,#16]=[#7,#8,#16]);!$(N-[#7]=*);!$(N([!#1])([!#1])a)]),"
        "$([#8X1+0;!$(O=[N+])]),$([#16X1+0])]",
        "[$([OX2+0;!$(O-C=O)]),$([SX2+0]),$([NX3+0;$(N-a),$(N-[#7]=*);!$(N-C=[O,S])])]",
    )
)


def has_lone_pair(mol: Chem.Mol, atom: int) -> bool:
    """Say whether an atom could bind a metal at all."""
    return (atom,) in mol.GetSubstructMatches(_LONE_PAIR)


def can_reach(mol: Chem.Mol, first: int, second: int) -> bool:
    """Say whether no flat ring or linear atom on the way keeps two donors from one metal."""
    path = Chem.GetShortestPath(mol, first, second)
    if len(path) < 3:
        return False
    if len(path) > 7:
        return True
    if any(mol.GetAtomWithIdx(i).GetHybridization() == Chem.HybridizationType.SP for i in path):
        return False
    inside = {mol.GetBondBetweenAtoms(*pair).GetIdx() for pair in pairwise(path)}
    for ring in mol.GetRingInfo().BondRings():
        shared = len(inside.intersection(ring))
        flat = len(ring) <= 7 and all(mol.GetBondWithIdx(i).GetIsConjugated() for i in ring)
        if flat and shared > 1:
            return False
    return True


def sensible_chelates(mol: Chem.Mol) -> list[tuple[int, int]]:
    """List the chelates of the best kind that a ligand offers.

    Five- and six-membered rings come before four- and seven-membered ones, and then sure donors
    before ethers, thioethers and alcohols. Of pairs that are alike by symmetry or resonance, only
    the most anionic is listed.

    Raises
    ------
    InputError
        If the ligand would bind through three donors or more.
    """
    sure, weak = ({i for (i,) in mol.GetSubstructMatches(query)} for query in _DONOR_CLASSES)
    by_kind: dict[tuple[bool, int], list[tuple[int, int]]] = {}
    for pair in combinations(sorted(sure | weak), 2):
        ring_size = len(Chem.GetShortestPath(mol, *pair)) + 1
        if 4 <= ring_size <= 7 and can_reach(mol, *pair):
            by_kind.setdefault((ring_size not in (5, 6), len(set(pair) - sure)), []).append(pair)
    pairs = by_kind[min(by_kind)] if by_kind else []
    distinct: dict[str, tuple[int, int]] = {}
    for pair in sorted(
        pairs, key=lambda p: sum(mol.GetAtomWithIdx(i).GetFormalCharge() for i in p)
    ):
        marked = skeleton(mol)
        for index in pair:
            marked.GetAtomWithIdx(index).SetAtomMapNum(DONOR_MAP)
        distinct.setdefault(Chem.MolToSmiles(marked), pair)
    if len(distinct) == 1 and _has_three_arms(mol, pairs):
        raise InputError("it has more than two donors; to use it as bidentate, mark two of them")
    return list(distinct.values())


def _has_three_arms(mol: Chem.Mol, pairs: list[tuple[int, int]]) -> bool:
    """Find two chelates that can close at once: in a chain (terpyridine) or a tripod (Tp)."""
    for first, second in combinations(map(set, pairs), 2):
        for shared in first & second:
            ends = sorted(first ^ second)
            ways = {Chem.GetShortestPath(mol, shared, end)[1] for end in ends}
            if len(ways) == 2 or (
                tuple(ends) in pairs and len(Chem.GetShortestPath(mol, *ends)) > 3
            ):
                return True
    return False
