"""LightGBM models as the parts of a stored model."""

import re
from collections.abc import Sequence
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from jobflow_chromo.learn.archive import Part

_ONLY_FOR_TRAINING = re.compile(
    r"^(tree_sizes|split_gain|leaf_weight|leaf_count|internal_\w+)=.*\n", re.M
)
_MANY_DIGITS = re.compile(r"(?<=\d\.\d{8})\d+")
_MOST_IMPORTANCES = 100


def boost(
    features: NDArray[Any], targets: NDArray[Any], rounds: int, threads: int, **settings: Any
) -> lightgbm.Booster:
    """Fit trees, repeatably."""
    fixed = {"verbose": -1, "num_threads": threads, "deterministic": True, "force_col_wise": True}
    return lightgbm.train(fixed | settings, lightgbm.Dataset(features, targets), rounds)


def as_part(trees: lightgbm.Booster, names: Sequence[str]) -> Part:
    """Keep what predicting needs, and the features that gained most, with their shares."""
    gains = trees.feature_importance("gain")
    best = np.argsort(-gains, kind="stable")[:_MOST_IMPORTANCES]
    text = _ONLY_FOR_TRAINING.sub("", trees.model_to_string())
    return {
        "trees": re.sub(r"(?m)^leaf_value=.*", lambda line: _MANY_DIGITS.sub("", line[0]), text),
        "importances": {names[i]: gains[i] / gains.sum() for i in best if gains[i]},
    }


def from_part(part: Part) -> lightgbm.Booster:
    """Load the trees."""
    return lightgbm.Booster(model_str=part["trees"])
