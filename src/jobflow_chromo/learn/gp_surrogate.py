"""The surrogate with one Gaussian process a property."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from monty.json import MSONable

if TYPE_CHECKING:
    from torch import Tensor

    from jobflow_chromo.schemas.protocols import Predictor


@dataclass
class GPSurrogate(MSONable):
    """One exact GPyTorch process a property, each fitted to the records that have that property.

    On a true-or-false property it is a least-squares classifier: the chance of "true" is the
    predicted probability of a value above 0.
    """

    def fit(self, features: Tensor, labels: Tensor) -> Predictor:
        """Fit to labels, candidate × property, NaN where missing."""
        import torch

        from jobflow_chromo.learn.gaussian_process import GaussianProcess

        known = ~labels.isnan().T
        processes = [
            GaussianProcess(features[rows], column[rows])
            for rows, column in zip(known, labels.T, strict=True)
        ]

        def predict(features: Tensor) -> tuple[Tensor, Tensor]:
            means, spreads = zip(*(process(features) for process in processes), strict=True)
            return torch.stack(means, dim=-1)[None], torch.stack(spreads, dim=-1)[None]

        return predict
