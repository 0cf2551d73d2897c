import numpy as np
import pytest

from jobflow_chromo.learn.proxies import Proxy, estimates, limits

CHEAP, BETTER = Proxy("cheap", "gap", first_margin=1.5), Proxy("better", "gap", first_margin=1.0)


def labels(count, offset, noise, seed=0):
    rng = np.random.default_rng(seed)
    gaps = rng.uniform(2, 8, count)
    return [{"gap": gap, "cheap": gap - rng.normal(offset, noise)} for gap in gaps]


def test_the_margin_starts_wide_and_narrows_to_what_the_labels_show():
    assert CHEAP.calibrate([{"cheap": 3.0}, {"gap": 3.0, "cheap": None}]) == pytest.approx((0, 1.5))
    assert CHEAP.calibrate(labels(1, 0.4, 0.1))[1] > 0.9
    offset, margin = CHEAP.calibrate(labels(200, 0.4, 0.1))
    assert offset == pytest.approx(0.4, abs=0.02)
    assert 0.23 < margin < 0.45


def test_a_poor_proxy_widens_its_margin():
    assert CHEAP.calibrate(labels(20, 0, 2.0))[1] > 3


@pytest.mark.parametrize("count", [3, 10, 50])
def test_the_next_label_is_seldom_past_the_margin(count):
    missed = 0
    for seed in range(300):
        *earlier, last = labels(count + 1, 0.3, 0.25, seed)
        offset, margin = CHEAP.calibrate(earlier)
        missed += last["gap"] < last["cheap"] + offset - margin
    assert missed <= 6


def test_no_earlier_hit_would_have_been_screened_out():
    rows = [*labels(100, 0, 0.01), {"gap": 3.4, "cheap": 6.0}]
    found = limits({"gap": (None, 3.5), "size": (1, 2)}, [CHEAP, Proxy("x", "y", 1)], rows)
    assert found.keys() == {"gap", "size", "cheap"}
    assert found["cheap"][0] is None
    assert found["cheap"][1] >= 6.0


def test_a_missing_label_is_estimated_from_its_best_proxy():
    whole = [{"gap": 5.0, "better": 4.9, "cheap": 4.0}] * 99
    partial = [{"cheap": 2.0}, {"cheap": 2.0, "better": 7.0, "gap": None}, {}]
    values, doubts = estimates(partial + whole, "gap", [CHEAP, BETTER])
    assert values[:4] == pytest.approx([2.99, 7.099, np.nan, 5.0], nan_ok=True)
    assert doubts[0] > doubts[1] > doubts[3] == 0
