import numpy as np

from jobflow_chromo.engines.execution import worker_input
from jobflow_chromo.engines.optimizer import optimize
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.schemas.calculation import Request, Result, State


def test_a_donor_that_leaves_is_not_followed_to_the_end():
    request = Request(
        task="optimize",
        symbols=["Zn", "O"],
        coordinates_angstrom=[(0, 0, 0), (0, 0, 2)],
        states=[State(charge=0, multiplicity=1)],
    )

    def drift_away(job, start, gradient):
        for step in range(100):
            gradient(start * (1 + 0.06 * step))
        return True

    result = Result()
    optimize(worker_input(XTB(), request), result, lambda: None, lambda x: (0, 0 * x), drift_away)
    assert result.failure
    assert 3 < np.ptp(result.coordinates_angstrom) < 3.2
