"""The worker's four tasks."""

from functools import partial
from pathlib import Path

import numpy as np
import pyscf
from pyscf.data import nist

from jobflow_chromo.engines.optimizer import Gradient, minimize_with_geometric, optimize
from jobflow_chromo.engines.pyscf.excitations import excite
from jobflow_chromo.engines.pyscf.functionals import functional
from jobflow_chromo.engines.pyscf.gradients import nuclear_gradient
from jobflow_chromo.engines.pyscf.ground_states import GroundStates, Solution
from jobflow_chromo.engines.pyscf.orbital_files import write_orbitals
from jobflow_chromo.engines.pyscf.resources import side_by_side, thread_count
from jobflow_chromo.engines.pyscf.smearing import smear
from jobflow_chromo.engines.pyscf.workspace import Workspace
from jobflow_chromo.engines.worker import CalculationError, Save
from jobflow_chromo.engines.xtb.hessian import xtb_hessian
from jobflow_chromo.schemas.calculation import Result, WorkerInput
from jobflow_chromo.schemas.levels import REFERENCE_FUNCTIONAL


def calculate(job: WorkerInput, result: Result, save: Save) -> None:
    """Do what `result` still lacks of the job's request."""
    pyscf.lib.num_threads(job.attempt.threads)
    pyscf.lib.param.TMPDIR = str(Path.cwd())
    result.version = f"PySCF {pyscf.__version__}"
    tasks = {"energy": _energy, "optimize": _optimize, "smear": _smear, "excite": _excite}
    tasks[job.request.task](job, result, save)


def _workspace(job: WorkerInput) -> Workspace:
    return Workspace(job, np.array(job.request.coordinates_angstrom) / nist.BOHR)


def _energy(job: WorkerInput, result: Result, save: Save) -> None:
    request = job.request
    wanted = [(name, state) for state in request.states for name in request.functionals]
    done = [(point.functional, point.state) for point in result.points]
    states = GroundStates(_workspace(job))

    def keep(solution: Solution) -> None:
        done.append((solution.point.functional, solution.point.state))
        if done[-1] == wanted[0] and solution.point.failure is None:
            formats = request.orbital_files
            result.files = write_orbitals(formats, solution.field, solution.orbitals, [])
        result.points.append(solution.point)
        result.points.sort(key=lambda point: wanted.index((point.functional, point.state)))
        save()

    # The reference comes first, so that the others start from its final orbitals.
    for name in sorted(request.functionals, key=lambda name: name != REFERENCE_FUNCTIONAL):
        left = [state for state in request.states if (name, state) not in done]
        # The first state fills the caches. A gap's ions then fill each other's serial stretches.
        if len(left) == len(request.states) == 3:
            keep(states.solve(name, left.pop(0)))
            if thread_count() > 1 and states.workspace.has_room_for_two():
                for solution in side_by_side([partial(states.solve, name, ion) for ion in left]):
                    keep(solution)
        for state in left:
            if (name, state) not in done:
                keep(states.solve(name, state))


def _optimize(job: WorkerInput, result: Result, save: Save) -> None:
    request = job.request
    name, state = request.functionals[0], request.states[0]
    latest: Solution | None = None

    def gradient(coordinates_bohr: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal latest
        previous, check = (latest.orbitals, latest.point.state_check) if latest else (None, None)
        latest = None
        workspace = Workspace(job, coordinates_bohr)
        guess = previous and previous.orthonormalized(workspace.overlap)
        latest = GroundStates(workspace).solve(name, state, guess)
        point = latest.point
        point.state_check = point.state_check or check
        result.points = [point]
        if point.failure:
            raise CalculationError(point.failure.kind, point.failure.message)
        assert point.energy_hartree is not None
        forces = nuclear_gradient(workspace, latest.field, latest.orbitals)
        if dispersion := functional(name).dispersion:
            forces += dispersion(request.symbols, coordinates_bohr)[1]
        return point.energy_hartree, forces

    def minimize(job: WorkerInput, start_bohr: np.ndarray, gradient: Gradient) -> bool:
        return minimize_with_geometric(job, start_bohr, gradient, xtb_hessian(job, start_bohr))

    optimize(job, result, save, gradient, minimize)
    if latest and result.failure is None:
        result.files = write_orbitals(request.orbital_files, latest.field, latest.orbitals, [])


def _smear(job: WorkerInput, result: Result, save: Save) -> None:
    request = job.request
    solution = smear(_workspace(job), request.functionals[0], request.states[0])
    result.points = [solution.point]
    if solution.point.failure is None:
        result.files = write_orbitals(request.orbital_files, solution.field, solution.orbitals, [])


def _excite(job: WorkerInput, result: Result, save: Save) -> None:
    request, workspace = job.request, _workspace(job)
    ground = GroundStates(workspace).solve(request.functionals[0], request.states[0])
    result.points = [ground.point]
    if ground.point.failure:
        return
    states = excite(workspace, ground.field, ground.orbitals)
    result.excitations = [state.summary for state in states]
    result.files = write_orbitals(request.orbital_files, ground.field, ground.orbitals, states)
