"""A cheap look at a shortlist, before the costly picks are made from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from monty.json import MSONable
from numpy.typing import NDArray

from jobflow_chromo.learn.descriptions import Description, descriptions
from jobflow_chromo.schemas.campaign import Record
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.protocols import Evaluator, Space
from jobflow_chromo.schemas.records import Candidate

_FARTHEST = 3


@dataclass
class Preview(MSONable):
    """Has a cheap evaluator measure each generation's best candidates first.

    The picks are then the best of all that were previewed, by a model that has those numbers as
    further features. They need not be the objective's properties, nor on their scale.

    Parameters
    ----------
    evaluator
        The cheap one.
    most
        In the whole campaign. Later generations go without.
    per_pick
        How many candidates are previewed for each that is picked.
    pack
        How many of them share one job.
    """

    evaluator: Evaluator
    most: int = 1000
    per_pick: int = 2
    pack: int = 25

    def __post_init__(self) -> None:
        if min(self.most, self.per_pick, self.pack) < 1:
            raise InputError("a preview's most, per_pick and pack must be at least 1")


class PreviewedSpace:
    """A space whose features end with the previews' numbers, in spreads from their medians.

    A number that is missing counts as the median.
    """

    def __init__(self, space: Space, previews: Sequence[Record]) -> None:
        self._space = space
        names = sorted({name for record in previews for name in record.properties})
        rows = [[record.properties.get(name) for name in names] for record in previews]
        table = np.array(rows, dtype=float)
        table = table[:, np.isfinite(table).any(axis=0)]
        low, middle, high = np.nanquantile(table, [0.16, 0.5, 0.84], axis=0).reshape(3, -1)
        table = np.nan_to_num((table - middle) / np.where(high > low, (high - low) / 2, 1))
        self._table = np.float32([*table.clip(-_FARTHEST, _FARTHEST), np.zeros(table.shape[1])])
        self._places: dict[int | None, int] = {r.pick.index: p for p, r in enumerate(previews)}
        self.unscaled = [*getattr(space, "unscaled", ()), *range(-table.shape[1], 0)]

    def __len__(self) -> int:
        return len(self._space)

    def candidate(self, index: int) -> Candidate:
        """Decode one member."""
        return self._space.candidate(index)

    def features(self, indices: NDArray[np.int64]) -> NDArray[np.float32]:
        """Describe members, shaped candidate × feature."""
        places = [self._places.get(index, -1) for index in indices.tolist()]
        return np.hstack([self._space.features(indices), self._table[places]])

    def describe_all(self, smiles: Sequence[str]) -> list[Description | InputError]:
        """Return any candidates' indices, or None, and their rows of `features`."""
        return [
            one
            if isinstance(one, InputError)
            else (one[0], np.append(one[1], self._table[self._places.get(one[0], -1)]))
            for one in descriptions(self._space, smiles)
        ]
