import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from monty.json import MontyDecoder
from scipy.stats import norm

from jobflow_chromo import Curve, Desirability, InputError, OverallDesirability
from jobflow_chromo.learn.forecast import _Predicted

CURVES = {"low": Curve(0.1, 0.3), "middle": Curve(0.15, 0.3, target=-6.5, weight=3)}


def acquire(objective, means, spreads, known):
    moments = torch.tensor([[means], [spreads]], dtype=torch.double)
    function = objective.acquisition(_Predicted(moments.shape[-1]), known)
    return function(_Predicted.pack(moments)).exp().tolist()


@pytest.mark.parametrize(
    ("curve", "good", "bad"),
    [
        (Curve(0.1, 0.3), 0.1, 0.3),
        (Curve(5, 2), 5, 2),
        (Curve(1, 2, 10), 9, 8),
        (Curve(1, 2, 10), 11, 12),
    ],
)
def test_a_curve_is_logistic_through_its_two_points(curve, good, bad):
    values = [good, (good + bad) / 2, bad, 2 * bad - good, 1e9 * (bad - good)]
    scores = [Desirability(x=curve).score({"x": value}) for value in values]
    assert scores == pytest.approx([0.8, 0.5, 0.2, 1 / 65, 0])


def test_the_score_is_the_weighted_geometric_mean():
    objective = Desirability(**CURVES)
    assert objective.score({"low": 0.3, "middle": -6.35}) == pytest.approx((0.2 * 0.8**3) ** 0.25)
    assert objective.score({"low": 0.3, "middle": None}) is None
    assert MontyDecoder().process_decoded(objective.as_dict()) == objective


@given(st.floats(0, 0.4), st.floats(-6.8, -6.2))
def test_no_hit_lies_outside_the_zone(low, middle):
    objective = Desirability(0.5, **CURVES)
    (_, most), (left, right) = objective.zone.values()
    assert (low <= most and left <= middle <= right) or not objective.is_hit(
        {"low": low, "middle": middle}
    )
    assert Desirability(x=Curve(5, 2)).zone == {"x": (5, None)}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [((1, 1), "both 1"), ((0.3, 0.1, 5), "good the shorter"), ((1, 2, None, 0), "weight is 0")],
)
def test_an_impossible_curve_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        Curve(*fields)


def test_expected_improvement_is_that_of_plain_sampling():
    objective, known = Desirability(**CURVES), [{"low": 0.25, "middle": -6.3}, {}]
    means, spreads = [[0.15, -6.5], [0.3, -6.2]], [[0.02, 0.05], [0.1, 0.3]]
    draws = np.random.default_rng(0).normal(means, spreads, (4000, 2, 2))
    scores = [
        [objective.score(dict(zip(CURVES, one, strict=True))) for one in two] for two in draws
    ]
    expected = (np.array(scores) - objective.score(known[0])).clip(0).mean(axis=0)
    assert acquire(objective, means, spreads, known) == pytest.approx(expected, rel=0.1)


def test_the_papers_improvement_is_on_the_best_score():
    objective, known = OverallDesirability(x=Curve(1, 2)), [{"x": 1}, {"x": 2}]
    expected = 0.1 * (norm.pdf(-1) - norm.cdf(-1))
    assert acquire(objective, [[0.7]], [[0.1]], known) == pytest.approx([expected], rel=1e-5)
