import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobflow_chromo.jobs.consensus import early_rounds, mean_and_spread, verdict
from jobflow_chromo.schemas.levels import CONSENSUS_23


@pytest.mark.parametrize(
    ("ayes", "noes", "asked", "expected"),
    [
        (17, 6, 23, True),
        (16, 7, 23, False),
        (17, 0, 23, True),
        (16, 6, 23, None),
        (0, 7, 23, False),
        (7, 3, 10, True),
        (0, 0, 1, None),
        (0, 1, 1, False),
    ],
)
def test_seventy_per_cent_of_those_asked(ayes, noes, asked, expected):
    assert verdict(ayes, noes, asked) is expected


def test_a_mean_needs_the_same_share():
    assert mean_and_spread([1.0, 3.0] * 4 + [None] * 3) == (2.0, 1.0)
    assert mean_and_spread([1.0] * 16 + [None] * 7) == (None, None)


@given(st.lists(st.sampled_from([*CONSENSUS_23, "hf", "svwn"]), min_size=1, unique=True))
def test_the_first_round_is_just_large_enough_to_lose_a_vote(functionals):
    rounds = early_rounds(functionals)
    early = [name for group in rounds for name in group]
    assert len(early) == len(set(early))
    assert set(early) < set(functionals)
    assert bool(rounds) == (len(functionals) > 1)
    for first in rounds[:1]:
        assert verdict(0, len(first), len(functionals)) is False
        assert verdict(0, len(first) - 1, len(functionals)) is None
