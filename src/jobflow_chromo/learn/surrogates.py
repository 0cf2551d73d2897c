"""The recipes of the surrogates. PyTorch is imported only once one is fitted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from monty.json import MSONable

if TYPE_CHECKING:
    from torch import Tensor

    from jobflow_chromo.schemas.protocols import Labels, Predictor


@dataclass
class GPSurrogate(MSONable):
    """A sparse Gaussian process a property, each fitted to the records that have that property.

    On a true-or-false property it is a least-squares classifier.

    Parameters
    ----------
    inducing
        How many records span the non-linear part. Up to that many, the process is exact.
    """

    inducing: int = 256

    def fit(self, features: Tensor, labels: Labels, sample: Tensor) -> Predictor:
        """Return the fitted BoTorch model."""
        from jobflow_chromo.learn.gaussian_process import GaussianProcesses

        return GaussianProcesses(features, labels, sample, self.inducing)


@dataclass
class NetworkSurrogate(MSONable):
    """The neural networks of Duan et al., JACS Au, doi:10.1021/jacsau.2c00547.

    Parameters
    ----------
    trials
        How many settings of the hyperparameters are tried on generation 0.
    max_epochs
        For each network and generation.
    """

    trials: int = 12
    max_epochs: int = 2000

    def fit(self, features: Tensor, labels: Labels, sample: Tensor) -> Predictor:
        """Return the fitted BoTorch model, with a member for each functional."""
        from jobflow_chromo.learn.networks import Networks

        return Networks(features, labels, self.trials, self.max_epochs)


@dataclass
class MoleculeSurrogate(MSONable):
    """An exact Gaussian process a property, on a molecule's fingerprint and Hückel descriptors."""

    def fit(self, features: Tensor, labels: Labels, sample: Tensor) -> Predictor:
        """Return the fitted BoTorch model."""
        from jobflow_chromo.learn.molecule_process import MoleculeProcesses

        return MoleculeProcesses(features, labels)


@dataclass
class ForestSurrogate(MSONable):
    """The random forest of Abroshan et al., doi:10.3389/fchem.2021.800371.

    Parameters
    ----------
    trials
        How many settings Bayesian optimisation tries, anew in every generation.
    """

    trials: int = 10

    def fit(self, features: Tensor, labels: Labels, sample: Tensor) -> Predictor:
        """Return the fitted BoTorch model."""
        from jobflow_chromo.learn.forest import Forests

        return Forests(features, labels, sample, self.trials)
