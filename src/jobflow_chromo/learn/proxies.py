"""What a cheap number says of a costly one, learnt from the candidates that have both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobflow_chromo.schemas.campaign import Bounds

_CONFIDENCE = 0.99
_PRIOR_LABELS = 3
_MARGIN_SPREADS = 3
"""About how many standard deviations a margin is."""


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


def estimates(
    labels: Sequence[Mapping[str, Any]], name: str, proxies: Sequence[Proxy]
) -> NDArray[np.float64]:
    """Return a property's values and their doubts, filled in from the last proxy that is known."""

    def column(key: str) -> NDArray[np.float64]:
        values = np.array([row.get(key) for row in labels], dtype=float)
        return np.where(np.isfinite(values), values, np.nan)

    values, doubts = column(name), np.zeros(len(labels))
    for proxy in reversed([proxy for proxy in proxies if proxy.target == name]):
        (offset, margin), missing = proxy.calibrate(labels), np.isnan(values)
        values[missing] = column(proxy.name)[missing] + offset
        doubts[missing] = margin / _MARGIN_SPREADS
    return np.array([values, doubts])
