"""An xTB Hessian, for a costlier method's optimiser to start from."""

import numpy as np

from jobflow_chromo.engines.optimizer import Array
from jobflow_chromo.engines.worker import CalculationError
from jobflow_chromo.engines.xtb.calculation import Calculation, load_openblas
from jobflow_chromo.schemas.calculation import Attempt, WorkerInput

_STEP_BOHR = 0.01


def xtb_hessian(job: WorkerInput, coordinates_bohr: Array) -> Array | None:
    """Return forward differences of the gradient, or None if xTB can't do the molecule."""
    load_openblas()
    from tblite.exceptions import TBLiteRuntimeError

    request = job.request.model_copy(update={"solvent": None, "accuracy": "default"})
    # Warm electrons keep a degenerate shell from switching its occupation between differences.
    warm = job.model_copy(update={"request": request, "attempt": Attempt(scf="second_order")})
    shifts = _STEP_BOHR * np.eye(coordinates_bohr.size).reshape(-1, *coordinates_bohr.shape)
    try:
        solve = Calculation(warm, request.states[0]).solve
        centre = solve(coordinates_bohr)[1]
        rows = np.array([(solve(coordinates_bohr + s)[1] - centre).ravel() for s in shifts])
    except CalculationError, TBLiteRuntimeError:
        return None
    return (rows + rows.T) / (2 * _STEP_BOHR)
