"""What many functionals say together (Duan et al., doi:10.1021/jacsau.2c00547)."""

from collections.abc import Collection
from fractions import Fraction
from statistics import fmean, pstdev

CONSENSUS_SHARE = Fraction(7, 10)
"""The share of the functionals asked for that makes a consensus: 17 of 23."""


def mean_and_spread(values: Collection[float | None]) -> tuple[float | None, float | None]:
    """Return the mean and the standard deviation, or None if too many values are missing.

    Gaps differ by electronvolts from rung to rung, so the mean of a few survivors would mislead.
    """
    known = [value for value in values if value is not None]
    if not known or len(known) < CONSENSUS_SHARE * len(values):
        return None, None
    return fmean(known), pstdev(known)


def verdict(ayes: int, noes: int, asked: int) -> bool | None:
    """Say whether the ayes make a consensus; None if the missing votes could decide it."""
    needed = CONSENSUS_SHARE * asked
    if ayes >= needed:
        return True
    return None if asked - noes >= needed else False


def difference(first: float | None, second: float | None, factor: float = 1.0) -> float | None:
    """Subtract and scale; a hole in either number is a hole in the answer."""
    return None if first is None or second is None else (first - second) * factor
