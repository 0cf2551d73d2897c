"""The sparse Gaussian processes behind `GPSurrogate`.

Each property's kernel is a·x·y + b·Matérn 5/2. The linear term suits properties that are nearly
additive in a molecule's parts. The Matérn term is spanned by some of the records (Snelson and
Ghahramani's FITC), so a prediction costs the same however many there are. The properties share its
length, and with it all the work on a candidate but one matrix product each.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from jobflow_chromo.learn.fitted_model import FittedModel
from jobflow_chromo.schemas.campaign import INTERVAL_SPREADS
from jobflow_chromo.schemas.protocols import Labels

_MOST_FOR_TUNING = 400
_LOG_PRIOR = ((-0.5, 0.0, -2.0), 1.0)
"""The means and the spread of the logs of a, b and the noise, for labels of unit variance."""
_LOG_LENGTH_PRIOR = (0.7, 0.7)
_LEAST_VARIANCE = 0.05
_JITTER = 1e-3
_BLOCK = 112
_COVERED = 0.9
_PRIOR_RECORDS = 20
"""How many records' worth of trust the spreads have before their calibration."""


class _Column(NamedTuple):
    """The records that have one label, which is standardised."""

    rows: Tensor
    y: Tensor
    doubts: Tensor
    centre: Tensor
    scale: Tensor

    @classmethod
    def of(cls, values: Tensor, doubts: Tensor) -> _Column:
        rows = values.isfinite().nonzero()[:, 0]
        centre, scale = values[rows].mean(), values[rows].std()
        return cls(rows, (values[rows] - centre) / scale, doubts[rows] / scale, centre, scale)


