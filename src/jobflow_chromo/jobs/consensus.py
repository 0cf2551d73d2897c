"""What many functionals say together (Duan et al., doi:10.1021/jacsau.2c00547)."""

from collections.abc import Collection, Sequence
from fractions import Fraction
from math import ceil
from statistics import fmean, pstdev

CONSENSUS_SHARE = Fraction(7, 10)
"""The share of the functionals asked for that makes a consensus: 17 of 23."""

# Those that favour high spin most, by mean rank on the d⁶ complexes of VSS-452 (Duan et al.,
# github.com/hjkgrp/dfa_recommender). The order changes the cost of a vote, never its result.
_HIGH_SPIN_FIRST = (
    *("mn15-l", "m06-2x", "pbe0-dh", "dsd-blyp-d3bj", "m06", "dsd-pbep86-d3bj", "b2gpplyp"),
    *("pbe0", "lrc-wpbeh", "dsd-pbeb95-d3bj", "scan0", "mn15", "b3pw91", "b3p86", "wb97x", "b3lyp"),
)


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


def early_rounds(functionals: Sequence[str]) -> list[list[str]]:
    """Return the groups of functionals after which a vote for low spin may already be lost.

    The first is just large enough to lose it, and the second half as large.
    """
    order = [name for name in (*_HIGH_SPIN_FIRST, *functionals) if name in functionals]
    order = list(dict.fromkeys(order))
    first = len(order) - ceil(CONSENSUS_SHARE * len(order)) + 1
    second = first + ceil(first / 2)
    return [order[start:end] for start, end in ((0, first), (first, second)) if end < len(order)]


def difference(first: float | None, second: float | None, factor: float = 1.0) -> float | None:
    """Subtract and scale; a hole in either number is a hole in the answer."""
    return None if first is None or second is None else (first - second) * factor
