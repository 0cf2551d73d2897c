"""The exact Gaussian process behind `GPSurrogate`."""

from typing import Any

import gpytorch
import torch
from botorch.models.gpytorch import GPyTorchModel
from botorch.optim.fit import fit_gpytorch_mll_scipy
from gpytorch.constraints import GreaterThan
from gpytorch.priors import LogNormalPrior, NormalPrior
from torch import Tensor

_MOST_FOR_TUNING = 500


class _Kernel(gpytorch.kernels.Kernel):
    """k = a·x·y + b·(1 + r + r²/3)·exp(−r), with r = √5·|x − y|/ℓ: linear plus Matérn 5/2.

    The linear term suits properties that are nearly additive in a molecule's parts. Both terms
    come from one matrix product, which scores a space far faster than GPyTorch's own sum of
    two kernels. Products are means over the features, so that distances are near 1.
    """

    def __init__(self) -> None:
        super().__init__()
        centre = torch.tensor([-0.5, 0.0, 0.7])  # The logs of a, b and ℓ.
        self.logs = torch.nn.Parameter(centre.clone())
        self.register_prior("prior", NormalPrior(centre, torch.tensor([1.0, 1.0, 0.7])), "logs")

    def of_products(self, xy: Tensor, xx: Tensor, yy: Tensor) -> Tensor:
        linear, smooth, length = self.logs.exp()
        r = (xx + yy - 2 * xy).clamp_min(1e-12).sqrt() * (5**0.5 / length)
        return linear * xy + smooth * (1 + r + r * r / 3) * (-r).exp()

    def forward(self, x1: Tensor, x2: Tensor, **_: Any) -> Tensor:
        return self.of_products(x1 @ x2.T / x1.shape[1], _norms(x1)[:, None], _norms(x2))


class _Model(gpytorch.models.ExactGP, GPyTorchModel):
    def __init__(self, x: Tensor, y: Tensor) -> None:
        noise = {"noise_prior": LogNormalPrior(-2.0, 1.0), "noise_constraint": GreaterThan(1e-3)}
        super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood(**noise))
        self.kernel = _Kernel()

    def forward(self, x: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x))


class GaussianProcess:
    """A Gaussian process of one property, fitted by maximum a posteriori.

    Parameters
    ----------
    features
        Standardised, candidate × feature.
    labels
        One a candidate, none missing, and not all equal.
    """

    def __init__(self, features: Tensor, labels: Tensor) -> None:
        self._centre, self._scale = labels.mean(), labels.std()
        x, y = features.double(), (labels - self._centre) / self._scale
        stride = -(-len(y) // _MOST_FOR_TUNING)
        model = _Model(x[::stride], y[::stride]).double()
        likelihood = gpytorch.ExactMarginalLogLikelihood(model.likelihood, model)
        fit_gpytorch_mll_scipy(likelihood, options={"maxiter": 50})
        model.requires_grad_(False)
        self._kernel, self._noise = model.kernel, model.likelihood.noise
        self._x, self._xx = features / features.shape[1], _norms(x)[:, None]
        covariance = self._kernel.forward(x, x) + self._noise * torch.eye(len(y))
        self._factor = torch.linalg.cholesky(covariance)
        self._weights = torch.cholesky_solve(y[:, None], self._factor)[:, 0]

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Predict the mean and spread of a measurement on each candidate, independently."""
        yy = _norms(features).double()
        cross = self._kernel.of_products((self._x @ features.T).double(), self._xx, yy)
        explained = torch.linalg.solve_triangular(self._factor, cross, upper=False).square().sum(0)
        variance = (self._kernel.of_products(yy, yy, yy) - explained).clamp_min(0) + self._noise
        return self._centre + self._scale * (self._weights @ cross), self._scale * variance.sqrt()


def _norms(x: Tensor) -> Tensor:
    return torch.linalg.vector_norm(x, dim=1).square() / x.shape[1]
