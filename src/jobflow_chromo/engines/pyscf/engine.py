"""The parent process's side of the PySCF engine."""

import sys
from dataclasses import dataclass
from typing import ClassVar

from jobflow_chromo.engines.base import Engine
from jobflow_chromo.schemas.calculation import Request
from jobflow_chromo.schemas.errors import InputError


@dataclass
class PySCF(Engine):
    """Density-fitted DFT and TDDFT with PySCF."""

    name: ClassVar[str] = "pyscf"

    def command(self) -> list[str]:
        """Return the command that starts the worker."""
        return [sys.executable, "-m", __package__]

    def unsupported(self, request: Request) -> str | None:
        """Say what in the request PySCF can't do, or return None if it can do it all."""
        from jobflow_chromo.engines.pyscf.basis import check_basis
        from jobflow_chromo.engines.pyscf.functionals import check_functionals

        wants_triplets = request.excitations and request.excitations.triplets
        if wants_triplets and request.states[0].multiplicity != 1:
            return "Triplet excitations need a singlet ground state."
        try:
            check_functionals(request)
            check_basis(request)
        except InputError as error:
            return str(error)
        return None

    def environment(self, threads: int) -> dict[str, str]:
        """Return the worker's environment: it threads over blocks itself, so BLAS must not."""
        return super().environment(1) | {
            "OMP_NUM_THREADS": str(threads),
            "OMP_WAIT_POLICY": "passive",
        }
