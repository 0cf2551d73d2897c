"""Finds Psi4, says what it can't do, and gives its worker what Psi4's Python lacks."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from jobflow_chromo.engines.base import Engine
from jobflow_chromo.engines.settings import Settings
from jobflow_chromo.schemas.calculation import Request
from jobflow_chromo.schemas.errors import NotInstalled
from jobflow_chromo.schemas.levels import RUNGS, basis_by_element

INSTALL_COMMAND = (
    "micromamba create -p ./.conda -c conda-forge python=3.12 psi4 dftd3-python geometric"
)

_WORKER = (
    "-I",
    "-c",
    f"import runpy, sys; sys.path.append({str(Path(__file__).parent)!r}); "
    "runpy.run_module('worker', run_name='__main__')",
)
_LAST_ELEMENT_IN_D2 = 54
_RUNG_TRAITS = {"meta-gga": "meta", "meta-hybrid": "meta", "double-hybrid": "pt2"}
# The usual functionals are described here, so that checking a request needn't start Psi4.
_KNOWN_TRAITS = {
    name: {_RUNG_TRAITS[rung]} if rung in _RUNG_TRAITS else set()
    for rung, names in RUNGS.items()
    for name in names
} | {"wb97x-d": {"d2"}, "dsd-pbeb95-d3bj": {"meta", "pt2"}}
_LACKS = {
    "optimize": {"pt2": "double hybrids", "vv10": "VV10 functionals"},
    "excite": {"pt2": "double hybrids", "meta": "meta-GGAs", "vv10": "VV10 functionals"},
}


def find_python() -> Path:
    """Return the Python that has Psi4.

    That is the setting ``psi4_python``, else the Python in the prefix of the ``psi4`` program,
    which is looked for on PATH and then beside the running interpreter.
    """
    if python := Settings().psi4_python:
        if not shutil.which(python):
            raise NotInstalled(
                f"CHROMO_PSI4_PYTHON is {python}, which is not a program; "
                f"install Psi4 with `{INSTALL_COMMAND}` and set it to .conda/bin/python."
            )
        return Path(str(shutil.which(python))).absolute()
    program = shutil.which("psi4") or shutil.which("psi4", path=Path(sys.executable).parent)
    if program and (beside := Path(program).resolve().with_name("python")).exists():
        return beside
    raise NotInstalled(
        f"Psi4 was not found; install it with `{INSTALL_COMMAND}` "
        "and set CHROMO_PSI4_PYTHON to .conda/bin/python."
    )


@dataclass
class Psi4(Engine):
    """Density-fitted DFT and TDDFT with Psi4, which may live in another Python."""

    name: ClassVar[str] = "psi4"

    def command(self) -> list[str]:
        """Return the command that starts the worker, isolated from this Python's packages."""
        return [str(find_python()), *_WORKER]

    def environment(self, threads: int) -> dict[str, str]:
        """Return the thread counts, a PATH with the prefix's programs, and the scratch folder."""
        path = os.pathsep.join([str(find_python().parent), os.environ.get("PATH", os.defpath)])
        return super().environment(threads) | {"PATH": path, "PSI_SCRATCH": ".", "TMPDIR": "."}

    def unsupported(self, request: Request) -> str | None:
        """Say what in the request Psi4 can't do, or return None if it can do it all."""
        if request.task == "smear":
            return "Psi4 has no Fermi smearing, which r_ND needs"
        if request.task == "optimize" and request.solvent:
            return "Psi4 has no gradients in a solvent"
        triplets = request.excitations and request.excitations.triplets
        if triplets and request.states[0].multiplicity > 1:
            return "Psi4 finds triplet excitations only from a singlet"
        if request.basis is None:
            return "Psi4 needs a basis set"
        for name in request.functionals:
            if reason := self._unsupported_functional(name, request):
                return reason
        if missing := [symbol for symbol, text in _orbital_sets(request).items() if text is None]:
            return f"Psi4 finds no basis set '{request.basis}' for {', '.join(missing)}"
        return None

    def engine_data(self, request: Request) -> dict[str, Any]:
        """Return each element's orbital and fitting sets, and in a solvent the cavity."""
        from jobflow_chromo.engines.psi4.basis import fitting_set

        orbitals = {symbol: text for symbol, text in _orbital_sets(request).items() if text}
        data: dict[str, Any] = {
            "orbital": orbitals,
            "fitting": {symbol: fitting_set(text, symbol) for symbol, text in orbitals.items()},
        }
        if request.solvent:
            data["surface"] = _cavity_surface(request)
        return data

    def _unsupported_functional(self, name: str, request: Request) -> str | None:
        traits = _KNOWN_TRAITS[name] if name in _KNOWN_TRAITS else _ask(find_python(), name)
        if "unknown" in traits:
            return f"Psi4 doesn't know the functional '{name}'"
        if "incomplete" in traits:
            return f"Psi4 lacks the program for the dispersion or basis correction of '{name}'"
        for trait, kind in _LACKS.get(request.task, {}).items():
            if trait in traits:
                what = "gradients" if request.task == "optimize" else "TDDFT"
                return f"Psi4 has no {what} for {kind} such as '{name}'"
        heavy = [s for s, z in _atomic_numbers(request).items() if z > _LAST_ELEMENT_IN_D2]
        if "d2" in traits and heavy and request.task != "excite":
            return f"Psi4's dispersion term for '{name}' has no parameters for {heavy[0]}"
        return None


@cache
def _ask(python: Path, functional: str) -> set[str]:
    """Start Psi4 to learn a functional's traits."""
    with tempfile.TemporaryDirectory() as folder:
        answer = subprocess.run(
            [python, *_WORKER, functional],
            cwd=folder,
            env=os.environ | Psi4().environment(1),
            capture_output=True,
            text=True,
        )
    if answer.returncode:
        cause = answer.stderr.strip().rpartition("\n")[2]
        raise NotInstalled(
            f"{python} can't run Psi4 ({cause}); install it with `{INSTALL_COMMAND}`."
        )
    return set(json.loads(answer.stdout.splitlines()[-1]))


def _cavity_surface(request: Request) -> dict[str, Any]:
    """Discretise PySCF's cavity, so that both engines describe the same solution."""
    from pyscf import gto
    from pyscf.solvent import pcm

    atoms = list(zip(request.symbols, request.coordinates_angstrom, strict=True))
    mol = gto.M(atom=atoms, basis={"default": [[0, (1.0, 1.0)]]}, spin=None, verbose=0)
    surface = pcm.gen_surface(mol, ng=194, rad=1.2 * pcm.modified_Bondi)
    parts = "grid_coords", "norm_vec", "charge_exp", "switch_fun", "area", "R_vdw"
    return {name: surface[name].tolist() for name in parts}


def _atomic_numbers(request: Request) -> dict[str, int]:
    from basis_set_exchange.lut import element_Z_from_sym

    return {symbol: element_Z_from_sym(symbol) for symbol in request.symbols}


def _orbital_sets(request: Request) -> dict[str, str | None]:
    from jobflow_chromo.engines.psi4.basis import orbital_set

    library = find_python().resolve().parents[1] / "share" / "psi4" / "basis"
    names = basis_by_element(request.basis or "", _atomic_numbers(request))
    return {symbol: orbital_set(name, symbol, library) for symbol, name in names.items()}
