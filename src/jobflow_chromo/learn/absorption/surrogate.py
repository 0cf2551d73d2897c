"""A trained absorption model as a campaign's first guess."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from monty.json import MSONable
from numpy.typing import NDArray

from jobflow_chromo.chem.solvents import solvent_smiles
from jobflow_chromo.learn.absorption.model import AbsorptionModel
from jobflow_chromo.learn.chunk_cache import ChunkCache, digest_of, rows_of
from jobflow_chromo.learn.descriptions import Description
from jobflow_chromo.learn.molecule_space import MoleculeSpace
from jobflow_chromo.schemas.campaign import INTERVAL_SPREADS
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from torch import Tensor

    from jobflow_chromo.schemas.protocols import Labels, Predictor

PROPERTY = "absorption_nm"

_ENOUGH_TO_CORRECT = 8


@dataclass
class ModelInSolvent(MSONable):
    """Names a model and a solvent.

    Parameters
    ----------
    solvent
        Its name or SMILES.
    location
        The model's file; by default the packaged model.
    digest
        Of that file; set on creation, so that a change is noticed.
    """

    solvent: str
    location: str | None = None
    digest: str = ""

    def __post_init__(self) -> None:
        self.solvent = solvent_smiles(self.solvent)
        self.location, self.digest = AbsorptionModel.pinned(self.location, self.digest)

    @property
    def model(self) -> AbsorptionModel:
        """The model."""
        return AbsorptionModel.shared(self.location, self.digest)


@dataclass
class AbsorptionSurrogate(ModelInSolvent):
    """Knows ``absorption_nm`` before any record, and then learns the records' difference from that.

    It learns other properties as a `MoleculeSurrogate` does, and needs the same descriptors.
    """

    knows: ClassVar = (PROPERTY,)

    def view(self, space: Any) -> _Foreseen:
        """Return the space with the model's mean and spread as its last two features."""
        if not isinstance(space, MoleculeSpace):
            raise InputError("an AbsorptionSurrogate needs a space of whole molecules")
        return _Foreseen(space, self)

    def fit(self, features: Tensor, labels: Labels, sample: Tensor) -> Predictor:
        """Return a function that gives mean and spread."""
        import torch

        from jobflow_chromo.learn.molecule_process import MoleculeProcesses

        own = torch.tensor([name == PROPERTY for name in labels.names], device=features.device)
        values = labels.values - own * features[:, -2:-1]
        learnt = ~own | (values.isfinite().sum(dim=0) >= _ENOUGH_TO_CORRECT)
        processes = None
        if learnt.any():
            rest = labels._replace(values=values[:, learnt], doubts=labels.doubts[:, learnt])
            processes = MoleculeProcesses(features[:, :-2], rest)

        def predict(features: Tensor) -> tuple[Tensor, Tensor]:
            mean, spread = (own * features[None, :, [place]].double() for place in (-2, -1))
            if processes:
                shift, spread[..., learnt] = processes(features[:, :-2])
                mean[..., learnt] += shift
            return mean, spread

        return predict


class _Foreseen:
    def __init__(self, space: MoleculeSpace, source: ModelInSolvent) -> None:
        self._space, self._foresee = space, _Foresight(source)
        self.unscaled = [*space.unscaled, -2, -1]

    def __len__(self) -> int:
        return len(self._space)

    def candidate(self, index: int) -> Any:
        return self._space.candidate(index)  # type: ignore[attr-defined]

    def features(self, indices: NDArray[np.int64]) -> NDArray[np.float32]:
        if self._listed is None:
            own = self._foresee([self.candidate(index).smiles for index in indices.tolist()])
        else:
            own = self._listed[indices]
        return np.hstack([self._space.features(indices), own])

    def describe_all(self, smiles: Sequence[str]) -> list[Description | InputError]:
        found = self._space.describe_all(smiles)
        usable = {p: one for p, one in enumerate(found) if not isinstance(one, InputError)}
        foreseen = rows_of(self._foresee, [smiles[p] for p in usable])
        for (place, (index, row)), own in zip(usable.items(), foreseen, strict=True):
            found[place] = index, np.append(row, own)
        return found

    @cached_property
    def _listed(self) -> ChunkCache | None:
        is_listed = len(self._space.indices) == len(self._space)
        return ChunkCache(self._foresee, list(self._space.indices)) if is_listed else None


class _Foresight:
    def __init__(self, source: ModelInSolvent) -> None:
        self._source, self.__name__ = (
            source,
            f"absorption-{digest_of([source.digest, source.solvent])}",
        )

    def __call__(self, smiles: Sequence[str]) -> NDArray[np.float32]:
        rows = self._source.model.predict(smiles, self._source.solvent)
        ends = [[row[f"absorption_{end}nm"] for end in ("", "low_", "high_")] for row in rows]
        mean, low, high = np.array(ends, np.float32).reshape(-1, 3).T
        return np.column_stack([mean, (high - low) / (2 * INTERVAL_SPREADS)])
