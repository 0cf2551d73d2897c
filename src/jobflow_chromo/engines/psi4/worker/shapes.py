"""The plain types that the worker's modules hand to each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Json = dict[str, Any]
Orbitals = list[Array]
"""Coefficients, occupied columns first: one matrix for a singlet, else α and β."""
Transition = tuple[Array, Array, Array]
"""The weights, hole orbitals and electron orbitals of an excitation, a row for each pair."""
