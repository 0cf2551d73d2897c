"""The descriptors and the SMILES matrix of Jung, Jung and Cole, doi:10.1021/acs.jcim.3c01792."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import MACCSkeys, rdFingerprintGenerator

from jobflow_chromo.chem.organic import PAPER_FINGERPRINT_SIZE, paper_features

MATRIX_ROWS = 44

_BITS = 2048
_HEAVIEST = 86
_SYMBOLS = "()[].:=#\\/@+-"
_CHARGE, _RING, _ATOM = len(_SYMBOLS), len(_SYMBOLS) + 6, len(_SYMBOLS) + 8
_TOKEN = re.compile(r"\[[^]]*]|Cl|Br|%\d\d|.")
_ELEMENTS = ("H", "C", "O", "N", "P", "S")
_HYBRIDS = ("S", "SP", "SP2", "SP3", "SP3D", "SP3D2")
_CHIRAL = ("CHI_TETRAHEDRAL_CW", "CHI_TETRAHEDRAL_CCW")


@cache
def descriptor_names() -> list[str]:
    """Name the columns of `descriptors`."""
    from rdkit.Chem import Descriptors

    sizes = {"Morgan": _BITS, "torsion": PAPER_FINGERPRINT_SIZE - _BITS}
    first = [f"{kind} {bit}" for kind, size in sizes.items() for bit in range(size)]
    sizes = {"Morgan feature": _BITS, "path": _BITS, "atom pair": _BITS, "MACCS": 167}
    sizes |= {"share of element": _HEAVIEST + 1, "element property": 12}
    last = [f"{kind} {bit}" for kind, size in sizes.items() for bit in range(size)]
    return [*first, *(name for name, _ in Descriptors.descList), *last]


def descriptors(smiles: Sequence[str]) -> NDArray[np.float16]:
    """Return fingerprints of six kinds, RDKit's descriptors, and the composition."""
    pharmacophores = rdFingerprintGenerator.GetMorganFeatureAtomInvGen()
    features = rdFingerprintGenerator.GetMorganGenerator(3, atomInvariantsGenerator=pharmacophores)
    paths = rdFingerprintGenerator.GetRDKitFPGenerator()
    pairs = rdFingerprintGenerator.GetAtomPairGenerator()
    table = Chem.GetPeriodicTable()
    traits = (table.GetAtomicWeight, table.GetRcovalent, table.GetNOuterElecs)
    rows = np.empty((len(smiles), len(descriptor_names())), np.float16)
    for row, one in zip(rows, smiles, strict=True):
        mol = Chem.MolFromSmiles(one)
        elements = [atom.GetAtomicNum() for atom in Chem.AddHs(mol).GetAtoms()]
        values = np.array([[trait(z) for trait in traits] for z in elements])
        blocks = [
            paper_features([one])[0],
            features.GetCountFingerprintAsNumPy(mol),
            paths.GetFingerprintAsNumPy(mol),
            pairs.GetCountFingerprintAsNumPy(mol),
            list(MACCSkeys.GenMACCSKeys(mol)),
            np.bincount(np.minimum(elements, _HEAVIEST), minlength=_HEAVIEST + 1) / len(elements),
            *(summary(values, axis=0) for summary in (np.mean, np.std, np.min, np.max)),
        ]
        row[:] = np.concatenate(blocks).clip(-6e4, 6e4)
    return rows


def smiles_matrix(smiles: str, columns: int) -> NDArray[np.int8]:
    """Return `MATRIX_ROWS` features of each symbol, padded with zeros or cut to so many."""
    settings = Chem.SmilesParserParams()
    settings.removeHs = False
    atoms, rings = iter(Chem.MolFromSmiles(smiles, settings).GetAtoms()), set[str]()
    found: list[NDArray[np.generic]] = []

    def add(row: int) -> None:
        found.append(np.arange(MATRIX_ROWS) == row)

    for token in _TOKEN.findall(smiles):
        if token in _SYMBOLS:
            add(_SYMBOLS.index(token))
        elif token[-1].isdigit():
            add(_RING + (token in rings))
            rings ^= {token}
        elif token[0] == "[":
            add(_SYMBOLS.index("["))
            found.append(_atom(atom := next(atoms)))
            for symbol in re.findall(r"[@+-]", token):
                add(_SYMBOLS.index(symbol))
            if (charge := abs(atom.GetFormalCharge())) > 1:
                add(_CHARGE + min(charge, 7) - 2)
            add(_SYMBOLS.index("]"))
        elif token[0].isalpha():
            found.append(_atom(next(atoms)))
    matrix = np.zeros((MATRIX_ROWS, columns), np.int8)
    matrix[:, : len(found)] = np.array(found[:columns]).T
    return matrix


def _atom(atom: Chem.Atom) -> NDArray[np.int8]:
    def one_of(choices: Sequence[str], value: object) -> list[bool]:
        return [*(str(value) == choice for choice in choices), str(value) not in choices]

    numbers = [atom.GetTotalNumHs(), atom.GetTotalValence() - atom.GetTotalDegree()]
    numbers += [
        atom.GetFormalCharge(),
        atom.GetTotalValence(),
        atom.IsInRing(),
        atom.GetIsAromatic(),
    ]
    kinds = one_of(_CHIRAL, atom.GetChiralTag()) + one_of(_HYBRIDS, atom.GetHybridization())
    return np.array([*[0] * _ATOM, *one_of(_ELEMENTS, atom.GetSymbol()), *numbers, *kinds], np.int8)
