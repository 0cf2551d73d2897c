import numpy as np
import pytest
import torch

from jobflow_chromo import GPSurrogate, NetworkSurrogate
from jobflow_chromo.schemas.protocols import Labels


def problem(count, noise=torch.randn):
    """Give features, a smooth property with noise, and a flag."""
    torch.manual_seed(0)
    x = torch.randn(count, 5)
    smooth = 10 + x[:, 0] + (2 * x[:, 1]).sin() + 0.1 * noise(count)
    return x, torch.stack([smooth, x[:, 2].sign()], dim=1).double()


def fit(surrogate, x, values, doubts=None, members=None, generations=None):
    labels = Labels(
        names=["gap", "flag"],
        flags=["flag"],
        values=values,
        doubts=torch.zeros_like(values) if doubts is None else doubts,
        members=members or {},
        generations=torch.zeros(len(values)) if generations is None else generations,
    )
    return surrogate.fit(x[: len(values)], labels, x)


@pytest.mark.parametrize(
    ("surrogate", "count"),
    [(GPSurrogate(), 200), (GPSurrogate(inducing=60), 500), (NetworkSurrogate(2, 100), 500)],
)
def test_a_surrogate_learns_from_partial_labels_with_honest_spreads(surrogate, count):
    x, truth = problem(count + 1000)
    known = truth[:count].clone()
    known[:20, 0] = known[-40:, 1] = torch.nan
    with torch.no_grad():
        (mean,), (spread,) = fit(surrogate, x, known)(x[count:])
    error = (mean - truth[count:])[:, 0].abs()
    assert error.mean() < 0.45  # A straight line is off by 0.6.
    assert 0.83 < (error < 1.645 * spread[:, 0]).double().mean() < 0.97
    assert (mean[:, 1].sign() == truth[count:, 1]).double().mean() > 0.88


def test_intervals_hold_under_heavy_tails():
    x, truth = problem(1400, lambda count: 4 * torch.randn(count) ** 3)
    (mean,), (spread,) = fit(GPSurrogate(), x, truth[:400])(x[400:])
    covered = (mean - truth[400:])[:, 0].abs() < 1.645 * spread[:, 0]
    assert 0.87 < covered.double().mean() < 0.94


def test_a_doubted_label_counts_for_less():
    x, truth = problem(300)
    known, doubts = truth[:100].clone(), torch.zeros(100, 2)
    known[50:, 0] += 2 * torch.randn(50)
    doubts[50:, 0] = 2
    errors = [
        (fit(GPSurrogate(), x, known, told)(x[100:])[0][0] - truth[100:])[:, 0]
        for told in (None, doubts)
    ]
    assert errors[1].abs().mean() < 0.85 * errors[0].abs().mean()


def test_the_networks_have_a_member_a_functional_and_learn_on_from_generation_0():
    x, truth = problem(260)
    members = {"gap": truth[:, :1] + torch.tensor([0, -0.5, 1.0])}
    generations = (torch.arange(260) >= 200).long()
    model = fit(NetworkSurrogate(1, 40), x, truth, None, members, generations)
    first = fit(NetworkSurrogate(1, 40), x, truth[:200], None, None, generations[:200])
    with torch.no_grad():
        mean, before = model(x)[0][..., 0], first(x)[0][0, :, 0]
    assert (mean - mean[0]).mean(dim=1).numpy() == pytest.approx([0, -0.5, 1], abs=0.15)
    assert 0 < (mean[0] - before).abs().mean() < 0.2
    assert np.shape(model.posterior(x[:7, None]).mean) == (7, 3, 1, 2)
