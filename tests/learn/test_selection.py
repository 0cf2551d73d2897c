import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobflow_chromo.learn.selection import Pool, medoids, top
from jobflow_chromo.learn.target_window import TargetWindow
from jobflow_chromo.schemas.errors import InputError


@given(st.integers(1, 15_000), st.integers(1, 300), st.integers(0, 99))
def test_the_running_top_equals_a_full_sort(size, keep, seed):
    rng = np.random.default_rng(seed)
    scores = np.log(rng.integers(1, 500, size) / 500)
    taken = rng.choice(size, size // 10, replace=False)
    expected = [i for i in np.argsort(-scores, kind="stable") if i not in set(taken.tolist())]
    found, share = top(Pool(range(size), taken), lambda indices: scores[indices], keep)
    assert found.tolist() == expected[:keep]
    assert share == np.mean(np.exp(scores) > 1 / 3)


def test_medoids_take_one_member_of_each_cluster():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(4), [50, 5, 20, 9])
    points = (50 * np.eye(4)[cluster] + rng.normal(size=(84, 4))).astype(np.float32)
    assert cluster[medoids(points, 4, rng)].tolist() == [0, 1, 2, 3]


def test_medoids_of_equal_points_are_distinct():
    points = np.repeat(np.eye(2, dtype=np.float32), 10, axis=0)
    assert len(set(medoids(points, 6, np.random.default_rng(0)))) == 6


def test_a_window_includes_its_bounds_and_no_unknown_value():
    window = TargetWindow(gap_ev=(1.5, 3.5), r_nd=(None, 0.3))
    assert window.is_hit({"gap_ev": 3.5, "r_nd": -1})
    for gap_ev in (3.51, None, float("nan")):
        assert not window.is_hit({"gap_ev": gap_ev, "r_nd": 0.1})
    assert TargetWindow.from_dict(window.as_dict()) == window


@pytest.mark.parametrize("bounds", [(2, 1), (1, 1), (None, None)])
def test_an_empty_window_is_refused(bounds):
    with pytest.raises(InputError, match="window on gap_ev"):
        TargetWindow(gap_ev=bounds)
