"""The exact Gaussian process behind `GPSurrogate`."""

import gpytorch
import torch
from botorch.models.gpytorch import GPyTorchModel
from botorch.optim.fit import fit_gpytorch_mll_scipy
from gpytorch.constraints import GreaterThan
from gpytorch.kernels import LinearKernel, MaternKernel, ScaleKernel
from gpytorch.priors import LogNormalPrior
from torch import Tensor

_MOST_FOR_TUNING = 500


class _Model(gpytorch.models.ExactGP, GPyTorchModel):
    """A linear term, since properties are nearly additive in a molecule's parts, plus a Matérn."""

    def __init__(self, x: Tensor, y: Tensor) -> None:
        noise = {"noise_prior": LogNormalPrior(-2.0, 1.0), "noise_constraint": GreaterThan(1e-4)}
        super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood(**noise))
        self.linear = LinearKernel(variance_prior=LogNormalPrior(-0.5, 1.0))
        self.smooth = ScaleKernel(
            MaternKernel(lengthscale_prior=LogNormalPrior(0.7, 0.7)),
            outputscale_prior=LogNormalPrior(0.0, 1.0),
        )

    def kernel(self, a: Tensor, b: Tensor, diag: bool = False) -> Tensor:
        return (self.linear(a, b, diag=diag) + self.smooth(a, b, diag=diag)).to_dense()

    def forward(self, x: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x, x))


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
        self._x = self._scaled(features)
        self._centre, self._scale = labels.mean(), labels.std()
        y = (labels - self._centre) / self._scale
        stride = -(-len(y) // _MOST_FOR_TUNING)
        self._model = _Model(self._x[::stride], y[::stride]).double()
        fit_gpytorch_mll_scipy(
            gpytorch.ExactMarginalLogLikelihood(self._model.likelihood, self._model),
            options={"maxiter": 50},
        )
        self._model.requires_grad_(False)
        self._noise = self._model.likelihood.noise
        covariance = self._model.kernel(self._x, self._x) + self._noise * torch.eye(len(y))
        self._factor = torch.linalg.cholesky(covariance)
        self._weights = torch.cholesky_solve(y[:, None], self._factor)[:, 0]

    @staticmethod
    def _scaled(features: Tensor) -> Tensor:
        # Distances are then near 1 however many features there are, which the priors assume.
        return features.double() / features.shape[1] ** 0.5

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Predict the mean and spread of a measurement on each candidate, independently."""
        x = self._scaled(features)
        cross = self._model.kernel(self._x, x)
        explained = torch.linalg.solve_triangular(self._factor, cross, upper=False).square().sum(0)
        variance = self._model.kernel(x, x, diag=True) - explained + self._noise
        return self._centre + self._scale * (self._weights @ cross), self._scale * variance.sqrt()
