"""The BoTorch model that a fitted surrogate is."""

from typing import Any

import torch
from botorch.models.model import Model
from botorch.posteriors import Posterior
from torch import Size, Tensor


class _Normals(Posterior):
    """Independent normal distributions, candidate × member × 1 × property."""

    def __init__(self, mean: Tensor, spread: Tensor) -> None:
        self.mean, self.variance, self._spread = mean, spread.square(), spread

    @property
    def device(self) -> torch.device:
        return self.mean.device

    @property
    def dtype(self) -> torch.dtype:
        return self.mean.dtype

    @property
    def base_sample_shape(self) -> Size:
        return self.mean.shape

    @property
    def batch_range(self) -> tuple[int, int]:
        return 0, -2

    def rsample_from_base_samples(self, sample_shape: Size, base_samples: Tensor) -> Tensor:
        return self.mean + self._spread * base_samples

    def rsample(self, sample_shape: Size | None = None) -> Tensor:
        return torch.distributions.Normal(self.mean, self._spread).rsample(sample_shape or Size())


class FittedModel(Model):
    """An ensemble for BoTorch's acquisition functions, which average over its members.

    A subclass's ``forward`` takes candidate × feature, and returns mean and spread, each shaped
    member × candidate × property.
    """

    _is_ensemble = True

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self._outputs = outputs

    @property
    def num_outputs(self) -> int:
        """The number of properties."""
        return self._outputs

    def posterior(self, X: Tensor, *_: Any, **__: Any) -> Posterior:
        """Predict for candidate × 1 × feature; moments are candidate × member × 1 × property."""
        mean, spread = (moment.transpose(0, 1)[:, :, None] for moment in self(X[:, 0]))
        return _Normals(mean, spread)
