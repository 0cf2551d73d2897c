"""The exact Gaussian processes behind `MoleculeSurrogate`.

With T the Tanimoto kernel of the fingerprints, and M a Matérn 5/2 kernel of the descriptors x,
a property's kernel is a·T + b·x·y + (c + d·T)·M. Each descriptor has a learnt weight, which its
prior keeps near the others'. Previews' numbers add a linear term of their own.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from jobflow_chromo.chem.organic import FINGERPRINT_SIZE, ORBITAL_FEATURES_SIZE
from jobflow_chromo.learn.fitted_model import FittedModel
from jobflow_chromo.learn.gaussian_process import evenly, inverse_root, matern
from jobflow_chromo.learn.similarity import tanimoto
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.protocols import Labels

MOST_RECORDS = 4000

_MOST_PREVIEWED = 1000
_MOST_FOR_TUNING = 600
_LOG_PRIOR = (-2.0, -1.0, -1.0, -2.0, -2.5, 0.3, -2.5)
"""Of a, b, c, d, the noise, the length and the previews' term, for labels of unit variance."""
_WEIGHT_SPREAD = 0.5
_CONSTANT = 0.3
_JITTER = 1e-3


class _Molecules(NamedTuple):
    fingerprints: Tensor
    descriptors: Tensor
    previews: Tensor

    @classmethod
    def of(cls, features: Tensor) -> _Molecules:
        prints, descriptors, previews = features.tensor_split(
            [FINGERPRINT_SIZE, ORBITAL_FEATURES_SIZE], dim=1
        )
        # A rare kind of atom lies tens of spreads out, and would rule the distances.
        return cls(prints, 2 * (descriptors / 2).asinh(), previews)

    def only(self, rows: Tensor) -> _Molecules:
        return _Molecules(*(part[rows] for part in self))


class MoleculeProcesses(FittedModel):
    """A process for each of the labels, on the last `MOST_RECORDS` records."""

    def __init__(self, features: Tensor, labels: Labels) -> None:
        super().__init__(len(labels.names))
        if not 0 <= features.shape[1] - ORBITAL_FEATURES_SIZE <= _MOST_PREVIEWED:
            raise InputError("a MoleculeSurrogate needs a space with descriptors='orbitals'")
        self._records = _Molecules.of(features[-MOST_RECORDS:])
        similarity = tanimoto(self._records.fingerprints, self._records.fingerprints)
        columns = zip(labels.values[-MOST_RECORDS:].T, labels.doubts[-MOST_RECORDS:].T, strict=True)
        self._processes = [_Process(self._records, similarity, *column) for column in columns]

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Predict the mean and spread of a measurement on each candidate, as one member."""
        candidates = _Molecules.of(features)
        similarity = tanimoto(candidates.fingerprints, self._records.fingerprints)
        moments = torch.stack([one(candidates, similarity) for one in self._processes], dim=-1)
        return moments[:1], moments[1:]


class _Process:
    """One label, or its logarithm if that is nearer to a normal distribution."""

    def __init__(
        self, records: _Molecules, similarity: Tensor, values: Tensor, doubts: Tensor
    ) -> None:
        self._rows = values.isfinite().nonzero()[:, 0]
        values, doubts = values[self._rows], doubts[self._rows]
        self._in_logs = _is_log_normal(values)
        if self._in_logs:
            values, doubts = values.log(), doubts / values
        self._centre, self._scale = values.mean(), values.std().nan_to_num().clamp_min(1e-12)
        y, extra = (values - self._centre) / self._scale, (doubts / self._scale).square()
        self._records, similarity = records.only(self._rows), similarity[self._rows][:, self._rows]
        self._tune(similarity, y.float(), extra.float())
        root = inverse_root(self._covariance(self._records, similarity, extra).double())
        self._root, self._weights = root.float(), (root @ (root.T @ y)).float()

    @torch.enable_grad()
    def _tune(self, similarity: Tensor, y: Tensor, extra: Tensor) -> None:
        """Find the maximum a posteriori, as shifts from the prior's means in its spreads."""
        part = evenly(len(y), _MOST_FOR_TUNING)
        records, similarity = self._records.only(part), similarity[part][:, part]
        y, extra = y[part].double(), extra[part]
        self._shifts = y.new_zeros(len(_LOG_PRIOR) + records.descriptors.shape[1]).float()
        optimizer = torch.optim.LBFGS(
            [self._shifts.requires_grad_()],
            max_iter=15,
            tolerance_change=1e-2,
            line_search_fn="strong_wolfe",
        )

        def loss() -> Tensor:
            optimizer.zero_grad()
            covariance = self._covariance(records, similarity, extra)
            prior = self._shifts.square().sum()
            # The likelihood's gradient is known, which saves differentiating the factorisation.
            factor, failed = torch.linalg.cholesky_ex(covariance.detach().double())
            if failed:
                (1e3 * prior).backward()
                return 1e9 + 1e3 * prior.detach()
            inverse = torch.cholesky_inverse(factor)
            weights = inverse @ y
            (prior + (covariance * (inverse - weights.outer(weights)).float()).sum()).backward()
            return prior.detach() + y @ weights + 2 * factor.diagonal().log().sum()

        optimizer.step(loss)
        self._shifts = self._shifts.detach()

    def _parameters(self) -> tuple[Tensor, Tensor]:
        scales, weights = self._shifts.clamp(-8, 8).tensor_split([len(_LOG_PRIOR)])
        weights = (_WEIGHT_SPREAD * weights).exp()
        return (scales + scales.new_tensor(_LOG_PRIOR)).exp(), weights / weights.norm()

    def _kernel(self, these: _Molecules, those: _Molecules, similarity: Tensor) -> Tensor:
        (a, b, c, d, _, length, e), weights = self._parameters()
        x, y = these.descriptors * weights, those.descriptors * weights
        linear = x @ y.T
        squares = x.square().sum(dim=1, keepdim=True) + y.square().sum(dim=1) - 2 * linear
        near = matern(squares.clamp_min(1e-6).sqrt(), length)
        kernel = _CONSTANT + a * similarity + b * linear + near * (c + d * similarity)
        return torch.addmm(kernel, e * these.previews, those.previews.T)

    def _covariance(self, records: _Molecules, similarity: Tensor, extra: Tensor) -> Tensor:
        noise = self._parameters()[0][4] + _JITTER + extra
        return self._kernel(records, records, similarity) + noise.diag()

    def __call__(self, candidates: _Molecules, similarity: Tensor) -> Tensor:
        (a, b, c, d, noise, _, e), weights = self._parameters()
        kernel = self._kernel(candidates, self._records, similarity[:, self._rows])
        own = _CONSTANT + a + c + d + b * (candidates.descriptors * weights).square().sum(dim=1)
        own += e * candidates.previews.square().sum(dim=1)
        unexplained = (own - (kernel @ self._root).square().sum(dim=1)).clamp_min(0) + noise
        mean = self._centre + self._scale * (kernel @ self._weights).double()
        variance = self._scale**2 * unexplained.double()
        if self._in_logs:
            variance = variance.clamp_max(4)
            mean = (mean + variance / 2).exp()
            variance = mean.square() * variance.expm1()
        return torch.stack([mean, variance.sqrt()])


def _is_log_normal(values: Tensor) -> bool:
    """Compare the likelihoods of a normal and a log-normal distribution (Box and Cox)."""
    return bool(
        values.min() > 0 and values.log().std().log() + values.log().mean() < values.std().log()
    )
