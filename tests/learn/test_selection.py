import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from jobflow_chromo.learn.gp_surrogate import GPSurrogate
from jobflow_chromo.learn.scoring import Scorer
from jobflow_chromo.learn.selection import medoids, top
from jobflow_chromo.learn.target_window import TargetWindow
from jobflow_chromo.schemas.errors import InputError


@given(st.integers(1, 15_000), st.integers(1, 300), st.integers(0, 99))
def test_the_running_top_equals_a_full_sort(size, keep, seed):
    rng = np.random.default_rng(seed)
    scores = rng.integers(0, 500, size).astype(float)
    taken = rng.choice(size, size // 10, replace=False)
    expected = [i for i in np.argsort(-scores, kind="stable") if i not in set(taken.tolist())]
    found, values = top(size, lambda indices: scores[indices], keep, taken)
    assert found.tolist() == expected[:keep]
    assert values.tolist() == scores[found].tolist()


def test_medoids_take_one_member_of_each_cluster():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(4), [50, 5, 20, 9])
    points = (50 * np.eye(4)[cluster] + rng.normal(size=(84, 4))).astype(np.float32)
    assert cluster[medoids(points, 4, rng)].tolist() == [0, 1, 2, 3]


def test_medoids_of_equal_points_are_distinct():
    points = np.repeat(np.eye(2, dtype=np.float32), 10, axis=0)
    assert len(set(medoids(points, 6, np.random.default_rng(0)))) == 6


class TwoMembers:
    """Predicts each feature as a property, one member adding 1, with a spread of 0.5."""

    def fit(self, features, labels):
        def predict(x):
            mean = torch.stack([x, x + 1]).double()[..., : labels.shape[1]]
            return mean, torch.full_like(mean, 0.5)

        return predict


def test_the_score_is_the_two_dimensional_probability_times_that_of_each_condition():
    x = np.array([[2, 0.2, 0.3], [3.4, -1, -1], [-60, 0, 0]], dtype=np.float32)
    window = TargetWindow(gap_ev=(1.5, 3.5), r_nd=(0, 0.307))
    conditions = np.array([[1.0, 1], [1, -1], [np.nan, 1]])
    scores = Scorer(TwoMembers(), window, x, np.eye(3, 2), conditions)(x)

    members = norm(np.stack([x, x + 1]), 0.5)
    inside = members.cdf([3.5, 0.307, np.inf]) - members.cdf([1.5, 0, 0])
    expected = inside[..., :2].prod(-1).mean(0) * inside[..., 2].mean(0)
    assert np.exp(scores[:2]) == pytest.approx(expected[:2], rel=1e-5)
    assert -1e5 < scores[2] < -1000


def test_the_process_learns_from_partial_labels_with_honest_spreads():
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(400, 5, generator=generator)
    noise = 0.1 * torch.randn(400, generator=generator)
    truth = torch.stack([10 + x[:, 0] + x[:, 1].sin() + noise, x[:, 2].sign()], dim=1).double()
    labels = truth[:80].clone()
    labels[:20, 0] = labels[60:, 1] = torch.nan
    (mean,), (spread,) = GPSurrogate().fit(x[:80], labels)(x[80:])
    error = (mean - truth[80:])[:, 0].abs()
    assert error.mean() < 0.25
    assert 0.8 < (error < 1.645 * spread[:, 0]).double().mean() < 0.99
    assert (mean[:, 1].sign() == truth[80:, 1]).double().mean() > 0.85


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
