from dataclasses import replace

import pytest
from jobflow import run_locally
from toy import Chains, Counter, LongerChains, campaign

from jobflow_chromo import Ledger, NetworkSurrogate, Stage, Stop, TargetWindow, generation_rows
from jobflow_chromo.schemas.errors import InputError

EARLIER = [
    {"smiles": "C" * c + "O" * o, "length": c + o, "skew": abs(c - o) ** 0.5, "carbon_rich": c > o}
    for c in range(1, 40, 4)
    for o in range(2, 40, 5)
]


def run(maker, store):
    run_locally(maker.make(), store=store, log=False, raise_immediately=True)
    return Ledger(store, maker.id).campaign()


def test_a_later_stage_picks_new_members_with_what_the_first_has_learnt(store):
    window = TargetWindow(length=(44.5, 47.5))
    result = run(campaign(objective=window, stages=[Stage(LongerChains(), 2)]), store)
    assert [one.stage for one in result.generations] == [0, 0, 0, 1, 1]
    assert (result.header.space_size, result.header.planned) == (1800, len(result.records))
    assert all(record.pick.index >= 900 and record.hit for record in result.records[20:])


def test_a_fresh_stage_spreads_out_over_the_children_of_likely_parents(store):
    stage = Stage(LongerChains(), 2, parents=TargetWindow(length=(None, 20.5)), fresh=True)
    result = run(campaign(stages=[stage], surrogate=NetworkSurrogate(1, 200), initial=100), store)
    assert [one.promising_share is None for one in result.generations] == [1, 0, 0, 1, 0]
    later = [record.properties["length"] - 30 for record in result.records[-8:]]
    assert max(later) < 25
    assert max(later[:4]) - min(later[:4]) > 4


def test_each_generation_reports_how_its_model_did(store):
    rows = generation_rows(run(campaign(), store))
    assert rows[0]["promising"] is rows[0]["length_error"] is None
    for row in rows[1:3]:
        assert 0 <= row["promising"] < 0.05
        assert row["length_error"] < 1
        assert row["length_coverage"] >= 0.75
        assert row["hit_rate"] == row["hits"] / 4


def test_the_last_generation_shrinks_to_the_budget_and_a_larger_one_resumes(store):
    maker = campaign(evaluator=Counter(cpu_s=3600), stop=Stop(cpu_hours=18.5), generations=3)
    result = run(maker, store)
    assert (len(result.records), result.header.stopped) == (18, "the CPU-hours are spent")
    more = run(replace(maker, stop=Stop(cpu_hours=100)), store)
    assert (more.records[:18], len(more.records), more.header.stopped) == (result.records, 22, "")


def test_a_campaign_stops_once_it_has_enough(store):
    result = run(campaign(stop=Stop(leads=3), generations=20), store)
    hits = [row["hits"] for row in generation_rows(result)[:-1]]
    assert sum(hits[:-1]) < 3 <= sum(hits)
    assert result.header.stopped == "enough were found"


def test_a_plateau_ends_a_stage_and_the_next_one_starts(store):
    maker = campaign(
        objective=TargetWindow(length=(80, None)),
        generations=9,
        stages=[Stage(LongerChains(), 1)],
        stop=Stop(plateau=2),
    )
    result = run(maker, store)
    assert [one.stage for one in result.generations] == [0, 0, 0, 1]
    assert result.records[-1].hit


def test_earlier_results_guide_generation_0_and_are_not_picked_again(store):
    result = run(campaign(earlier=EARLIER, generations=0, initial=8), store)
    assert sum(record.hit for record in result.records) >= 4
    every = run(campaign(space=Chains(5), earlier=EARLIER, initial=25), store)
    assert len(every.records) == 23
    assert not {r.pick.smiles for r in every.records} & {row["smiles"] for row in EARLIER}


def test_the_model_answers_for_any_candidate(store):
    maker = campaign(initial=30, generations=0)
    result = run(maker, store)
    outside, bad = maker.predict(["C" * 5 + "O" * 32, "N"], result)
    assert outside["length_low"] < 37 < outside["length_high"] < 40
    assert outside["score"] <= outside["carbon_rich_probability"] < 0.1
    assert bad == {"smiles": "N", "reason": "it is no chain"}
    with pytest.raises(InputError, match="too few results"):
        maker.predict(["CO"])
    with pytest.raises(InputError, match="seed was 0"):
        replace(maker, seed=1).predict(["CO"], result)
