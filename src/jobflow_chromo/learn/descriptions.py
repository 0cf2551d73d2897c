"""The features of candidates that are given as SMILES."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobflow_chromo.schemas.errors import InputError

type Description = tuple[int | None, NDArray[np.float32]]
"""A candidate's index, or None if it is no member, and its row of features."""


def descriptions(space: Any, smiles: Sequence[str]) -> list[Description | InputError]:
    """Describe each, all at once if the space can; or give the reason why it is no candidate."""
    if hasattr(space, "describe_all"):
        return space.describe_all(smiles)
    found: list[Description | InputError] = []
    for one in smiles:
        try:
            found.append(space.describe(one))
        except InputError as error:
            found.append(error)
    return found
