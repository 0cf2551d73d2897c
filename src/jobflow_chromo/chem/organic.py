"""Any molecule's canonical SMILES and features, a chunk of molecules at a time."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator
from rdkit.SimDivFilters import rdSimDivPickers

from jobflow_chromo.chem import huckel
from jobflow_chromo.chem.smiles import MAX_SMILES_LENGTH, parse_as_written, sanitized
from jobflow_chromo.schemas.errors import InputError

MAX_HEAVY_ATOMS = 250

FINGERPRINT_SIZE = 1024
"""How many of `orbital_features` come first, and are a fingerprint."""

ORBITAL_FEATURES_SIZE = FINGERPRINT_SIZE + huckel.SIZE

PAPER_FINGERPRINT_SIZE = 2 * 2048


def canonical(smiles: str) -> str:
    """Return the canonical SMILES of a whole molecule; raise `InputError` if it isn't one."""
    plain = smiles.isascii() and len(smiles.split()) == 1 and len(smiles) <= MAX_SMILES_LENGTH
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(smiles) if plain else None
    mol = mol or sanitized(parse_as_written(smiles))  # Slower, and says what is wrong.
    if mol.GetNumHeavyAtoms() > MAX_HEAVY_ATOMS:
        raise InputError(f"more than the limit of {MAX_HEAVY_ATOMS} heavy atoms")
    if "*" in smiles:
        raise InputError("it has an attachment point, and so is no whole molecule")
    if ":" in smiles:
        for atom in mol.GetAtoms():
            atom.SetAtomMapNum(0)
    return Chem.MolToSmiles(mol)


def canonical_or_reason(smiles: Sequence[str]) -> NDArray[np.str_]:
    """Give each its `canonical` SMILES or, after a ``!``, the reason why it has none."""
    found = []
    for one in smiles:
        try:
            found.append(canonical(one))
        except InputError as error:
            found.append(f"!{error}")
    return np.array(found)


def orbital_features(smiles: Sequence[str]) -> NDArray[np.float32]:
    """Return the square roots of Morgan counts of radius 2, and then the Hückel descriptors."""
    molecules = [Chem.MolFromSmiles(one) for one in smiles]
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=FINGERPRINT_SIZE)
    counts = np.array([morgan.GetCountFingerprintAsNumPy(mol) for mol in molecules], np.float32)
    return np.hstack(
        [np.sqrt(counts.reshape(-1, FINGERPRINT_SIZE)), huckel.huckel_descriptors(molecules)]
    )


def paper_features(smiles: Sequence[str]) -> NDArray[np.float32]:
    """Return Morgan bits of radius 2, topological torsion bits, and all of RDKit's descriptors.

    The descriptors go through arsinh, since some overflow; a forest sees only their order.
    """
    from rdkit.Chem import Descriptors

    generators = (
        rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048),
        rdFingerprintGenerator.GetTopologicalTorsionGenerator(fpSize=2048),
    )
    rows = np.zeros((len(smiles), PAPER_FINGERPRINT_SIZE + len(Descriptors.descList)), np.float32)
    with rdBase.BlockLogs():
        for row, mol in zip(rows, map(Chem.MolFromSmiles, smiles), strict=True):
            values = np.array(list(Descriptors.CalcMolDescriptors(mol, 0).values()), dtype=float)
            bits = [generator.GetFingerprintAsNumPy(mol) for generator in generators]
            row[:] = np.concatenate([*bits, np.arcsinh(np.nan_to_num(values))])
    return rows


def most_diverse(smiles: Sequence[str], count: int, first: int = 0, seed: int = 0) -> list[int]:
    """Return the places of `count` molecules, each the least like those before it (MaxMin).

    The `first` few of the list count as chosen already, and aren't returned.
    """
    if first + count >= len(smiles):
        return list(range(first, len(smiles)))
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=FINGERPRINT_SIZE)
    prints = [morgan.GetFingerprint(Chem.MolFromSmiles(one)) for one in smiles]
    picker = rdSimDivPickers.MaxMinPicker()
    chosen = picker.LazyBitVectorPick(
        prints, len(prints), first + count, range(first), seed % 2**31
    )
    return list(chosen)[first:]
