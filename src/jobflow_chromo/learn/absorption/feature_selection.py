"""Gradient-boosted and statistical feature selection (Jung et al., doi:10.1063/5.0171540)."""

from itertools import permutations

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.feature_selection import f_regression, mutual_info_regression

from jobflow_chromo.chem.dyes import Floats
from jobflow_chromo.learn.absorption.boosting import boost

Feature = tuple[int, int]
"""A column, and −1; or two columns, for their ratio."""

_MOST_CORRELATION = 0.9
_PAIRED = 6
_ELIMINATED_SHARE = 0.2
_TOLERANCE = 1.01
_QUICK = {"learning_rate": 0.1, "num_leaves": 31, "feature_fraction": 0.5, "min_data_in_leaf": 5}


def built(table: Floats, features: list[Feature]) -> Floats:
    """Return the features' columns."""
    top, bottom = np.array(features).T
    return table[:, top] / np.where(bottom < 0, 1, abs(table[:, bottom]) + 1e-3)


def select_features(
    seen: tuple[Floats, Floats], unseen: tuple[Floats, Floats], most: int, rounds: int, threads: int
) -> list[Feature]:
    """Choose from the columns of a table with its targets. The unseen rows judge each subset."""
    (table, targets), (other_table, other_targets) = seen, unseen

    def ranked(features: list[Feature]) -> tuple[list[Feature], float]:
        trees = boost(built(table, features), targets, rounds, threads, **_QUICK)
        error = abs(trees.predict(built(other_table, features)) - other_targets).mean()
        return [
            features[i] for i in np.argsort(-trees.feature_importance("gain"), kind="stable")
        ], error

    # Rank by the loss that each saves, and add the ratios of the most relevant.
    features = ranked([(int(i), -1) for i in np.flatnonzero(np.ptp(table, axis=0))])[0][:most]
    columns = built(table, features)
    relevance = (
        f_regression(columns, targets)[0],
        mutual_info_regression(columns, targets, random_state=0),
    )
    leaders = {*range(min(_PAIRED, len(features))), *np.argsort(relevance)[:, -_PAIRED // 2 :].flat}
    ratios = [(features[a][0], features[b][0]) for a, b in permutations(sorted(leaders), 2)]
    features = ranked(features + ratios)[0][:most]
    features = _without_collinear(features, built(table, features))

    # Eliminate recursively, and keep the smallest set that is about as good as the best.
    trials = []
    while features:
        trials.append(ranked(features))
        features = trials[-1][0][: int(len(features) * (1 - _ELIMINATED_SHARE))]
    best = min(error for _, error in trials)
    return next(some for some, error in reversed(trials) if error <= _TOLERANCE * best)


def _without_collinear(ranked: list[Feature], columns: Floats) -> list[Feature]:
    """Drop what correlates with a better feature, then keep the best of each Ward cluster."""
    with np.errstate(invalid="ignore", divide="ignore"):
        alike = np.nan_to_num(abs(np.atleast_2d(np.corrcoef(columns.T))))
    kept: list[int] = []
    for place in range(len(ranked)):
        if not (alike[place, kept] > _MOST_CORRELATION).any():
            kept.append(place)
    if len(kept) < 4:
        return [ranked[place] for place in kept]
    tree = hierarchy.ward(squareform(1 - alike[np.ix_(kept, kept)], checks=False))
    # The elbow: where, among the closer half of the merges, their height stops rising steeply.
    heights = tree[: len(tree) // 2, 2]
    elbow = heights[np.argmax(heights - np.linspace(heights[0], heights[-1], len(heights)))]
    firsts = np.unique(hierarchy.fcluster(tree, elbow, "distance"), return_index=True)[1]
    return [ranked[kept[place]] for place in sorted(firsts)]
