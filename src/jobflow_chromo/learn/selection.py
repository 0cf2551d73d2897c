"""Choose a generation: propose, predict, score, diversify."""

from collections.abc import Callable, Sequence

import kmedoids
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import StandardScaler

from jobflow_chromo.learn.proxies import Proxy, with_estimates
from jobflow_chromo.schemas.campaign import Pick, Record
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.protocols import Objective, Space, Surrogate

Indices = NDArray[np.int64]

_CHUNK = 4096
_SAMPLE = 2000
_MOST_TO_CLUSTER = 20_000


def pick_at_random(
    space: Space, records: Sequence[Record], count: int, rng: np.random.Generator
) -> list[Pick]:
    """Pick uniformly among the candidates that have no record."""
    return _picks(space, _sample(space, _indices(records), count, rng))


def pick_by_model(
    space: Space,
    records: Sequence[Record],
    count: int,
    rng: np.random.Generator,
    *,
    surrogate: Surrogate,
    objective: Objective,
    requirements: Sequence[str],
    shortlist: int,
    proxies: Sequence[Proxy] = (),
) -> list[Pick]:
    """Score the whole space, and pick the medoids of the ``shortlist × count`` best candidates.

    Until the records can train a model, pick the medoids of a random sample.
    """
    from jobflow_chromo.learn.scoring import Scorer, varied

    taken = _indices(records)
    scaler = StandardScaler().fit(space.features(_sample(space, taken[:0], _SAMPLE, rng)))
    centre, scale = scaler.mean_.astype(np.float32), scaler.scale_.astype(np.float32)

    def features(indices: Indices) -> NDArray[np.float32]:
        return (space.features(indices) - centre) / scale

    def diverse(pool: Indices) -> Indices:
        return medoids(features(pool), count, rng) if len(pool) > count else np.arange(len(pool))

    labels = _labels(records, list(objective.zone), proxies)
    if len(taken) == len(space) or not varied(labels).any():
        pool = _sample(space, taken, max(_SAMPLE, 4 * count), rng)
        return _picks(space, pool[diverse(pool)])

    conditions = _conditions(records, requirements)
    scorer = Scorer(surrogate, objective, features(taken), labels, conditions)
    keep = min(shortlist * count, _MOST_TO_CLUSTER)
    pool, scores = top(len(space), lambda indices: scorer(features(indices)), keep, taken)
    chosen = diverse(pool)
    picks = _picks(space, pool[chosen])
    expected = scorer.expect(features(pool[chosen]))
    for pick, score, moments in zip(picks, scores[chosen], expected, strict=True):
        pick.log_score = float(score)
        columns = zip(objective.zone, moments, scorer.learnt, strict=True)
        pick.predicted = {name: (mean, spread) for name, (mean, spread), ok in columns if ok}
    return picks


def top(
    size: int, score: Callable[[Indices], NDArray[np.float64]], keep: int, taken: Indices
) -> tuple[Indices, NDArray[np.float64]]:
    """Return the best untaken indices below `size`, best first, with their scores.

    Memory doesn't depend on `size`. Of equal scores the lower index wins.
    """
    best, scores = np.empty(0, dtype=np.int64), np.empty(0)
    for start in range(0, size, _CHUNK):
        chunk = np.arange(start, min(start + _CHUNK, size))
        values = score(chunk)
        better = values > scores[-1] if len(best) == keep else np.ones(len(chunk), dtype=bool)
        if better.any():
            better &= ~np.isin(chunk, taken)
            best, scores = np.append(best, chunk[better]), np.append(scores, values[better])
            order = np.argsort(-scores, kind="stable")[:keep]
            best, scores = best[order], scores[order]
    return best, scores


def medoids(features: NDArray[np.float32], count: int, rng: np.random.Generator) -> Indices:
    """Return the places, in order, of `count` distinct k-medoids among the rows."""
    start = rng.choice(len(features), count, replace=False)
    found = kmedoids.fasterpam(euclidean_distances(features), start, n_cpu=1).medoids
    return np.sort(found).astype(np.int64)


def _sample(space: Space, taken: Indices, count: int, rng: np.random.Generator) -> Indices:
    drawn = rng.choice(len(space), min(count + len(taken), len(space)), replace=False)
    return drawn[~np.isin(drawn, taken)][:count]


def _indices(records: Sequence[Record]) -> Indices:
    return np.array([record.pick.index for record in records], dtype=np.int64)


def _picks(space: Space, indices: Indices) -> list[Pick]:
    return [Pick(**space.candidate(int(index)).model_dump()) for index in indices]


def _conditions(records: Sequence[Record], requirements: Sequence[str]) -> NDArray[np.float64]:
    """Give ±1 for each requirement, and for having been computed at all."""
    status = np.array([[record.status] for record in records])
    met = _labels(records, requirements)
    # What a finished evaluation leaves undecided can no more make a hit than what it denies.
    met[np.isnan(met) & (status == "ok")] = 0
    return 2 * np.hstack([met, status != "failed"]) - 1


def _labels(
    records: Sequence[Record], names: Sequence[str], proxies: Sequence[Proxy] = ()
) -> NDArray[np.float64]:
    offered = {name for record in records if record.status == "ok" for name in record.properties}
    if offered and (unknown := set(names) - offered):
        raise InputError(
            f"the evaluator gives no property {min(unknown)!r}, only {', '.join(sorted(offered))}"
        )
    known = with_estimates([record.properties for record in records], proxies)
    rows = [[properties.get(name) for name in names] for properties in known]
    labels = np.array(rows, dtype=float).reshape(len(records), len(names))
    return np.where(np.isfinite(labels), labels, np.nan)
