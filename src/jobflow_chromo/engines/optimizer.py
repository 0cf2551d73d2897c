"""Geometry optimisation for any worker that can give a gradient."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobflow_chromo.engines.worker import Save
from jobflow_chromo.schemas.calculation import Failure, Result, WorkerInput

BOHR_ANGSTROM = 0.529177210903
"""CODATA 2018. Written out because importing a table of constants would slow every worker."""

Array = NDArray[np.float64]
Gradient = Callable[[Array], tuple[float, Array]]
Minimizer = Callable[[WorkerInput, Array, Gradient], bool]
"""Takes the input, a start in bohr and the gradient; says whether it converged."""

_SOFTEST = 5e-3  # The least curvature that a guessed Hessian is trusted with.
_NOISE_HARTREE = 2e-5
_LOST_ANGSTROM = 1.0  # A donor that has moved this far away isn't followed further.
_SPRING = 0.2  # Eh/bohr², about twice a metal–ligand bond.
_CRITERIA = {
    "default": {"energy": 1e-6, "grms": 3e-4, "gmax": 4.5e-4, "drms": 1.2e-3, "dmax": 1.8e-3},
    "tight": {"energy": 1e-7, "grms": 6e-5, "gmax": 1e-4, "drms": 4e-4, "dmax": 6e-4},
}


class _LimitReachedError(Exception):
    """Leaves a minimiser's loop."""


def minimize_with_geometric(
    job: WorkerInput, start_bohr: Array, gradient: Gradient, hessian: Array | None = None
) -> bool:
    """Minimise with geomeTRIC (Wang and Song, doi:10.1063/1.4952956).

    A Cartesian `hessian` at the start takes the place of geomeTRIC's guess.
    """
    from geometric import engine, errors, internal, molecule, params
    from geometric.optimize import Optimize

    smooth = _denoised(gradient)

    class Surface(engine.Engine):
        def calc(self, coords: Array, *_: Any, **__: Any) -> dict[str, Any]:
            energy, slope = smooth(coords.reshape(-1, 3))
            return {"energy": energy, "gradient": np.ravel(slope)}

    # geomeTRIC's own `hess_data` is forgotten when it rebuilds its coordinates.
    class Coordinates(internal.DelocalizedInternalCoordinates):
        def guess_hessian(self, coords: Array) -> Array:
            if hessian is None:
                return super().guess_hessian(coords)
            inverse = np.linalg.pinv(self.wilsonB(start_bohr.flatten()))
            curvatures, modes = np.linalg.eigh(inverse.T @ hessian @ inverse)
            return modes * abs(curvatures).clip(_SOFTEST) @ modes.T

    atoms = molecule.Molecule()
    atoms.elem = job.request.symbols
    atoms.xyzs = [start_bohr * BOHR_ANGSTROM]
    atoms.build_topology()
    if job.attempt.coordinate_system == "tric":
        system = Coordinates(atoms, build=True)
    else:
        system = internal.CartesianCoordinates(atoms)
    trust = job.attempt.trust_radius_angstrom
    options = params.OptParams(
        trust=trust,
        tmax=3 * trust,
        maxiter=job.attempt.max_optimization_steps,
        subfrctor=2,  # A DFT grid exerts a small net torque, which would keep the molecule turning.
        **{f"convergence_{name}": limit for name, limit in _CRITERIA[job.request.accuracy].items()},
    )
    try:
        Optimize(start_bohr.flatten(), atoms, system, Surface(atoms), ".", options)
    except errors.GeomOptNotConvergedError, errors.GeomOptStructureError:
        return False
    return True


def _denoised(gradient: Gradient) -> Gradient:
    """Take small changes of energy from the work of the forces.

    Grids and single precision make an energy noisier than the criterion on its change.
    """
    last: tuple[Array, float, Array] | None = None
    drift = 0.0

    def denoised(coordinates: Array) -> tuple[float, Array]:
        nonlocal last, drift
        energy, slope = gradient(coordinates)
        if last:
            noise = energy - last[1] - np.vdot(slope + last[2], coordinates - last[0]) / 2
            drift += noise if abs(noise) < _NOISE_HARTREE else 0.0
        last = coordinates.copy(), energy, slope
        return energy - drift, slope

    return denoised


def _lengths(bonds: list[tuple[int, int]], positions: Array) -> Array:
    return np.array([np.linalg.norm(positions[one] - positions[other]) for one, other in bonds])


def _restrain(gradient: Gradient, bonds: list[tuple[int, int]], start_angstrom: Array) -> Gradient:
    """Add springs that keep some bonds near their starting lengths."""
    first, second = np.array(bonds, dtype=int).reshape(-1, 2).T
    rest = _lengths(bonds, start_angstrom) / BOHR_ANGSTROM

    def restrained(coordinates: Array) -> tuple[float, Array]:
        energy, slope = gradient(coordinates)
        arms = coordinates[first] - coordinates[second]
        lengths = np.linalg.norm(arms, axis=1)
        pull = _SPRING * arms * (1 - rest / lengths)[:, None]
        slope = np.array(slope)
        np.add.at(slope, first, pull)
        np.add.at(slope, second, -pull)
        return energy + _SPRING / 2 * float(np.sum((lengths - rest) ** 2)), slope

    return restrained


def optimize(
    job: WorkerInput,
    result: Result,
    save: Save,
    gradient: Gradient,
    minimize: Minimizer = minimize_with_geometric,
) -> None:
    """Relax the geometry, and record the coordinates, the steps and any failure on the result.

    Parameters
    ----------
    job, result, save
        As `serve` hands them over. The start is the result's geometry, if it has one.
    gradient
        Maps coordinates (n, 3) in bohr to the energy in hartree and its gradient (n, 3). Its last
        call is at the final geometry. What it raises is not caught.
    minimize
        The algorithm.
    """
    began, steps = time.monotonic(), 0
    attempt = job.attempt

    def step(coordinates_bohr: Array) -> tuple[float, Array]:
        nonlocal steps
        # The first call is at the start, so a run makes headway only with its second.
        if steps > attempt.max_optimization_steps:
            raise _LimitReachedError
        if steps > 1 and time.monotonic() - began > (attempt.wall_time_s or np.inf):
            message = f"The optimisation ran out of its {attempt.wall_time_s:g} s."
            result.failure = Failure(kind="out_of_time", message=message)
            raise _LimitReachedError
        answer = gradient(coordinates_bohr)
        result.coordinates_angstrom = [
            (x, y, z) for x, y, z in (coordinates_bohr * BOHR_ANGSTROM).tolist()
        ]
        result.optimization_steps += steps > 0
        steps += 1
        save()
        stretch = _lengths(job.metal_bonds, coordinates_bohr * BOHR_ANGSTROM) - start_lengths
        if (stretch > _LOST_ANGSTROM).any():
            raise _LimitReachedError
        return answer

    start = np.array(result.coordinates_angstrom or job.request.coordinates_angstrom)
    start_lengths = _lengths(job.metal_bonds, start)
    if len(start) == 1:
        step(start / BOHR_ANGSTROM)
        return
    try:
        if attempt.hold_metal_bonds:
            minimize(job, start / BOHR_ANGSTROM, _restrain(step, job.metal_bonds, start))
            start = np.array(result.coordinates_angstrom)
        converged = minimize(job, start / BOHR_ANGSTROM, step)
    except _LimitReachedError:
        converged = False
    if not converged and result.failure is None:
        message = f"The geometry had not converged after {result.optimization_steps} steps."
        result.failure = Failure(kind="optimization_not_converged", message=message)
