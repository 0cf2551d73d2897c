import pytest

from jobflow_chromo.jobs.consensus import mean_and_spread, verdict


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
