"""Functionals by name."""

from typing import Any

import psi4
from psi4.driver.procrouting import dft, proc

SPELLINGS = {name.replace("-", ""): name for name in dft.functionals}


def build_functional(name: str, restricted: bool) -> tuple[Any, Any]:
    """Return a functional and its dispersion correction, wherever its name has its hyphens."""
    name = name if name in dft.functionals else SPELLINGS[name.replace("-", "")]
    return proc.build_functional_and_disp(name, restricted)


def functional_traits(name: str) -> list[str]:
    """List what limits the use of a functional."""
    if name.replace("-", "") not in SPELLINGS:
        return ["unknown"]
    try:
        functional, dispersion = build_functional(name, True)
        if dispersion and dispersion.engine != "nl":
            dispersion.compute_energy(psi4.geometry("H 0 0 0\nH 0 0 1"))
    except Exception:
        return ["incomplete"]
    traits = {
        "meta": functional.is_meta(),
        "pt2": functional.is_c_hybrid(),
        "vv10": functional.needs_vv10(),
        "d2": dispersion and dispersion.engine == "libdisp",
    }
    return [trait for trait, present in traits.items() if present]
