"""The random forests behind `ForestSurrogate`."""

import copy
import warnings

import forestci
import numpy as np
import optuna
import torch
from numpy.typing import NDArray
from scipy.sparse import csc_array
from sklearn import config_context
from sklearn.ensemble import RandomForestRegressor
from torch import Tensor

from jobflow_chromo.learn.fitted_model import FittedModel
from jobflow_chromo.schemas.protocols import Labels

Features = NDArray[np.float32]
Floats = NDArray[np.float64]


class Forests(FittedModel):
    """A forest for each property. Conditions, such as that a pick computes, aren't modelled."""

    def __init__(self, features: Tensor, labels: Labels, sample: Tensor, trials: int) -> None:
        super().__init__(len(labels.names))
        x, members = features.cpu().numpy(), sample.cpu().numpy()
        self._forests = [
            _Forest(x[np.isfinite(y)], y[np.isfinite(y)], members, trials)
            for y in labels.values.T[: len(labels.names) - len(labels.flags)].cpu().numpy()
        ]

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Predict the mean, and its standard error by the infinitesimal jackknife."""
        moments = np.ones((2, len(features), self.num_outputs)) * [[[1.0]], [[1e-3]]]
        for place, forest in enumerate(self._forests):
            moments[..., place] = forest(features.cpu().numpy())
        return torch.from_numpy(moments).to(features.device).split(1)


class _Forest:
    def __init__(self, x: Features, y: Floats, sample: Features, trials: int) -> None:
        self._columns = np.flatnonzero(np.ptp(x, axis=0)) if np.ptp(x, axis=0).any() else [0]
        self._forest = _tuned(x[:, self._columns], y, trials)
        self._inbag = forestci.calc_inbag(len(y), self._forest)
        self._least = 1e-4 * y.var()

        # With few trees the jackknife is noisy, and often negative. As in Wager et al., half the
        # forest shows that noise, and each variance is shrunk towards the mean accordingly.
        half = copy.copy(self._forest)
        half.n_estimators //= 2
        half.estimators_ = half.estimators_[: half.n_estimators]
        sample = sample.take(self._columns, axis=1)
        whole, rough = (self._jackknife(forest, sample) for forest in (self._forest, half))
        self._usual = max(whole.mean(), self._least)
        self._trust = np.clip(1 - np.mean((rough - whole) ** 2) / (whole.var() + 1e-300), 0.05, 1)

    def _jackknife(self, forest: RandomForestRegressor, rows: Features) -> Floats:
        inbag = self._inbag[:, : forest.n_estimators]
        shape = (len(inbag), rows.shape[1])
        with config_context(assume_finite=True):  # Or every tree checks the rows again.
            return forestci.random_forest_error(forest, shape, rows, inbag, calibrate=False)

    def __call__(self, rows: Features) -> Floats:
        rows = rows.take(self._columns, axis=1)
        variance = self._usual + self._trust * (self._jackknife(self._forest, rows) - self._usual)
        mean = self._forest.predict(rows)
        return np.array([mean, np.sqrt(variance.clip(max(self._least, 0.05 * self._usual)))])


def _tuned(x: Features, y: Floats, trials: int) -> RandomForestRegressor:
    """Return the forest with the least out-of-bag error, by Bayesian optimisation."""
    forests = []

    def error(trial: optuna.Trial) -> float:
        forest = RandomForestRegressor(
            n_estimators=trial.suggest_int("n_estimators", 4, 250),
            min_samples_split=trial.suggest_int("min_samples_split", 2, 25),
            max_features=trial.suggest_float("max_features", 0.1, 0.999),
            oob_score=True,
            random_state=0,
        )
        forests.append(forest.fit(csc_array(x), y))
        return float(np.mean((forest.oob_prediction_ - y) ** 2) / y.var())

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # Of rows that a few trees all drew.
        study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=0, n_startup_trials=5))
        study.optimize(error, trials)
    return forests[study.best_trial.number]
