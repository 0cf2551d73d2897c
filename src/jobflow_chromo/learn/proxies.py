"""What a cheap number says of a costly one, learnt from the candidates that have both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jobflow_chromo.schemas.campaign import Bounds

_CONFIDENCE = 0.99
_PRIOR_LABELS = 3


@dataclass(frozen=True)
class Proxy:
    """A property that an evaluator has early, and that foretells another.

    Attributes
    ----------
    name, target
        The cheap property and the costly one.
    first_margin
        How far apart the two may be, until labels say more.
    """

    name: str
    target: str
    first_margin: float

    def calibrate(self, labels: Sequence[Mapping[str, Any]]) -> tuple[float, float]:
        """Return what to add to the proxy to estimate the target, and that estimate's margin.

        The differences are taken as normal, with a conjugate prior that gives `first_margin`. The
        margin is the next one's 99% quantile, and no less than the worst error so far.
        """
        from scipy.special import stdtrit

        pairs = [(row.get(self.target), row.get(self.name)) for row in labels]
        differences = np.diff(np.array(pairs, dtype=float).reshape(-1, 2)[:, ::-1])
        differences = differences[np.isfinite(differences)]
        count = len(differences)
        offset = differences.sum() / (count + 1)
        prior = (self.first_margin / stdtrit(_PRIOR_LABELS, _CONFIDENCE)) ** 2 / 2
        squares = _PRIOR_LABELS * prior + np.sum((differences - offset) ** 2) + offset**2
        variance = squares / (_PRIOR_LABELS + count) * (count + 2) / (count + 1)
        margin = stdtrit(_PRIOR_LABELS + count, _CONFIDENCE) * np.sqrt(variance)
        return float(offset), float(abs(differences - offset).max(initial=margin))


def limits(
    zone: Mapping[str, Bounds], proxies: Sequence[Proxy], labels: Sequence[Mapping[str, Any]]
) -> dict[str, Bounds]:
    """Return the range of each property, and of its proxies, in which a hit is still possible."""
    ranges = dict(zone)
    for proxy in proxies:
        if proxy.target in zone:
            (low, high), (offset, margin) = zone[proxy.target], proxy.calibrate(labels)
            ranges[proxy.name] = (
                None if low is None else low - offset - margin,
                None if high is None else high - offset + margin,
            )
    return ranges


def with_estimates(
    labels: Sequence[Mapping[str, Any]], proxies: Sequence[Proxy]
) -> list[dict[str, Any]]:
    """Fill each missing target in from the last of its proxies that is known."""
    filled = [dict(row) for row in labels]
    for proxy in reversed(proxies):
        offset = proxy.calibrate(labels)[0]
        for row in filled:
            if row.get(proxy.target) is None and row.get(proxy.name) is not None:
                row[proxy.target] = row[proxy.name] + offset
    return filled
