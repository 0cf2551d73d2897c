"""Solvents by name or by SMILES, and what a model is told of them.

``solvents.csv`` is a model-written list of handbook values; E_T(30) is Reichardt's polarity scale
(doi:10.1021/cr00032a005).
"""

import csv
import re
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdMolDescriptors

from jobflow_chromo.chem.organic import canonical
from jobflow_chromo.schemas.errors import InputError

SOLVENT_NAMES = (
    *("dielectric function", "polarisability", "E_T(30)", "has handbook values"),
    *("log P", "polar surface", "H-bond donors", "size", "aromatic", "N", "O", "S", "halogens"),
)


def plain(name: str) -> str:
    """Reduce a name to what counts in it."""
    return re.sub(r"[\s,_-]", "", name.lower())


@cache
def listed() -> dict[str, dict[str, str]]:
    """Return the rows of the list, under each of their `plain` names."""
    lines = (files(__package__) / "solvents.csv").read_text("utf-8").splitlines()
    return {
        plain(name): row | {"smiles": canonical(row["smiles"])}
        for row in csv.DictReader(lines)
        for name in filter(None, [row["name"], *row["other_names"].split(";")])
    }


@lru_cache(maxsize=4096)
def solvent_smiles(text: str) -> str:
    """Return the canonical SMILES of a solvent's name or SMILES."""
    if not text.strip():
        raise InputError("it has no solvent")
    if row := listed().get(plain(text)):
        return row["smiles"]
    try:
        return canonical(text)
    except InputError:
        close = get_close_matches(plain(text[:80]), listed(), n=1, cutoff=0.75)
        hint = f"; did you mean {listed()[close[0]]['name']!r}?" if close else ""
        raise InputError(
            f"the solvent {text[:80]!r} is no known name and no SMILES{hint}"
        ) from None


@lru_cache(maxsize=4096)
def describe_solvent(smiles: str) -> NDArray[np.float32]:
    """Return the `SOLVENT_NAMES` of a canonical SMILES, each of about the size of 1."""
    handbook = [0.0] * 4
    if row := next((row for row in listed().values() if row["smiles"] == smiles), None):
        static, optical = float(row["dielectric"]), float(row["refractive_index"]) ** 2
        onsager = [(value - 1) / (2 * value + 1) for value in (static, optical)]
        polarity = (float(row["et30_kcal_mol"]) - 42) / 8
        handbook = [10 * onsager[0] - 4, 50 * onsager[1] - 10, polarity, 1]
    mol = Chem.MolFromSmiles(smiles)
    atoms = [atom.GetSymbol() for atom in mol.GetAtoms()]
    shares = [atoms.count(symbol) / len(atoms) for symbol in ("N", "O", "S")]
    own = [
        rdMolDescriptors.CalcCrippenDescriptors(mol)[0] / 2,
        rdMolDescriptors.CalcTPSA(mol) / len(atoms) / 8,
        sum(a.GetTotalNumHs() for a in mol.GetAtoms() if a.GetSymbol() in "NO") / len(atoms) * 2,
        np.log(len(atoms)) - 1.5,
        np.mean([atom.GetIsAromatic() for atom in mol.GetAtoms()]),
        *np.multiply(shares, 3),
        np.isin(atoms, ["F", "Cl", "Br", "I"]).mean() * 2,
    ]
    return np.array(handbook + own, np.float32).clip(-4, 4)
