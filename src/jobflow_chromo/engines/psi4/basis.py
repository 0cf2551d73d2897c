"""Orbital and fitting sets as text in Psi4's format."""

import re
from functools import cache
from pathlib import Path

import basis_set_exchange as bse
from basis_set_exchange.lut import element_Z_from_sym
from basis_set_exchange.manip import autoaux_basis

_KRYPTON, _RADON = 36, 86


def _shells(text: str, symbol: str) -> str | None:
    """Cut an element's shells, without its core potential, out of a set's text."""
    found = re.search(rf"^{symbol} +0\s*\n\s*[A-Z]+ +\d.*?^\*{{4}}", text, re.I | re.M | re.S)
    return found[0] if found else None


@cache
def orbital_set(name: str, symbol: str, library: Path) -> str | None:
    """Return a text with an element's shells and core potential, or None if the set lacks it.

    The Basis Set Exchange is asked first, then Psi4's own `library` folder.
    """
    try:
        text = bse.get_basis(name, [symbol], fmt="psi4", header=False)
    except KeyError:
        path = library / f"{name.translate(str.maketrans('+*(),/', 'ps____'))}.gbs"
        text = path.read_text(encoding="utf-8") if path.is_file() else ""
    return text if _shells(text, symbol) else None


@cache
def fitting_set(orbitals: str, symbol: str) -> str:
    """Return def2-universal-jkfit, or a set generated from the `orbitals` where that won't do.

    The universal set ends at radon, and past krypton it fits the valence electrons only.
    """
    number = element_Z_from_sym(symbol)
    has_potential = re.search(rf"^{symbol}-ECP", orbitals, re.I | re.M)
    if number <= _KRYPTON or (has_potential and number <= _RADON):
        return bse.get_basis("def2-universal-jkfit", [symbol], fmt="psi4", header=False)
    shells = bse.read_formatted_basis_str(_shells(orbitals, symbol), "gaussian94")
    labels = {"name": symbol, "version": "1", "revision_description": ""}
    return bse.write_formatted_basis_str(autoaux_basis(shells | labels), "psi4")
