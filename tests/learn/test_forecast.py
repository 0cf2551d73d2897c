import numpy as np
import pytest
import torch
from scipy.stats import norm
from toy import Chains

from jobflow_chromo import GPSurrogate, TargetWindow
from jobflow_chromo.learn.forecast import Forecast
from jobflow_chromo.learn.labels import consensus, labels_of
from jobflow_chromo.learn.proxies import Proxy
from jobflow_chromo.schemas.campaign import Pick, Record
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.records import Evaluation

WINDOW = TargetWindow(gap=(1.5, 3.5), r_nd=(0, 0.307))


def record(index, status="ok", details=(), **properties):
    evaluation = Evaluation(status=status, properties=properties, details=dict(details))
    pick = Pick(**Chains().candidate(index).model_dump())
    return Record(pick=pick, generation=0, evaluation=evaluation)


def test_the_score_is_the_two_dimensional_probability_times_that_of_each_condition():
    records = [record(i, gap=i, r_nd=i, low_spin=bool(i)) for i in range(2)]
    forecast = Forecast(Chains(), records, GPSurrogate(), WINDOW, ["low_spin"])
    x = np.array([[2, 0.2, 0.3], [3.4, -1, -1], [-60, 0, 0]])
    mean = np.stack([x, x + 1])
    scores = forecast.score(torch.tensor(np.stack([mean, np.full_like(mean, 0.5)])))

    members = norm(mean, 0.5)
    inside = members.cdf([3.5, 0.307, np.inf]) - members.cdf([1.5, 0, 0])
    expected = inside[..., :2].prod(-1).mean(0) * inside[..., 2].mean(0)
    assert np.exp(scores[:2]) == pytest.approx(expected[:2], rel=1e-5)
    assert -1e5 < scores[2] < -1000


def test_candidates_like_those_that_failed_score_lower():
    records = [
        record(index, "failed") if index % 30 > 14 else record(index, gap=2 + index / 900, r_nd=0.1)
        for index in range(0, 900, 13)
    ]
    forecast = Forecast(Chains(), records, GPSurrogate(), WINDOW)
    safe, doomed = forecast.score(forecast.moments(np.float32([[15, 5], [15, 25]])))
    assert np.exp(doomed - safe) < 0.05


def test_a_functional_that_fails_does_not_shift_the_consensus():
    table = np.arange(6.0)[:, None] + [-1, -0.5, 1.5]
    table[0, 2] = table[1, :2] = table[2] = np.nan
    level, _ = consensus(table)
    assert level == pytest.approx([0, 1, np.nan, 3, 4, 5], nan_ok=True)


def test_labels_come_from_functionals_proxies_and_failures():
    records = [
        record(0, gap=3.0, rough=2.0, spin=True, details={"gap": {"pbe": 2.0, "b3lyp": 4.0}}),
        record(1, gap=4.0, spin=None, details={"gap": {"pbe": None, "b3lyp": 4.0}}),
        record(2, "screened", gap=None, rough=7.0),
        record(3, "failed"),
    ]
    found = labels_of(records, ["gap"], ["spin"], [Proxy("rough", "gap", 1)], torch.device("cpu"))
    assert (found.names, found.flags) == (["gap", "spin", "computed"], ["spin", "computed"])
    expected = [[3, 1, 1], [3, -1, 1], [7.5, np.nan, 1], [np.nan, np.nan, -1]]
    assert found.values.numpy() == pytest.approx(np.array(expected), nan_ok=True)
    assert found.doubts[2, 0] > found.doubts[0, 0] == 0
    assert found.members["gap"][2].tolist() == pytest.approx([8.5, 6.5])


@pytest.mark.parametrize("name", ["abacus", "cuda:99", "meta"])
def test_a_device_that_cannot_work_is_refused(name):
    with pytest.raises(InputError, match=f"device '{name}'"):
        Forecast(Chains(), [], GPSurrogate(), WINDOW, device=name)
