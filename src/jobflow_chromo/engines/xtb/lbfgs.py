"""A minimiser for cheap gradients: L-BFGS on top of a force field's Hessian.

A step of geomeTRIC costs several xTB gradients, and plain L-BFGS needs several times the steps.
Preconditioning with a model Hessian that follows the geometry (Mones, Ortner and Csányi,
doi:10.1038/s41598-018-32105-x) avoids both.
"""

from collections import deque
from functools import partial

import numpy as np
from numpy.typing import NDArray

from jobflow_chromo.engines.optimizer import BOHR_ANGSTROM, Array, Gradient
from jobflow_chromo.engines.quasi_newton import apply_inverse_hessian
from jobflow_chromo.schemas.calculation import WorkerInput

# The largest force on an atom (Eh/bohr), and the energy (Eh) that the last steps may still gain.
_CRITERIA = {"coarse": (2.5e-3, 1e-4), "default": (4.5e-4, 1e-6), "tight": (5e-5, 1e-7)}
_MEMORY = 20
_BONDED = 1.3
_FLOOR = 2e-3


def minimize(job: WorkerInput, start_bohr: Array, gradient: Gradient) -> bool:
    """Go downhill until converged. The caller's gradient ends a run that takes too long."""
    max_force, max_gain = _CRITERIA["coarse" if job.engine_data["coarse"] else job.request.accuracy]
    radii = np.array(job.engine_data["covalent_radii_angstrom"]) / BOHR_ANGSTROM
    longest = reach = 3 * job.attempt.trust_radius_angstrom / BOHR_ANGSTROM
    history: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
    x = start_bohr
    energy, slope = gradient(x)
    while True:
        step = -apply_inverse_hessian(slope, history, partial(_solve, model_hessian(x, radii)))
        step *= min(1.0, reach / max(_longest(step), 1e-12))
        new_energy, new_slope = gradient(x + step)
        if np.vdot(step, new_slope - slope) > 0:
            history.append((step, new_slope - slope))
        if _longest(new_slope) < max_force and abs(energy - new_energy) < max_gain:
            return True
        if new_energy > energy + max_gain:
            reach = _longest(step) / 2
            if reach < 1e-4:
                return False
        else:
            x, energy, slope = x + step, new_energy, new_slope
            reach = min(longest, 2 * reach)


def _longest(vectors: Array) -> float:
    return float(np.linalg.norm(vectors, axis=1).max())


def _solve(model: Array, vector: Array) -> Array:
    return np.linalg.solve(model, vector.ravel()).reshape(vector.shape)


def model_hessian(x: Array, radii: Array) -> Array:
    """Return a positive definite Cartesian Hessian from stretches, bends and torsions.

    The force constants follow the forms of Fischer and Almlöf (doi:10.1021/j100203a036), made
    softer for long bonds such as those to a metal. All is in atomic units.
    """
    size = x.size
    hessian = _FLOOR * np.eye(size)

    def add(atoms: list[NDArray[np.intp]], derivatives: list[Array], constant: Array) -> None:
        columns = (3 * np.stack(atoms, axis=1)[:, :, None] + np.arange(3)).reshape(
            -1, 3 * len(atoms)
        )
        rows = np.hstack(derivatives) * np.sqrt(constant)[:, None]
        cells = columns[:, :, None] * size + columns[:, None, :]
        products = rows[:, :, None] * rows[:, None, :]
        hessian[:] += np.bincount(cells.ravel(), products.ravel(), size * size).reshape(size, size)

    distance = np.linalg.norm(x[None] - x[:, None], axis=2) + np.diag(np.full(len(x), 1e3))
    unit = (x[None] - x[:, None]) / distance[:, :, None]
    ideal = radii[None] + radii[:, None]
    bonded = distance < _BONDED * ideal
    order = np.exp(np.minimum(ideal - distance, 0.5))
    softness = np.minimum(1.0, 2.9 / ideal)

    i, j = np.nonzero(np.triu(distance < 7.0))
    stretch = 0.36 * order**1.944 * softness**4 + 2e-3 * np.exp(4.5 - np.maximum(distance, 4.5))
    add([i, j], [-unit[i, j], unit[i, j]], stretch[i, j])

    j, i = np.nonzero(bonded)
    bond, k = np.nonzero(bonded[j] & (np.arange(len(x)) > i[:, None]))
    i, j = i[bond], j[bond]
    u, v = unit[j, i], unit[j, k]
    linear = np.sum(u * v, axis=1) < -0.95
    # A straight angle has no plane of its own, and bends in any two at right angles.
    normal = np.cross(u, np.where(linear[:, None], [0.36, 0.48, 0.8], v))
    normal /= np.linalg.norm(normal, axis=1, keepdims=True) + 1e-12
    bend = 0.15 * (order[j, i] * order[j, k]) ** 0.44 * (softness[j, i] * softness[j, k]) ** 2
    for axis, constant in ((normal, bend), (np.cross(u, normal), bend * linear)):
        on_i = np.cross(u, axis) / distance[j, i, None]
        on_k = np.cross(axis, v) / distance[j, k, None]
        add([i, j, k], [on_i, -on_i - on_k, on_k], constant)

    j, k = np.nonzero(np.triu(bonded))
    bond, i, m = np.nonzero(bonded[j][:, :, None] & bonded[k][:, None, :])
    chain = (i != k[bond]) & (m != j[bond]) & (i != m)
    i, j, k, m = i[chain], j[bond][chain], k[bond][chain], m[chain]
    first, second = np.cross(unit[i, j], unit[j, k]), np.cross(unit[j, k], unit[k, m])
    sin2_first, sin2_second = np.sum(first**2, axis=1), np.sum(second**2, axis=1)
    on_i = -first / (distance[i, j] * sin2_first + 1e-6)[:, None]
    on_m = second / (distance[k, m] * sin2_second + 1e-6)[:, None]
    lever_i = (np.sum((x[j] - x[i]) * unit[j, k], axis=1) / distance[j, k])[:, None]
    lever_m = (np.sum((x[m] - x[k]) * unit[j, k], axis=1) / distance[j, k])[:, None]
    shear = lever_m * on_m - lever_i * on_i
    torsion = (0.0015 + 0.006 * order[j, k] ** 2.85) * softness[j, k] ** 8
    add([i, j, k, m], [on_i, shear - on_i, -shear - on_m, on_m], torsion * sin2_first * sin2_second)
    return hessian
