"""What the spaces of whole molecules share: their features, and how a molecule is found."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any, Literal

import numpy as np
from monty.json import MSONable
from numpy.typing import NDArray

from jobflow_chromo.chem import organic
from jobflow_chromo.learn.chunk_cache import ChunkCache, Compute, rows_of
from jobflow_chromo.learn.descriptions import Description
from jobflow_chromo.schemas.errors import InputError

Descriptors = Literal["orbitals", "paper"]

_FEATURES = {
    "orbitals": (organic.orbital_features, organic.FINGERPRINT_SIZE),
    "paper": (organic.paper_features, organic.PAPER_FINGERPRINT_SIZE),
}


class MoleculeSpace(MSONable):
    """A space whose members are listed. Their features are computed once, in a `ChunkCache`."""

    descriptors: Descriptors

    def __post_init__(self) -> None:
        if self.descriptors not in _FEATURES:
            raise InputError(f"descriptors is {self.descriptors!r}: choose 'orbitals' or 'paper'")

    def __getstate__(self) -> dict[str, Any]:
        """Leave the list behind when a job is copied or sent to a worker."""
        return {one.name: getattr(self, one.name) for one in fields(self)}  # type: ignore[arg-type]

    @property
    def indices(self) -> Mapping[str, int]:
        """Each member's canonical SMILES and index, in order."""
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def unscaled(self) -> Sequence[int]:
        """The columns of the fingerprint."""
        return range(_FEATURES[self.descriptors][1])

    @property
    def featurize(self) -> Compute:
        """The function that gives the features of canonical SMILES."""
        return _FEATURES[self.descriptors][0]

    def features(self, indices: NDArray[np.int64]) -> NDArray[np.float32]:
        """Describe members, shaped candidate × feature."""
        return self._features[indices]

    def describe_all(self, smiles: Sequence[str]) -> list[Description | InputError]:
        """Return any molecules' indices, or None if unlisted, and their rows of `features`."""
        read = rows_of(organic.canonical_or_reason, smiles).tolist()
        usable = [one for one in read if one[0] != "!"]
        rows = iter(rows_of(self.featurize, usable))
        return [
            InputError(one[1:]) if one[0] == "!" else (self.indices.get(one), next(rows))
            for one in read
        ]

    @cached_property
    def _features(self) -> ChunkCache:
        return ChunkCache(self.featurize, list(self.indices))
