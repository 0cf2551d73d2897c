"""The xTB worker."""

import numpy as np

from jobflow_chromo.engines.optimizer import BOHR_ANGSTROM, optimize
from jobflow_chromo.engines.worker import CalculationError, Save, serve
from jobflow_chromo.engines.xtb.calculation import Calculation, load_openblas
from jobflow_chromo.engines.xtb.lbfgs import minimize
from jobflow_chromo.schemas.calculation import Point, Result, WorkerInput
from jobflow_chromo.schemas.levels import XTB_METHOD


def calculate(job: WorkerInput, result: Result, save: Save) -> None:
    """Answer a request for energies, an optimisation or smeared occupations."""
    from tblite.library import get_version

    result.version = "tblite " + ".".join(map(str, get_version()))
    if job.request.task == "optimize":
        result.points = []
        calculation = Calculation(job, job.request.states[0])
        optimize(job, result, save, calculation.solve, minimize)
        result.points = [calculation.point()]
        return
    done = [point.state for point in result.points]
    for state in (state for state in job.request.states if state not in done):
        calculation = Calculation(job, state)
        try:
            calculation.solve(np.array(job.request.coordinates_angstrom) / BOHR_ANGSTROM)
            result.points.append(calculation.point())
        except CalculationError as error:
            result.points.append(Point(functional=XTB_METHOD, state=state, failure=error.failure))
        save()


if __name__ == "__main__":
    load_openblas()
    serve(calculate)
