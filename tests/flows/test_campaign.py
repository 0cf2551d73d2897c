from dataclasses import replace

import pytest
from jobflow import run_locally
from toy import Chains, Counter, campaign

from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.learn.target_window import TargetWindow
from jobflow_chromo.schemas.campaign import Effort
from jobflow_chromo.schemas.errors import InputError


def run(maker, store, raise_immediately=True):
    run_locally(maker.make(), store=store, log=False, raise_immediately=raise_immediately)
    return Ledger(store, maker.id).campaign()


def ids(result):
    return [record.pick.id for record in result.records]


def test_the_workflow_extends_itself_and_learns_where_the_hits_are(store):
    guided = run(campaign(generations=4), store)
    at_random = run(campaign(generations=4, surrogate=None), store)
    assert guided.header.finished
    assert [r.generation for r in guided.records] == [0] * 12 + sorted([1, 2, 3, 4] * 4)
    assert len(set(ids(guided))) == len(set(ids(at_random))) == 28
    # 21 of the 900 chains are hits.
    assert sum(r.hit for r in guided.records) >= 6 > 2 >= sum(r.hit for r in at_random.records)


def test_a_hit_is_in_the_window_and_meets_the_evaluators_requirements(store):
    window = TargetWindow(length=(4, 6))
    result = run(campaign(space=Chains(4), objective=window, initial=16), store)
    assert {r.pick.smiles for r in result.records if r.hit} == {"CCCO", "CCCCO", "CCCOO", "CCCCOO"}
    assert not any(record.lead or record.follow_up for record in result.records)


@pytest.mark.parametrize("pack", [0, 1])
def test_only_the_pareto_front_of_confirmed_hits_is_followed_up(store, pack):
    window = TargetWindow(length=(4, 7), skew=(None, 5))
    maker = campaign(
        space=Chains(4), evaluator=Counter(confirmed=True), objective=window, initial=16, pack=pack
    )
    result = run(maker, store)
    assert sum(record.lead for record in result.records) == 5
    followed = {r.pick.smiles: r.follow_up.properties for r in result.records if r.follow_up}
    assert followed == {"CCCO": {"length": 8}, "CCCOO": {"length": 10}}


def test_picks_depend_on_the_seed_and_not_on_packing(store):
    picks = [ids(run(campaign(pack=n, campaign_id=str(n)), store)) for n in (0, 1, 5)]
    assert picks[0] == picks[1] == picks[2] != ids(run(campaign(seed=1), store))


def test_running_again_extends_and_repeats_nothing(store, tmp_path):
    maker = campaign(evaluator=Counter(log=str(tmp_path / "log")), generations=1)
    run(maker, store)
    extended = run(replace(maker, generations=2), store)
    assert sorted((tmp_path / "log").read_text().split()) == sorted(
        record.pick.smiles for record in extended.records
    )
    assert ids(extended) == ids(run(campaign(), store))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"evaluator": Counter(refuses=20)}, "too long to build"),
        ({"evaluator": Counter(refuses=20), "pack": 0}, "too long to build"),
        ({"evaluator": Counter(raises=20)}, "RuntimeError: <b>broke</b>"),
        ({"evaluator": Counter(raises=20), "pack": 0}, "its job ended without a result"),
    ],
)
def test_a_failed_candidate_is_recorded_and_the_campaign_goes_on(store, changes, reason):
    result = run(campaign(**changes), store, raise_immediately=False)
    assert result.header.finished
    assert len(result.records) == 20
    long = [record.pick.smiles.count("C") > 20 for record in result.records]
    assert any(long)
    assert [r.evaluation.reason for r in result.records] == [reason if x else "" for x in long]


def test_a_candidate_past_its_time_budget_fails(store):
    maker = campaign(space=Chains(1), evaluator=Counter(hangs=0), candidate_hours=1e-4)
    (record,) = run(maker, store).records
    assert record.status == "failed"
    assert "time budget" in record.evaluation.reason


def test_a_machines_fault_leaves_candidates_pending_until_it_has_lasted_a_day(store, tmp_path):
    maker = campaign(space=Chains(1), evaluator=Counter(log=str(tmp_path / "log")))
    (tmp_path / "log.fault").write_text("it lasts")
    for _ in range(4):
        result = run(maker, store, raise_immediately=False)
        assert (result.header.finished, result.records[0].status) == (False, "pending")
    ledger = Ledger(store, maker.id)
    faults = [moment - 25 * 3600 for moment in ledger.effort("chain0", False).faults]
    ledger.set_effort("chain0", False, Effort(faults=faults))
    assert "for a day" in run(maker, store).records[0].evaluation.reason


@pytest.mark.parametrize(
    ("effort", "reason"),
    [(Effort(kills=4), ""), (Effort(kills=5), "killed 5 times"), (Effort(wall_s=1e6), "budget")],
)
def test_earlier_jobs_count_against_a_candidate(store, effort, reason):
    maker = campaign(space=Chains(1))
    Ledger(store, maker.id).set_effort("chain0", False, effort)
    (record,) = run(maker, store).records
    assert (record.status == "failed", reason in record.evaluation.reason) == (bool(reason), True)


def test_a_campaign_in_which_everything_fails_still_ends(store):
    result = run(campaign(evaluator=Counter(raises=0)), store)
    assert result.header.finished
    assert [record.status for record in result.records] == ["failed"] * 20


def test_a_small_space_is_used_up(store):
    result = run(campaign(space=Chains(4), generations=9), store)
    assert result.header.finished
    assert sorted(record.pick.index for record in result.records) == list(range(16))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"evaluator": Counter(confirmed=True)}, "evaluator.confirmed was False and is now True"),
        ({"seed": 3}, "seed was 0 and is now 3"),
        ({"objective": TargetWindow(length=(34.5, 40.5))}, "objective names other properties"),
    ],
)
def test_a_named_campaign_refuses_changed_settings(store, changes, message):
    run(campaign(campaign_id="mine", generations=0), store)
    with pytest.raises(InputError, match=message):
        run(campaign(campaign_id="mine", **changes), store)


def test_an_objective_on_an_unknown_property_is_refused(store):
    with pytest.raises(InputError, match="no property 'lenght', only carbon_rich, length, skew"):
        run(campaign(objective=TargetWindow(lenght=(1, 2))), store)


def test_a_campaign_of_a_later_format_is_refused(store):
    maker = campaign(generations=0)
    Ledger(store, maker.id).open(maker.header().model_copy(update={"format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        run(maker, store)


def test_a_worker_with_another_store_refuses_to_go_on(store):
    with pytest.raises(InputError, match="same JOB_STORE"):
        campaign().acquire("a turn", []).run(store)
