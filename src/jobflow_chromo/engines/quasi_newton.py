"""The step that L-BFGS takes, over atoms' positions or over orbital rotations."""

from collections.abc import Callable, Sequence

import numpy as np


def apply_inverse_hessian(
    vector: np.ndarray,
    history: Sequence[tuple[np.ndarray, np.ndarray]],
    solve: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Run the two-loop recursion (Nocedal, doi:10.1090/S0025-5718-1980-0572855-7).

    Parameters
    ----------
    vector
        What to multiply, of any shape.
    history
        Each earlier step and the change of the gradient over it, oldest first.
    solve
        Multiplies by the inverse of the model Hessian that the history corrects.
    """
    weights = []
    for step, change in reversed(history):
        weights.append(np.vdot(step, vector) / np.vdot(step, change))
        vector = vector - weights[-1] * change
    vector = solve(vector)
    for (step, change), weight in zip(history, reversed(weights), strict=True):
        vector = vector + (weight - np.vdot(change, vector) / np.vdot(step, change)) * step
    return vector