class GaussianProcesses(FittedModel):
    """A process for each of the labels, with spreads calibrated on leave-one-out errors.

    Parameters
    ----------
    features
        Standardised, record × feature.
    labels
        A doubt counts as noise.
    sample
        The features of random members of the space.
    inducing
        How many records span the Matérn term.
    """

    def __init__(self, features: Tensor, labels: Labels, sample: Tensor, inducing: int) -> None:
        super().__init__(len(labels.names))
        self._axes = _evened_axes(sample.double()).float()
        x = (features @ self._axes).double()
        columns = list(map(_Column.of, labels.values.T, labels.doubts.T, strict=True))
        self._length, variances = _tune(x, columns)
        self._points = x[evenly(len(x), inducing)]
        among = matern(torch.cdist(self._points, self._points), self._length)
        self._whiten = inverse_root(among + _JITTER * _identity(among))
        basis, unspanned = self._basis(x)
        self._processes = []
        for name, column, own in zip(labels.names, columns, variances, strict=True):
            process = _Process(basis, unspanned, x.shape[1], column, own)
            if name not in labels.flags:
                process.calibrate(_shares(x[column.rows].float(), sample @ self._axes))
            self._processes.append(process)
        self._points, self._whiten = self._points.float(), self._whiten.float()

    def _basis(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Return the basis functions, and the share of the Matérn term that they miss."""
        smooth = matern(torch.cdist(x, self._points), self._length) @ self._whiten
        return torch.cat([x, smooth], dim=1), (1 - _squared_norms(smooth)).clamp_min(0)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Predict the mean and spread of a measurement on each candidate, as one member."""
        basis, unspanned = self._basis(features @ self._axes)
        moments = torch.stack([process(basis, unspanned) for process in self._processes], dim=-1)
        return moments[:1], moments[1:]


class _Process:
    """Bayesian linear regression of one label on the basis functions."""

    def __init__(
        self,
        basis: Tensor,
        unspanned: Tensor,
        linear: int,
        column: _Column,
        variances: Tensor,
    ) -> None:
        a, self._b, self._noise = variances.tolist()
        prior = basis.new_tensor([a] * linear + [self._b] * (basis.shape[1] - linear))
        basis, y = basis[column.rows], column.y
        noise = self._noise + self._b * unspanned[column.rows] + column.doubts**2
        root = inverse_root((1 / prior).diag() + basis.T / noise @ basis)
        weights = root @ (root.T @ (basis.T @ (y / noise)))
        self._centre, self._scale, self._widen = float(column.centre), float(column.scale), 1.0
        self._left_out = (y - basis @ weights) / (noise - _squared_norms(basis @ root)).sqrt()
        # The root is triangular, and these blocks leave out most of its zeros.
        ends = range(_BLOCK, len(root) + _BLOCK, _BLOCK)
        self._blocks = [root[:end, end - _BLOCK : end].float().contiguous() for end in ends]
        self._weights = weights.float()

    def calibrate(self, shares: Tensor) -> None:
        """Scale the spreads to the leave-one-out errors, each with its share of the space."""
        errors, order = self._left_out.abs().sort()
        ratio = float(errors[shares[order].cumsum(0) >= _COVERED][0]) / INTERVAL_SPREADS
        count = 1 / float(shares.square().sum())
        self._widen += (ratio - 1) * count / (count + _PRIOR_RECORDS)
        # Those errors flatter, since the hyperparameters were tuned on the same records.
        self._widen *= 1 + len(errors) ** -0.5

    def __call__(self, basis: Tensor, unspanned: Tensor) -> Tensor:
        variance = self._b * unspanned + self._noise
        for block in self._blocks:
            variance += _squared_norms(basis[:, : len(block)] @ block)
        moments = torch.stack([basis @ self._weights, self._widen * variance.sqrt()]).double()
        moments *= self._scale
        moments[0] += self._centre
        return moments


def _shares(x: Tensor, sample: Tensor) -> Tensor:
    """Return the share of the space that lies nearest to each record: picks crowd together."""
    nearest = torch.cdist(sample, x).argmin(dim=1)
    return nearest.bincount(minlength=len(x)) / len(sample)


def _evened_axes(sample: Tensor) -> Tensor:
    """Return the principal axes, scaled so that they differ less, and rows have lengths near 1.

    Most descriptors rise and fall together with a molecule's size, which would rule all distances.
    """
    variances, axes = torch.linalg.eigh(sample.T @ sample / len(sample))
    weights = (variances + _LEAST_VARIANCE) ** -0.25
    return axes * weights / (variances * weights**2).sum().clamp_min(1e-12).sqrt()


@torch.enable_grad()
def _tune(x: Tensor, columns: list[_Column]) -> tuple[float, Tensor]:
    """Return the length, and each label's a, b and noise, by maximum a posteriori on a sample."""
    centre, length_centre = x.new_tensor(_LOG_PRIOR[0]), x.new_tensor(_LOG_LENGTH_PRIOR[0])
    logs = centre.repeat(len(columns), 1).requires_grad_()
    log_length = length_centre.clone().requires_grad_()
    samples = []
    for column in columns:
        part = evenly(len(column.y), _MOST_FOR_TUNING)
        own = x[column.rows[part]]
        samples.append((own @ own.T, torch.cdist(own, own), column.y[part], column.doubts[part]))
    optimizer = torch.optim.LBFGS(
        [logs, log_length], max_iter=30, tolerance_change=1e-3, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = ((logs - centre) / _LOG_PRIOR[1]).square().sum()
        total += ((log_length - length_centre) / _LOG_LENGTH_PRIOR[1]).square()
        for (a, b, noise), (linear, distances, y, doubts) in zip(logs.exp(), samples, strict=True):
            covariance = a * linear + b * matern(distances, log_length.exp())
            covariance = covariance + (noise + _JITTER + doubts**2).diag()
            total = total + y @ torch.linalg.solve(covariance, y) + covariance.logdet()
        total.backward()
        return total

    optimizer.step(loss)
    return float(log_length.detach().exp()), logs.detach().exp() + x.new_tensor([0, 0, _JITTER])


def matern(distances: Tensor, length: Tensor | float) -> Tensor:
    """Return the Matérn 5/2 kernel."""
    minus_r = distances * (-(5**0.5) / length)
    return torch.addcmul(1 - minus_r, minus_r, minus_r, value=1 / 3) * minus_r.exp()


def inverse_root(matrix: Tensor) -> Tensor:
    """Return the upper triangular R such that R·Rᵀ is the inverse of a positive definite matrix."""
    factor = torch.linalg.cholesky(matrix, upper=True)
    return torch.linalg.solve_triangular(factor, _identity(matrix), upper=True)


def _identity(like: Tensor) -> Tensor:
    return like.new_ones(len(like)).diag()


def _squared_norms(rows: Tensor) -> Tensor:
    return torch.linalg.vector_norm(rows, dim=1).square()


def evenly(count: int, most: int) -> Tensor:
    """Return up to `most` places, spread evenly over `count`."""
    return torch.linspace(0, count - 1, min(count, most)).round().long()
