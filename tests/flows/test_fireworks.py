from dataclasses import replace
from pathlib import Path

import pytest
from jobflow import run_locally
from jobflow.managers.fireworks import flow_to_workflow
from jobflow.settings import JobflowSettings
from testbed import CONFIGS
from toy import Counter, campaign

from jobflow_chromo import Ledger, read_campaign


@pytest.fixture
def under_fireworks(cluster):
    """Run a campaign as any other jobflow Flow."""
    cluster.launchpad.reset("", require_password=False)

    def run(maker=None):
        if maker:
            cluster.launchpad.add_wf(flow_to_workflow(maker.make()))
        assert cluster.worker().wait(300) == 0
        with JobflowSettings(CONFIG_FILE=str(cluster.configs / "jobflow.yaml")).JOB_STORE as store:
            return maker and Ledger(store, maker.id).campaign()

    return run


def test_fireworks_makes_the_picks_of_run_locally(under_fireworks, store):
    Path("ligands.smi").write_text("NCCN en\n[O-]C(=O)C([O-])=O ox\nN=CC=N dim\n")
    Path("c.yaml").write_text(
        "{preset: chromophore, level: xtb, space: {ligands: ligands.smi}, "
        "initial: 3, batch: 1, generations: 2}"
    )
    maker = read_campaign("c.yaml")
    run_locally(maker.make(), store=store, log=False, ensure_success=True)
    here, there = Ledger(store, maker.id).campaign(), under_fireworks(maker)

    assert there.header.finished
    assert [record.status for record in there.records] == ["ok"] * 5
    assert [record.pick.log_score is None for record in there.records] == [True] * 3 + [False] * 2
    for ours, theirs in zip(here.records, there.records, strict=True):
        assert ours.pick.id == theirs.pick.id
        assert ours.properties == pytest.approx(theirs.properties, abs=1e-6)


def test_a_fizzled_firework_costs_one_candidate(under_fireworks):
    maker = campaign(evaluator=Counter(raises=15), pack=0, initial=5, batch=2, generations=1)
    result = under_fireworks(maker)
    assert result.header.finished
    failed = [record.status == "failed" for record in result.records]
    assert failed == [record.pick.smiles.count("C") > 15 for record in result.records]
    assert 0 < sum(failed) < len(failed) == 7


def test_the_hole_transport_tutorial_runs_with_its_previews(under_fireworks):
    maker = read_campaign(CONFIGS.parent / "tutorials" / "hole_transport.yaml")
    space = replace(maker.space, max_heavy_atoms=9)
    result = under_fireworks(replace(maker, space=space, initial=2, batch=1, generations=1))
    assert [record.status for record in result.records + result.previews] == ["ok"] * (3 + 4)
    assert all(0 < record.properties["desirability"] < 1 for record in result.records)
    assert set(result.records[-1].pick.predicted) == {"hole_reorganization_ev", "oxidation_v"}


def test_rerunning_an_early_firework_neither_forks_nor_repeats(under_fireworks, cluster, tmp_path):
    maker = campaign(
        evaluator=Counter(log=str(tmp_path / "log")), surrogate=None, initial=3, batch=2
    )
    first = under_fireworks(maker)
    count = cluster.launchpad.fireworks.count_documents({})
    cluster.launchpad.rerun_fw(min(cluster.launchpad.get_fw_ids({"name": "evaluate"})))
    under_fireworks()
    assert cluster.launchpad.fireworks.count_documents({"state": "COMPLETED"}) == count
    assert len((tmp_path / "log").read_text().split()) == len(first.records) == 7
