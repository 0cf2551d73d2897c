"""An engine from outside the package: two atoms on a spring whose length grows with the charge."""

import sys
from dataclasses import dataclass

import numpy as np

from jobflow_chromo.engines.base import Engine
from jobflow_chromo.engines.optimizer import BOHR_ANGSTROM, optimize
from jobflow_chromo.engines.worker import serve
from jobflow_chromo.schemas.calculation import Point


@dataclass
class Spring(Engine):
    """E = ½k(r − r₀)², in atomic units, with k = stiffness/(1 + q²) and r₀ = 3 + 0.2q.

    The neutral has a second, higher minimum at 5 bohr.
    """

    name = method = "spring"

    stiffness: float = 0.4

    def command(self):
        return [sys.executable, __file__]

    def unsupported(self, request):
        if request.task not in ("energy", "optimize"):
            return "A spring has no electrons"
        return "A spring holds only nitrogen" if set(request.symbols) - {"N"} else None

    def engine_data(self, request):
        return {"stiffness": self.stiffness}


def calculate(job, result, save):
    (state,) = job.request.states
    stiffness = job.engine_data["stiffness"] / (1 + state.charge**2)

    def gradient(coordinates):
        arm = coordinates[0] - coordinates[1]
        strain = np.linalg.norm(arm) - 3 - 0.2 * state.charge
        second_well = state.charge == 0 and strain > 1.5
        strain -= 2 * second_well
        energy = stiffness * strain**2 / 2 + 0.1 * second_well
        result.points = [Point(functional="spring", state=state, energy_hartree=energy)]
        return energy, np.outer([1, -1], stiffness * strain * arm / np.linalg.norm(arm))

    if job.request.task == "optimize":
        optimize(job, result, save, gradient)
    else:
        gradient(np.array(job.request.coordinates_angstrom) / BOHR_ANGSTROM)


if __name__ == "__main__":
    serve(calculate)
