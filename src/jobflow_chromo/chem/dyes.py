"""Dyes as graphs and as rows of descriptors, for the models of their spectra."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator

from jobflow_chromo.chem import huckel, ppp

Floats = NDArray[np.float32]

FINGERPRINT_SIZE = 1024
DESCRIPTOR_NAMES = (
    *(f"PPP: {name}" for name in ppp.NAMES),
    *(f"Hückel: {place}" for place in range(huckel.SIZE)),
)

_ELEMENTS = (6, 7, 8, 16, 9, 17, 35, 53, 5, 15, 14, 34)
_RINGS = [Chem.MolFromSmarts(f"[{ring}]") for ring in ("a", "R", "r5", "r6", "x3,x4")]
_CHAIN = "$([CX4;!R;!$(*~[!#6]);!$(*~[!X4]);!$(*~[R])])"
_FAR_IN_A_CHAIN = Chem.MolFromSmarts(f"[{_CHAIN};!$(*~[!{_CHAIN}])]")

ATOM_SIZE = len(_ELEMENTS) + 1 + 4 + 4 + 2 + len(_RINGS) + ppp.ATOM_SIZE


class Dyes(NamedTuple):
    """Some dyes, with the atoms and the bonds of all of them in a row.

    Attributes
    ----------
    descriptors, fingerprints
        Dye × `DESCRIPTOR_NAMES`, and dye × Morgan counts of radius 2.
    atoms
        Atom × `ATOM_SIZE`, ending with the `ppp` numbers.
    neighbours, orders
        Each atom's neighbours in turn, by their places in its dye; and those bonds' π orders.
    sizes, degrees
        Each dye's number of atoms, and each atom's number of neighbours.
    """

    descriptors: Floats
    fingerprints: NDArray[np.uint8]
    atoms: NDArray[np.float16]
    neighbours: NDArray[np.int16]
    orders: NDArray[np.float16]
    sizes: NDArray[np.int64]
    degrees: NDArray[np.uint8]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put several sets one after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def describe_dyes(smiles: Sequence[str]) -> Dyes:
    """Describe at least one valid, canonical SMILES."""
    with rdBase.BlockLogs():
        molecules = [_chromophore(Chem.MolFromSmiles(one)) for one in smiles]
    atoms, neutral = zip(*map(_atoms, molecules), strict=True)
    descriptors = np.zeros((len(molecules), len(DESCRIPTOR_NAMES)), np.float32)
    orders = [np.zeros((len(one), len(one))) for one in atoms]
    for places, graphs in huckel.batches(molecules):
        states = ppp.excited_states(graphs, np.array([neutral[place] for place in places]))
        descriptors[places] = np.hstack([states.whole, huckel.describe(graphs)])
        for place, numbers, order in zip(places, states.atoms, states.order, strict=True):
            atoms[place][:, -ppp.ATOM_SIZE :], orders[place] = numbers, order
    bonded = [Chem.GetAdjacencyMatrix(mol) > 0 for mol in molecules]
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=FINGERPRINT_SIZE)
    counts = np.array([morgan.GetCountFingerprintAsNumPy(mol) for mol in molecules])
    return Dyes(
        descriptors,
        counts.clip(0, 255).astype(np.uint8),
        np.concatenate(atoms, dtype=np.float16),
        np.concatenate([one.nonzero()[1] for one in bonded], dtype=np.int16),
        np.concatenate([a[b] for a, b in zip(orders, bonded, strict=True)], dtype=np.float16),
        np.array([len(one) for one in atoms]),
        np.concatenate([one.sum(axis=1) for one in bonded]).astype(np.uint8),
    )


def _chromophore(mol: Chem.Mol) -> Chem.Mol:
    """Cut alkyl chains short: their length changes no colour, and costs time."""
    far = mol.GetSubstructMatches(_FAR_IN_A_CHAIN)
    if not far or len(far) == mol.GetNumAtoms():
        return mol
    cut = Chem.RWMol(mol)
    cut.BeginBatchEdit()
    for (place,) in far:
        cut.RemoveAtom(place)
    cut.CommitBatchEdit()
    Chem.SanitizeMol(cut)
    return cut.GetMol()


def _atoms(mol: Chem.Mol) -> tuple[NDArray[np.float64], list[tuple[float, ...]]]:
    """Return each atom's features, with room for the `ppp` numbers, and its neutral parameters."""
    plain = [
        (atom.GetAtomicNum(), atom.GetTotalDegree(), atom.GetTotalNumHs(), atom.GetFormalCharge())
        for atom in map(mol.GetAtomWithIdx, range(mol.GetNumAtoms()))
    ]
    element, degree, hydrogens, charge = np.array(plain).T[:, :, None]
    rings = np.zeros((len(plain), len(_RINGS) + ppp.ATOM_SIZE))
    for column, pattern in enumerate(_RINGS):
        rings[[place for (place,) in mol.GetSubstructMatches(pattern)], column] = 1
    known = element == _ELEMENTS
    columns = [known, ~known.any(axis=1, keepdims=True), degree.clip(1, 4) == range(1, 5)]
    columns += [hydrogens.clip(0, 3) == range(4), charge > 0, charge < 0, rings]
    return np.hstack(columns), [huckel.parameters(z, n, 0)[:3] for z, n, _, _ in plain]
