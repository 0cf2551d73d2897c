"""Choose a generation: propose, predict, score, diversify."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import kmedoids
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import euclidean_distances

from jobflow_chromo.learn.forecast import Forecast
from jobflow_chromo.learn.threads import in_threads
from jobflow_chromo.schemas.campaign import Pick
from jobflow_chromo.schemas.protocols import Objective, Space

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]

PROMISING = 1 / 3
"""The probability of a hit above which Duan et al. count a candidate as promising."""

_CHUNK = 4096
_SAMPLE = 2000
_MOST_TO_CLUSTER = 20_000


@dataclass
class Pool:
    """The indices that a generation is picked from, and those that already have a record."""

    members: range | Indices
    taken: Indices

    def _at(self, places: Indices) -> Indices:
        return (
            places + self.members.start if isinstance(self.members, range) else self.members[places]
        )

    def sample(self, count: int, rng: np.random.Generator) -> Indices:
        """Draw that many untaken members, or all that are left."""
        size = len(self.members)
        drawn = self._at(rng.choice(size, min(count + len(self.taken), size), replace=False))
        return drawn[~np.isin(drawn, self.taken)][:count]

    def map(self, work: Callable[[Indices], Floats]) -> Iterator[tuple[Indices, Floats]]:
        """Yield each chunk of members with its outcome, in order."""
        size = len(self.members)

        def run(start: int) -> tuple[Indices, Floats]:
            chunk = self._at(np.arange(start, min(start + _CHUNK, size)))
            return chunk, work(chunk)

        return in_threads(run, range(0, size, _CHUNK))


def picks_of(space: Space, indices: Indices) -> list[Pick]:
    """Decode indices."""
    return [Pick(**space.candidate(int(index)).model_dump()) for index in indices]


def pick_spread_out(
    forecast: Forecast, pool: Pool, count: int, rng: np.random.Generator
) -> list[Pick]:
    """Pick the medoids of a random sample."""
    return _diverse(forecast, pool.sample(max(_SAMPLE, 4 * count), rng), count, rng)


def pick_by_score(
    forecast: Forecast, pool: Pool, count: int, rng: np.random.Generator, shortlist: int
) -> tuple[list[Pick], float]:
    """Score the whole pool, and pick the medoids of the ``shortlist × count`` best candidates.

    The share of the pool that is `PROMISING` comes with them.
    """
    best, share = top(pool, _scorer(forecast), min(shortlist * count, _MOST_TO_CLUSTER))
    return _diverse(forecast, best, count, rng), share


def predicted_within(forecast: Forecast, pool: Pool, objective: Objective) -> Indices:
    """Return the members whose predicted values meet an objective and the requirements."""
    found = [chunk[scores > -1] for chunk, scores in pool.map(_scorer(forecast, objective))]
    return np.concatenate(found)


def _scorer(forecast: Forecast, filter_: Objective | None = None) -> Callable[[Indices], Floats]:
    _ = forecast.model  # Fitted once, before the threads start.

    def score(indices: Indices) -> Floats:
        moments = forecast.moments(forecast.space.features(indices))
        if filter_:
            moments = moments.mean(dim=1, keepdim=True)
            moments[1] = 1e-6
        return forecast.score(moments, filter_)

    return score


def top(pool: Pool, score: Callable[[Indices], Floats], keep: int) -> tuple[Indices, float]:
    """Return the best untaken members, best first, and the share of all that is `PROMISING`.

    Memory doesn't depend on the pool's size. Of equal scores the earlier member wins.
    """
    best, scores, promising = np.empty(0, dtype=np.int64), np.empty(0), 0
    for chunk, values in pool.map(score):
        promising += int(np.sum(values > np.log(PROMISING)))
        better = values > scores[-1] if len(best) == keep else np.ones(len(chunk), dtype=bool)
        if better.any():
            better &= ~np.isin(chunk, pool.taken)
            best, scores = np.append(best, chunk[better]), np.append(scores, values[better])
            order = np.argsort(-scores, kind="stable")[:keep]
            best, scores = best[order], scores[order]
    return best, promising / max(len(pool.members), 1)


def medoids(features: NDArray[np.float32], count: int, rng: np.random.Generator) -> Indices:
    """Return the places, in order, of `count` distinct k-medoids among the rows."""
    start = rng.choice(len(features), count, replace=False)
    found = kmedoids.fasterpam(euclidean_distances(features), start, n_cpu=1).medoids
    return np.sort(found).astype(np.int64)


def _diverse(
    forecast: Forecast, indices: Indices, count: int, rng: np.random.Generator
) -> list[Pick]:
    """Pick the medoids, each with what the model expects of it."""
    rows = forecast.space.features(indices)
    if len(indices) > count:
        chosen = medoids(forecast.standardized(rows), count, rng)
        indices, rows = indices[chosen], rows[chosen]
    picks = picks_of(forecast.space, indices)
    if picks and forecast.properties:
        moments, names = forecast.moments(rows), forecast.properties
        pooled = moments.mean(dim=1).permute(1, 2, 0).tolist()
        for pick, score, row in zip(picks, forecast.score(moments), pooled, strict=True):
            pick.log_score = float(score)
            pick.predicted = dict(zip(names, map(tuple, row), strict=False))
    return picks
