"""Dielectric constants by solvent name."""

from difflib import get_close_matches

from jobflow_chromo.chem.solvents import listed, plain
from jobflow_chromo.schemas.calculation import Solvent
from jobflow_chromo.schemas.errors import InputError


def find_solvent(name: str) -> Solvent:
    """Look a solvent up in PySCF's copy of the Minnesota Solvent Descriptor Database."""
    from pyscf.solvent.smd import solvent_db

    known = {plain(key): key for key in solvent_db if key}
    key = known.get(plain(name)) or known.get(
        plain(listed().get(plain(name), {"name": name})["name"])
    )
    if key is None:
        close = get_close_matches(plain(name), known, n=1)
        hint = f": did you mean {known[close[0]]!r}?" if close else "."
        raise InputError(f"The solvent {name!r} is unknown{hint}")
    refractive_index, *_, static = solvent_db[key][:6]
    return Solvent(name=key, static_dielectric=static, optical_dielectric=refractive_index**2)
