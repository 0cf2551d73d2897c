"""Levels of theory: the consensus functionals and the rules behind a basis set's name."""

import re
from collections.abc import Mapping

REFERENCE_FUNCTIONAL = "b3lyp"
"""The functional that finds each electronic state; every other one starts from its orbitals."""

XTB_METHOD = "gfn2-xtb"
"""What stands in place of a functional at the xTB level."""

DEFAULT_BASIS = "lacvp*"

RUNGS = {
    "gga": ("bp86", "blyp", "pbe"),
    "meta-gga": ("tpss", "scan", "m06-l", "mn15-l"),
    "hybrid": ("b3lyp", "b3p86", "b3pw91", "pbe0"),
    "meta-hybrid": ("tpssh", "scan0", "m06", "m06-2x", "mn15"),
    "range-separated": ("wb97x", "lrc-wpbeh"),
    "double-hybrid": ("b2gpplyp", "pbe0-dh", "dsd-blyp-d3bj", "dsd-pbeb95-d3bj", "dsd-pbep86-d3bj"),
}
"""The functionals of Duan et al., JACS Au, doi:10.1021/jacsau.2c00547, by rung."""

CONSENSUS_23 = tuple(name for rung in RUNGS.values() for name in rung)

MIDI = "midi!"
"""Easton et al., doi:10.1007/BF01127507. Elements that it lacks, such as B and Se, get def2-SVP."""

_IN_MIDI = {1, 3, 6, 7, 8, 9, 14, 15, 16, 17, 35, 53}
_LAST_ALL_ELECTRON_IN_LACVP = 18


def basis_by_element(basis: str, atomic_numbers: Mapping[str, int]) -> dict[str, str]:
    """Name the basis set of each element. A set's core potential, if it has one, goes with it."""
    if basis.lower() == MIDI:
        return {
            symbol: MIDI if number in _IN_MIDI else "def2-svp"
            for symbol, number in atomic_numbers.items()
        }
    if basis.lower() != DEFAULT_BASIS:
        return dict.fromkeys(atomic_numbers, basis.lower())
    return {
        symbol: "6-31g*" if number <= _LAST_ALL_ELECTRON_IN_LACVP else "lanl2dz"
        for symbol, number in atomic_numbers.items()
    }


def is_cartesian(basis: str) -> bool:
    """Say whether a set has Cartesian d functions: LACVP* and the 3-21G and 6-31G families."""
    return bool(re.match(r"lacvp|3-21|6-31(?!1)", basis.lower()))
