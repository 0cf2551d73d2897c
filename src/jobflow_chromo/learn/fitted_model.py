"""The BoTorch model that a fitted surrogate is."""

from typing import Any, NamedTuple

from botorch.models.model import Model
from torch import Tensor


class _Moments(NamedTuple):
    mean: Tensor
    variance: Tensor


class FittedModel(Model):
    """An ensemble for BoTorch's analytic acquisition functions, which average over its members.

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

    def posterior(self, X: Tensor, *_: Any, **__: Any) -> Any:
        """Predict for candidate × 1 × feature; moments are candidate × member × 1 × property."""
        mean, spread = (moment.transpose(0, 1)[:, :, None] for moment in self(X[:, 0]))
        return _Moments(mean, spread.square())
