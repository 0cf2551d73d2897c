import numpy as np
import pytest

from jobflow_chromo.report.quantities import quantities, wanted
from jobflow_chromo.report.ranking import pareto_front, ranked
from jobflow_chromo.schemas.records import Evaluation


def test_leads_come_first_and_misses_by_their_distance(make_campaign):
    rows = {
        "unknown": {"properties": {"a": float("nan")}},
        "far": {"properties": {"a": -3.0}},
        "near": {"properties": {"a": 2.5}},
        "failed": {"properties": {"a": 1.0}, "status": "failed"},
        "refuted": {"properties": {"a": 0.2}, "hit": True, "follow_up": Evaluation()},
        "hit": {"properties": {"a": 0.1}, "hit": True},
        "high lead": {"properties": {"a": 1.5}, "hit": True, "confirmed": True},
        "low lead": {"properties": {"a": 1.2}, "hit": True, "confirmed": True},
    }
    campaign = make_campaign({"a": (0, 2)}, *({"id": name} | row for name, row in rows.items()))
    order = [record.pick.id for record in ranked(campaign)]
    assert order == ["low lead", "high lead", "hit", "refuted", "near", "far", "unknown"]


@pytest.mark.parametrize(
    ("bounds", "curve", "badness"),
    [
        ((0, 9), None, lambda b: b),
        ((0, None), None, lambda b: -b),
        ((0, 9), {"good": 1, "bad": 2, "target": 5}, lambda b: abs(b - 5)),
    ],
)
def test_the_front_is_that_of_comparing_every_pair(make_campaign, bounds, curve, badness):
    points = np.random.default_rng(1).integers(0, 10, (30, 2)).tolist() * 2
    rows = [{"properties": {"a": a, "b": b}} for a, b in points]
    campaign = make_campaign(
        {"a": (None, 9), "b": bounds}, *rows, recipe={"objective": {"b": curve}}
    )
    costs = [(a, badness(b)) for a, b in points]
    beaten = [any(o != c and o[0] <= c[0] and o[1] <= c[1] for o in costs) for c in costs]
    front = pareto_front(campaign, campaign.records, "a", "b")
    assert sorted(r.pick.index for r in front) == [i for i, lost in enumerate(beaten) if not lost]


def test_a_number_is_joined_with_its_spread():
    properties = {"gap_ev": 3.0, "gap_spread_ev": 0.2, "split": 2.0, "unknown": None}
    properties |= {"nm": 500.0, "nm_spread": 9.0, "nm_least": 490.0, "nm_most": 512.0}
    details = {"split": {"pbe": 1.0, "pbe0": 3.0}}
    assert quantities(Evaluation(properties=properties, details=details)) == {
        "gap_ev": (3.0, 0.2, None),
        "split": (2.0, 1.0, None),
        "nm": (500.0, 9.0, (490.0, 512.0)),
    }


@pytest.mark.parametrize(
    ("objective", "words"),
    [
        ({"a": [1, 2], "b": [None, 3]}, "a from 1 to 2, b up to 3"),
        ({"needed": 1, "required": ["b"]}, "at least 1 of a from 1 to 2, b up to 3, always with b"),
        ({"hit_score": 0.8}, "desirability from 0.8, which needs a from 1 to 2, b up to 3"),
    ],
)
def test_the_zone_is_not_always_all_that_makes_a_hit(make_campaign, objective, words):
    campaign = make_campaign({"a": (1, 2), "b": (None, 3)}, recipe={"objective": objective})
    assert wanted(campaign) == words
