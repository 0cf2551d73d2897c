"""tblite's calculator for one state of a request's molecule."""

import ctypes
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from jobflow_chromo.engines.optimizer import BOHR_ANGSTROM, Array
from jobflow_chromo.engines.worker import CalculationError
from jobflow_chromo.schemas.calculation import Point, State, WorkerInput
from jobflow_chromo.schemas.levels import XTB_METHOD

HARTREE_EV = 27.211386245988
_HARTREE_PER_KELVIN = 3.166811563e-6
_SMEARING_KELVIN = 5000.0  # For a method without exact exchange.

# For each of an attempt's solvers: the mixer's damping, and the electronic temperature in kelvin.
_SOLVERS = {"standard": (0.4, 300.0), "damped": (0.1, 300.0), "second_order": (0.1, 1500.0)}


class Calculation:
    """One state of the molecule. Each geometry starts from the last one's wavefunction."""

    def __init__(self, job: WorkerInput, state: State, polarized: bool = True) -> None:
        from tblite import interface

        request = job.request
        self.state = state
        self.smear = request.task == "smear"
        self.wavefunction = interface.Result()
        self.calculator = interface.Calculator(
            "GFN2-xTB",
            interface.symbols_to_numbers(request.symbols),
            np.array(request.coordinates_angstrom) / BOHR_ANGSTROM,
            charge=state.charge,
            uhf=state.multiplicity - 1,
        )
        if polarized and state.multiplicity > 1:  # A singlet has no spin density to polarise.
            self.calculator.add("spin-polarization", 1.0)
        if request.solvent:
            self.calculator.add("ddX-solvation", request.solvent.static_dielectric, "pcm")
        damping, kelvin = _SOLVERS[job.attempt.scf]
        coarse = job.engine_data.get("coarse")
        options = {
            "verbosity": 0,
            "accuracy": 30.0 if coarse else {"default": 1.0, "tight": 0.05}[request.accuracy],
            "max-iter": job.attempt.max_scf_cycles,
            "mixer-damping": damping,
            "temperature": (_SMEARING_KELVIN if self.smear else kelvin) * _HARTREE_PER_KELVIN,
        }
        for name, value in options.items():
            self.calculator.set(name, value)

    def solve(self, coordinates_bohr: Array) -> tuple[float, Array]:
        """Return the energy and its gradient."""
        from tblite.exceptions import TBLiteRuntimeError

        self.calculator.update(coordinates_bohr)
        try:
            self.calculator.singlepoint(self.wavefunction)
        except TBLiteRuntimeError as error:
            if "not converged" not in str(error):
                raise
            raise CalculationError("scf_not_converged", f"{error}.") from None
        return float(self.wavefunction["energy"]), self.wavefunction["gradient"]

    def point(self) -> Point:
        """Describe the last solution."""
        unpaired = self.state.multiplicity - 1
        levels = np.atleast_2d(self.wavefunction["orbital-energies"]) * HARTREE_EV
        occupations = np.atleast_2d(self.wavefunction["orbital-occupations"])
        s_squared = 0.0
        if unpaired:
            alpha, beta = self.wavefunction["orbital-coefficients"]
            overlap = np.linalg.solve(alpha, beta)
            paired = occupations[0] @ overlap**2 @ occupations[1]
            s_squared = unpaired / 2 * (unpaired / 2 + 1) + occupations[1].sum() - paired
        else:
            levels, occupations = levels[[0, 0]], np.tile(occupations.sum(axis=0) / 2, (2, 1))
        filled = np.arange(levels.shape[1]) < occupations.sum(axis=1).round()[:, None]
        return Point(
            functional=XTB_METHOD,
            state=self.state,
            energy_hartree=self.wavefunction["energy"],
            homo_ev=max(levels[filled], default=None),
            lumo_ev=min(levels[~filled], default=None),
            s_squared=s_squared,
            occupations=occupations.ravel().tolist() if self.smear else None,
        )


def load_openblas() -> None:
    """Make tblite use the OpenBLAS in PySCF's wheel: its own wheel has the slow reference BLAS."""
    pyscf = find_spec("pyscf")
    assert pyscf
    for library in Path(str(pyscf.origin)).parent.glob("lib/libnp_helper.*"):
        ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
