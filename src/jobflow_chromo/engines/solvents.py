"""Dielectric constants by solvent name."""

import re
from difflib import get_close_matches

from jobflow_chromo.schemas.calculation import Solvent
from jobflow_chromo.schemas.errors import InputError

_ALIASES = {
    "h2o": "water",
    "mecn": "acetonitrile",
    "ch3cn": "acetonitrile",
    "dcm": "dichloromethane",
    "ch2cl2": "dichloromethane",
    "chcl3": "chloroform",
    "dmf": "N,N-dimethylformamide",
    "dimethylformamide": "N,N-dimethylformamide",
    "dmso": "dimethylsulfoxide",
    "thf": "tetrahydrofuran",
    "meoh": "methanol",
    "etoh": "ethanol",
    "isopropanol": "2-propanol",
    "hexane": "n-hexane",
    "dioxane": "1,4-dioxane",
    "ethylacetate": "ethylethanoate",
}


def find_solvent(name: str) -> Solvent:
    """Look a solvent up in PySCF's copy of the Minnesota Solvent Descriptor Database."""
    from pyscf.solvent.smd import solvent_db

    known = {_plain(key): key for key in solvent_db if key}
    key = known.get(_plain(_ALIASES.get(_plain(name), name)))
    if key is None:
        close = get_close_matches(_plain(name), known, n=1)
        hint = f": did you mean {known[close[0]]!r}?" if close else "."
        raise InputError(f"The solvent {name!r} is unknown{hint}")
    refractive_index, *_, static = solvent_db[key][:6]
    return Solvent(name=key, static_dielectric=static, optical_dielectric=refractive_index**2)


def _plain(name: str) -> str:
    return re.sub(r"[\s,_-]", "", name.lower())
