"""Which molecules count as a generator's, and what is judged of their structure."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from rdkit.Contrib.SA_Score import sascorer

from jobflow_chromo.chem.organic import FINGERPRINT_SIZE, canonical
from jobflow_chromo.schemas.errors import InputError

_ELEMENTS = {5, 6, 7, 8, 9, 14, 15, 16, 17, 34, 35, 53}


def plain_dye(smiles: str) -> str | None:
    """Return the canonical SMILES, without stereochemistry or isotopes, of one organic molecule.

    What is invalid, in several pieces, a radical, or holds a metal gives None.
    """
    with rdBase.BlockLogs():
        try:
            mol = Chem.MolFromSmiles(canonical(smiles))
        except InputError:
            return None
        if not mol or "." in smiles:
            return None
        if any(
            a.GetAtomicNum() not in _ELEMENTS or a.GetNumRadicalElectrons() for a in mol.GetAtoms()
        ):
            return None
        return Chem.MolToSmiles(mol, isomericSmiles=False)


def scaffold(smiles: str) -> str:
    """Return a molecule's Bemis–Murcko scaffold: its rings, and what joins them."""
    return MurckoScaffoldSmiles(smiles)


def traits(smiles: str) -> dict[str, float]:
    """Give the synthetic accessibility (Ertl, doi:10.1186/1758-2946-1-8), and sizes.

    The longest chain is the longest run of plain carbons in the canonical SMILES.
    """
    mol = Chem.MolFromSmiles(smiles)
    return {
        "sa_score": round(sascorer.calculateScore(mol), 2),
        "heavy_atoms": mol.GetNumHeavyAtoms(),
        "longest_chain": max(map(len, re.findall("C+(?!l)", smiles)), default=0),
    }


def morgan_bits(smiles: Sequence[str]) -> NDArray[np.bool_]:
    """Return Morgan fingerprints of radius 2."""
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=FINGERPRINT_SIZE)
    return np.array([morgan.GetFingerprintAsNumPy(Chem.MolFromSmiles(s)) for s in smiles], bool)
