"""Fit a surrogate to a campaign's records, and score candidates with BoTorch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from botorch.models.model import Model
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from torch import Tensor

from jobflow_chromo.learn.target_window import TargetWindow
from jobflow_chromo.schemas.protocols import Objective, Predictor, Surrogate


class _Moments(NamedTuple):
    mean: Tensor
    variance: Tensor


class _Predicted(Model):
    """A BoTorch model whose input is a prediction already made: means, then spreads.

    Several acquisition functions can so share one pass of the surrogate.
    """

    _is_ensemble = True

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self._outputs = outputs

    @property
    def num_outputs(self) -> int:
        return self._outputs

    def posterior(self, X: Tensor, *_: Any, **__: Any) -> Any:
        mean, spread = X.unflatten(-1, (2, -1, 1, self._outputs)).squeeze(1).unbind(1)
        return _Moments(mean, spread.square())

    @staticmethod
    def pack(mean: Tensor, spread: Tensor) -> Tensor:
        """Turn two member × candidate × property tensors into BoTorch's candidate × 1 × input."""
        return torch.stack([mean, spread]).permute(2, 0, 1, 3).flatten(1)[:, None]


class Scorer:
    """The log of an objective's acquisition function times the chance that each condition holds.

    Parameters
    ----------
    surrogate, objective
        The campaign's.
    features
        Standardised, record × feature.
    labels
        Record × property of the objective's zone, NaN where missing. A property without two
        different values is predicted alike for every candidate.
    conditions
        Record × condition: +1 where it held, −1 where not, NaN where unknown.
    """

    def __init__(
        self,
        surrogate: Surrogate,
        objective: Objective,
        features: NDArray[np.float32],
        labels: NDArray[np.float64],
        conditions: NDArray[np.float64],
    ) -> None:
        # A condition that has only ever come out one way can't rank candidates.
        conditions = conditions[:, varied(conditions)]
        self._width, self.learnt = labels.shape[1], varied(labels)
        zone = objective.zone.values()
        self._edges = torch.tensor([high if low is None else low for low, high in zone])
        self._wanted = objective.acquisition(_Predicted(self._width))
        above_zero = {str(column): (0.0, None) for column in range(conditions.shape[1])}
        self._allowed = (
            TargetWindow(**above_zero).acquisition(_Predicted(len(above_zero)))
            if above_zero
            else None
        )
        # One thread is faster on these small matrices, and makes the fit repeatable.
        with threadpool_limits(1):
            known = np.hstack([labels[:, self.learnt], conditions])
            self._model: Predictor = surrogate.fit(
                torch.from_numpy(features), torch.from_numpy(known)
            )

    def _predict(self, features: Tensor) -> tuple[Tensor, Tensor]:
        mean, spread = self._model(features)
        for column in np.flatnonzero(~self.learnt):
            one = torch.ones_like(mean[..., :1])
            mean = torch.cat(
                [mean[..., :column], self._edges[column] * one, mean[..., column:]], -1
            )
            spread = torch.cat([spread[..., :column], one, spread[..., column:]], -1)
        return mean, spread

    @torch.no_grad()
    def __call__(self, features: NDArray[np.float32]) -> NDArray[np.float64]:
        """Score each candidate."""
        moments = self._predict(torch.from_numpy(features))
        score = self._wanted(_Predicted.pack(*(m[..., : self._width] for m in moments)))
        if self._allowed is not None:
            score += self._allowed(_Predicted.pack(*(m[..., self._width :] for m in moments)))
        return score.numpy()

    @torch.no_grad()
    def expect(self, features: NDArray[np.float32]) -> Sequence[Sequence[tuple[float, float]]]:
        """Give each candidate's mean and spread of each property, with the members pooled."""
        mean, spread = (m[..., : self._width] for m in self._predict(torch.from_numpy(features)))
        pooled = (spread.square().mean(0) + mean.var(0, correction=0)).sqrt()
        return torch.stack([mean.mean(0), pooled], dim=-1).tolist()


def varied(labels: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Say which columns hold at least two different known values."""
    return np.array([len(np.unique(c[~np.isnan(c)])) > 1 for c in labels.T], dtype=bool)
