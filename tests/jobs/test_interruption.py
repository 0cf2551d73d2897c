"""Calculations that are cut short, and go on elsewhere."""

import io
import os
import signal
import subprocess
import sys
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from jobflow import run_locally
from molecules import WATER, run
from slow_engine import FUNCTIONALS, Slow, solved
from solving import Solving
from testbed import kill, wait_for
from toy import Chains, campaign

from jobflow_chromo import (
    EnergyMaker,
    FunctionEvaluator,
    Ledger,
    TargetWindow,
    fetch_campaign,
    load_campaign,
    run_campaign,
    submit_campaign,
    write_logs,
)
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.jobs.cache import run_cached
from jobflow_chromo.jobs.starts import built_once
from jobflow_chromo.jobs.stint import CURRENT_STINT, Stint

FUNCTION = """
import time
calls = []
def f(smiles):
    calls.append(smiles)
    import slow_module
    try:
        time.sleep(60 if len(calls) == 1 else 0)
    except BaseException:
        raise SystemError("as a compiled module may") from None
    return {"x": len(calls) + slow_module.whole}
"""


@pytest.fixture(scope="module")
def energies():
    document = run(EnergyMaker(functionals=FUNCTIONALS, basis="6-31g").make(WATER))
    return pytest.approx({name: document.energy(name) for name in FUNCTIONALS}, abs=1e-5)


@pytest.fixture
def maker(tmp_path):
    evaluator, window = Solving(Slow(str(tmp_path))), TargetWindow(pbe=(-80, -70))
    return campaign(space=Chains(1), evaluator=evaluator, objective=window, surrogate=None)


def test_near_its_wall_time_a_calculation_goes_on_in_a_new_firework(cluster, maker, energies):
    submit_campaign(maker, "out", cluster.launchpad_file)
    cluster.lasting_worker(category="acquisition")
    wait_for(lambda: cluster.launchpad.get_fw_ids({"name": "evaluate"}))
    Path("hold").touch()
    end = time.time() + 25
    assert cluster.worker(category="dft", CHROMO_END_TIME=str(end)).wait(120) == 0
    assert solved() == FUNCTIONALS[:2]
    Path("hold").unlink()
    assert cluster.worker(category="dft", CHROMO_END_TIME="1").wait(120) == 0
    assert solved() == FUNCTIONALS[:2]
    cluster.worker(category="dft")
    wait_for(lambda: load_campaign("out").header.finished)
    assert solved() == FUNCTIONALS
    assert load_campaign("out").records[0].properties == energies
    assert len(cluster.launchpad.get_fw_ids({"name": "evaluate", "state": "COMPLETED"})) == 3
    assert cluster.launchpad.db["blobs.files"].count_documents({}) == 1  # The settings alone.


def test_after_a_kill_it_goes_on_from_its_checkpoint_even_in_another_store(
    cluster, maker, energies, tmp_path, monkeypatch
):
    monkeypatch.setenv("CHROMO_SCRATCH_DIR", str(tmp_path / "scratch"))
    monkeypatch.setenv("CHROMO_HEARTBEAT_S", "0.1")
    submit_campaign(maker, "out", cluster.launchpad_file)
    Path("hold").touch()
    worker = cluster.lasting_worker(CHROMO_CHECKPOINT_S="0.1")
    wait_for(Path("held").exists)
    time.sleep(1.5)
    kill(worker)
    assert len(list(Path("scratch").iterdir())) == 1
    Path("hold").unlink()
    fetch_campaign("out")
    (record,) = run_campaign(maker, "out", workers=1, progress=False).records
    assert (solved(), record.properties) == (FUNCTIONALS, energies)
    assert list(Path("scratch").iterdir()) == []
    (log,) = write_logs("out", record.pick.id).glob("energy-*/worker.log")
    assert log.read_text().split() == FUNCTIONALS
    assert "6-31g" in log.with_name("input.json").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_local_runner_saves_and_cleans_up_when_it_is_stopped(maker, energies, number, tmp_path):
    maker.save(tmp_path / "m.json")
    code = "import jobflow_chromo as c; c.run_campaign(c.CampaignMaker.load('m.json'), 'out', 1)"
    # A test run that was started in the background hands on an ignored SIGINT.
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {code}"
    Path("hold").touch()
    environment = os.environ | {"CHROMO_SCRATCH_DIR": str(tmp_path / "scratch")}
    runner = subprocess.Popen([sys.executable, "-c", code], env=environment, start_new_session=True)
    try:
        wait_for(Path("held").exists)
        runner.send_signal(number)
        runner.wait(60)
        wait_for(lambda: not any(Path("scratch").iterdir()), 30)
        Path("hold").unlink()
        (record,) = run_campaign(maker, "out", workers=1, progress=False).records
    finally:
        kill(runner)
    assert (solved(), record.properties) == (FUNCTIONALS, energies)


def test_a_lone_calculation_replaces_itself(energies, tmp_path, store):
    Path("hold").write_text("once")
    job = EnergyMaker(engine=Slow(str(tmp_path)), functionals=FUNCTIONALS, basis="6-31g").make(
        WATER
    )
    responses = run_locally(job, store=store, log=False, raise_immediately=True)[job.uuid]
    assert {name: responses[2].output.energy(name) for name in FUNCTIONALS} == energies
    assert solved() == FUNCTIONALS


def test_the_time_budget_holds_when_each_step_is_a_job(maker, store):
    Path("hold").touch()
    maker.pack, maker.candidate_hours = 0, 2e-4
    run_locally(maker.make(), store=store, log=False, raise_immediately=True)
    (record,) = Ledger(store, maker.id).campaign().records
    assert (record.status, "time budget" in record.evaluation.reason) == ("failed", True)


def test_an_interruption_waits_for_an_import_and_is_never_a_failure(store, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    Path("slow_module.py").write_text(
        "import signal; signal.raise_signal(signal.SIGURG); whole = 1"
    )
    Path("mine.py").write_text(FUNCTION)
    evaluator, window = FunctionEvaluator("mine:f"), TargetWindow(x=(0, 9))
    maker = campaign(space=Chains(1), evaluator=evaluator, objective=window, surrogate=None)
    run_locally(maker.make(), store=store, log=False, raise_immediately=True)
    assert Ledger(store, maker.id).campaign().records[0].properties == {"x": 3}


def test_a_later_job_starts_from_the_first_ones_geometry(store):
    moved = WATER.copy().translate_sites(vector=[1e-4, 0, 0])
    with CURRENT_STINT.set(Stint(Ledger(store, "c"), "water", False, 1.0)):
        assert (built_once("O", lambda _: WATER).cart_coords == WATER.cart_coords).all()
        assert (built_once("O", lambda _: moved).cart_coords == WATER.cart_coords).all()


@dataclass
class OnFullDisk(XTB):
    def command(self):
        return [sys.executable, "-c", "open('/dev/full', 'w', buffering=1).write('a line\\n')"]


def test_a_full_disk_is_no_failure_of_the_calculation(store):
    request = EnergyMaker(engine="xtb").request(WATER)
    with pytest.raises(OSError, match=r"CHROMO_SCRATCH_DIR.*No space left"):
        run_cached(store, OnFullDisk(), request, Path())
    run_cached(store, XTB(), request, Path())
    (log,) = store.query({"uuid": {"$regex": "^log/"}})
    assert set(zipfile.ZipFile(io.BytesIO(log["output"])).namelist()) == {
        "input.json",
        "worker.log",
    }
