"""Facts about the elements, and metal ions by name."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from jobflow_chromo.schemas.errors import InputError

PERIODIC_TABLE = Chem.GetPeriodicTable()

ATOMIC_NUMBERS = {PERIODIC_TABLE.GetElementSymbol(z): z for z in range(1, 104)}

LIGAND_ELEMENTS = frozenset(["H", "B", "C", "N", "O", "F", "Si", "P", "S", "Cl", "Br", "I"])
"""The ligand filter of Duan et al., JACS Au, doi:10.1021/jacsau.2c00547."""

METALS = frozenset(ATOMIC_NUMBERS).difference(
    LIGAND_ELEMENTS, ["Ge", "As", "Se", "Sb", "Te", "At", "He", "Ne", "Ar", "Kr", "Xe", "Rn"]
)

_NUMERALS = ("0", "I", "II", "III", "IV", "V", "VI", "VII", "VIII")


def metal_atoms(symbols: Sequence[str]) -> list[int]:
    """Return the indices of the metal atoms."""
    return [index for index, symbol in enumerate(symbols) if symbol in METALS]


def covalent_radii_angstrom(symbols: Sequence[str]) -> NDArray[np.float64]:
    """Return RDKit's covalent radius of each atom."""
    return np.array([PERIODIC_TABLE.GetRcovalent(symbol) for symbol in symbols])


def parse_metal(metal: str) -> tuple[str, int]:
    """Split a name such as ``"Fe(II)"`` into the element and its oxidation state."""
    match = re.fullmatch(r"([A-Za-z]+) ?\((\w+)\)", metal.strip())
    if not match or match[1].title() not in METALS or match[2].upper() not in _NUMERALS:
        raise InputError(f"{metal!r} is not a metal and its oxidation state, such as 'Fe(II)'")
    return match[1].title(), _NUMERALS.index(match[2].upper())


def metal_name(symbol: str, oxidation_state: int) -> str:
    """Write an element and its oxidation state as a name such as ``"Fe(II)"``."""
    if not 0 <= oxidation_state < len(_NUMERALS):
        raise InputError(f"{symbol} can't have the oxidation state {oxidation_state}")
    return f"{symbol}({_NUMERALS[oxidation_state]})"
