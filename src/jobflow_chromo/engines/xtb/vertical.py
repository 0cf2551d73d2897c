"""Four xTB single points that foretell a molecule's ions, without relaxing them.

An ion that is made at the neutral's geometry feels the extra force g, and gains ½ g·H⁻¹g by
relaxing. The model Hessian stands in for H.
"""

import time
from concurrent.futures import BrokenExecutor
from functools import cache

import numpy as np
from loky import ProcessPoolExecutor

from jobflow_chromo.engines.optimizer import BOHR_ANGSTROM
from jobflow_chromo.engines.worker import CalculationError
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.engines.xtb.calculation import HARTREE_EV, Calculation, load_openblas
from jobflow_chromo.engines.xtb.lbfgs import model_hessian
from jobflow_chromo.schemas.calculation import WorkerInput

_STIFFENING = 4e-3
"""In Eh/bohr². Without it the softest modes, which the model knows least, would rule."""
_LONGEST_STEP_BOHR = 0.3
_IDLE_S = 20


def vertical_numbers(job: WorkerInput) -> tuple[dict[str, float | None] | str, float]:
    """Return the numbers for a request's neutral, cation and anion, or why not; and the CPU time.

    A worker's start would take longer than this, so one subprocess stays for the next molecules.
    """
    try:
        return _helper().submit(_timed, job).result()
    except BaseException as error:
        _helper().shutdown(kill_workers=True)
        _helper.cache_clear()
        if isinstance(error, BrokenExecutor):
            return "xTB crashed.", 0.0
        raise


@cache
def _helper() -> ProcessPoolExecutor:
    environment = XTB().environment(1)
    return ProcessPoolExecutor(1, timeout=_IDLE_S, initializer=load_openblas, env=environment)


def _timed(job: WorkerInput) -> tuple[dict[str, float | None] | str, float]:
    start = time.process_time()
    try:
        return _numbers(job), time.process_time() - start
    except CalculationError as error:
        return error.failure.message, time.process_time() - start


def _numbers(job: WorkerInput) -> dict[str, float | None]:
    x = np.array(job.request.coordinates_angstrom) / BOHR_ANGSTROM
    radii = np.array(job.engine_data["covalent_radii_angstrom"]) / BOHR_ANGSTROM
    compliance = np.linalg.inv(model_hessian(x, radii) + _STIFFENING * np.eye(x.size))
    neutral, *ions = (Calculation(job, state, polarized=False) for state in job.request.states)
    # One Newton step takes out most of the force field's error in the bond lengths.
    step = (compliance @ neutral.solve(x)[1].ravel()).reshape(x.shape)
    x -= step * min(1, _LONGEST_STEP_BOHR / max(abs(step).max(), 1e-12))
    energy, slope = neutral.solve(x)
    numbers: dict[str, float | None] = {}
    if neutral.state.multiplicity == 1:
        numbers |= neutral.point().model_dump(include={"homo_ev", "lumo_ev"})
    for name, ion in zip(("cation", "anion"), ions, strict=True):
        ion_energy, ion_slope = ion.solve(x)
        force = (ion_slope - slope).ravel()
        numbers[f"{name}_ev"] = (ion_energy - energy) * HARTREE_EV
        strain_ev = float(force @ compliance @ force) * HARTREE_EV
        numbers[f"{name}_log_reorganization"] = float(np.log(strain_ev + 1e-3))
    return numbers
