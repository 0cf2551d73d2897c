"""Spin-polarised GFN2-xTB, through tblite."""

import sys
from dataclasses import dataclass
from typing import Any, ClassVar

from jobflow_chromo.chem.elements import ATOMIC_NUMBERS, covalent_radii_angstrom
from jobflow_chromo.engines.base import Engine
from jobflow_chromo.schemas.calculation import Request
from jobflow_chromo.schemas.levels import XTB_METHOD

_HEAVIEST_ELEMENT = 86


@dataclass
class XTB(Engine):
    """GFN2-xTB (doi:10.1021/acs.jctc.8b01176), with spin polarisation for every open shell.

    Parameters
    ----------
    coarse
        Stop an optimisation once the energy is settled far below the method's own error. Enough
        for screening and for a pre-optimisation, but not for a reorganization energy.
    """

    name: ClassVar[str] = "xtb"
    method: ClassVar[str | None] = XTB_METHOD

    coarse: bool = False

    def command(self) -> list[str]:
        """Return the command that starts the worker."""
        return [sys.executable, "-m", "jobflow_chromo.engines.xtb.worker"]

    def unsupported(self, request: Request) -> str | None:
        """Say what in the request xTB can't do."""
        if request.task == "excite":
            return "xTB has no excited states"
        if request.functionals != [XTB_METHOD] or request.basis:
            return "xTB has no choice of functional or basis"
        if request.orbital_files:
            return "xTB writes no orbital files"
        if heavy := [s for s in request.symbols if ATOMIC_NUMBERS[s] > _HEAVIEST_ELEMENT]:
            return f"xTB has no parameters for {heavy[0]}"
        return None

    def engine_data(self, request: Request) -> dict[str, Any]:
        """Return the radii for the model Hessian and the convergence criteria."""
        radii = covalent_radii_angstrom(request.symbols).tolist()
        return {"coarse": self.coarse, "covalent_radii_angstrom": radii}

    def environment(self, threads: int) -> dict[str, str]:
        """Use one thread: the matrices are small, and the sums then come out the same each time."""
        return super().environment(1)
