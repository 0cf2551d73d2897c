"""Which atoms of a ligand can bind a metal, and which pairs of them make a chelate."""

from itertools import combinations, pairwise

from rdkit import Chem

from jobflow_chromo.chem.smiles import DONOR_MAP

_LONE_PAIR = Chem.MolFromSmarts(
    "[#7X1,#7X2,#7X3&+0,#8X1,#8X2,#15X2,#15X3,#16X1,#16X2,#16X3&+0,#33X3,#34X1,#34X2,#52X2,"
    "#9,#17X1,#35X1,#53X1,#6X2&v2,#14X2&v2,#5&X2,#6&-,#6&-2,#14&-]"
)

# From the surest donors to the least sure. Inference goes down only until it finds a chelate.
_DONOR_CLASSES = tuple(
    Chem.MolFromSmarts(smarts)
    for smarts in (
        "[$([#6,#7,#14,#15;-]),$([#8,#16;-;!$(*[N+]=O)]),$([#7X2+0]),$([#15X3+0]),"
        "$([NX3+0;!$(N-[#6,#15,#16]=[#7,#8,#16]);!$(N-[#7]=*);!$(N([!#1])([!#1])a)]),"
        "$([#8X1+0;!$(O=[N+])]),$([#16X1+0])]",
        "[$([OX2+0;!$(O-C=O)]),$([SX2+0]),$([NX3+0;$(N-a);!$(N-C=[O,S])])]",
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
    """List the best kind of chelate that a ligand offers, one pair of each symmetry class.

    Five- and six-membered rings come before four- and seven-membered ones; then sure donors come
    before ethers, thioethers and alcohols; then more anionic donors come before fewer.
    """
    sure, weak = ({i for (i,) in mol.GetSubstructMatches(query)} for query in _DONOR_CLASSES)
    ranked: dict[tuple[bool, int, int], dict[str, tuple[int, int]]] = {}
    for pair in combinations(sorted(sure | weak), 2):
        ring_size = len(Chem.GetShortestPath(mol, *pair)) + 1
        if 4 <= ring_size <= 7 and can_reach(mol, *pair):
            marked = Chem.Mol(mol)
            for index in pair:
                marked.GetAtomWithIdx(index).SetAtomMapNum(DONOR_MAP)
            anionic = sum(mol.GetAtomWithIdx(index).GetFormalCharge() < 0 for index in pair)
            kind = ring_size not in (5, 6), len(set(pair) - sure), -anionic
            ranked.setdefault(kind, {}).setdefault(Chem.MolToSmiles(marked), pair)
    return list(ranked[min(ranked)].values()) if ranked else []
