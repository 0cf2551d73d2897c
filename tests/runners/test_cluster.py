import json
import os
import re
import subprocess
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pytest
from fireworks import FWorker
from pymongo import MongoClient
from testbed import Cluster, Mongo, free_port, kill, wait_for
from toy import Chains, Counter, campaign

from jobflow_chromo import (
    fetch_campaign,
    load_campaign,
    pause_campaign,
    recover_campaign,
    retry_failed,
    run_campaign,
    submit_campaign,
)
from jobflow_chromo.runners.progress import load_progress
from jobflow_chromo.schemas.errors import InputError

TABLE = "smiles,x\n" + "".join(f"{'C' * n}O,{n}\n" for n in range(1, 30))
LOOKUP = """
preset: hole-transport
space: {table: molecules.csv}
evaluator: {lookup: molecules.csv}
objective: {x: {good: 3, bad: 20}}
strategy: random
initial: 5
batch: 3
pack: 2
generations: """


@pytest.fixture
def toy(tmp_path):
    def make(**changes):
        evaluator = Counter(log=str(tmp_path / "log"), **changes.pop("evaluator", {}))
        settings = {"evaluator": evaluator, "surrogate": None, "initial": 3, "batch": 2}
        return campaign(**settings | changes)

    return make


def begun():
    return Path("log").read_text().split() if Path("log").exists() else []


def finish(folder="out"):
    wait_for(lambda: load_campaign(folder).header.finished)
    return load_campaign(folder)


def write_lookup(generations):
    Path("molecules.csv").write_text(TABLE)
    Path("c.yaml").write_text(f"{LOOKUP}{generations}")


def test_a_campaign_moves_to_workers_without_its_files_and_back(chromo, cluster):
    write_lookup(3)
    assert chromo("run", "c.yaml", "--dir", "whole", "--workers", "1").returncode == 0
    write_lookup(1)
    assert chromo("run", "c.yaml", "--dir", "out", "--workers", "1").returncode == 0
    write_lookup(3)
    submitted = chromo("submit", "c.yaml", "--dir", "out", "--launchpad", cluster.launchpad_file)
    assert re.fullmatch(r"Submitted as out-\w{8}\.\n", submitted.stdout)
    assert "1 ready" in chromo("status", "out").stderr
    assert "chromo fetch" in chromo("run", "c.yaml", "--dir", "out").stderr
    Path("molecules.csv").unlink()
    for category in ("dft", "acquisition"):
        cluster.lasting_worker(category=category)
    finish()

    def ran_on(name):
        ids = cluster.launchpad.get_fw_ids({"name": name})
        return cluster.launchpad.launches.distinct("fworker.name", {"fw_id": {"$in": ids}})

    assert (ran_on("evaluate"), ran_on("acquire")) == (["dft"], ["acquisition"])
    assert cluster.launchpad.fireworks.count_documents({"name": "evaluate"}) == 4
    assert cluster.launchpad.db.outputs.count_documents({}) > 0
    for _ in ("in MongoDB", "back in the folder"):
        for command in ("status", "export"):
            assert chromo(command, "out").stdout == chromo(command, "whole").stdout
        assert "CCCC" in Path(chromo("report", "out").stdout.strip()).read_text()
        chromo("fetch", "out")
    assert not Path("out/cluster.json").exists()


def test_submitting_again_extends_a_running_campaign_and_never_forks_it(cluster, toy):
    for generations in (1, 1, 3):
        submit_campaign(toy(generations=generations), "out", cluster.launchpad_file)
    assert cluster.launchpad.fireworks.count_documents({}) == 1
    assert load_progress("out")[1] == ["Fireworks: 1 ready."]
    with pytest.raises(InputError, match=r"out: .*seed was 0 and is now 1"):
        submit_campaign(toy(seed=1), "out", cluster.launchpad_file)
    cluster.lasting_worker()
    result = finish()
    assert sorted(begun()) == sorted(record.pick.smiles for record in result.records)
    assert len(begun()) == 9

    count = cluster.launchpad.fireworks.count_documents({})
    submit_campaign(toy(generations=3), "out", cluster.launchpad_file)
    assert recover_campaign("out") == []
    cluster.launchpad.rerun_fw(min(cluster.launchpad.get_fw_ids({"name": "evaluate"})))
    wait_for(lambda: not cluster.launchpad.get_fw_ids({"state": {"$ne": "COMPLETED"}}))
    assert cluster.launchpad.fireworks.count_documents({}) == count
    assert load_progress("out") == (result, [])
    assert len(begun()) == 9


def test_a_job_is_left_alone_while_it_lives_and_stops_for_a_pause(
    chromo, cluster, toy, monkeypatch
):
    monkeypatch.setenv("CHROMO_HEARTBEAT_S", "10")
    maker = toy(evaluator={"hangs": 0}, initial=2, generations=0, candidate_hours=1)
    submit_campaign(maker, "out", cluster.launchpad_file)
    assert cluster.worker("singleshot", JOBFLOW_CONFIG_FILE="none.yaml").wait(120) == 0
    assert re.search("same JOB_STORE.*chromo recover", chromo("status", "out").stderr, re.S)
    assert "put 1 lost or fizzled" in chromo("recover", "out").stdout
    worker = cluster.lasting_worker()
    wait_for(begun)
    time.sleep(4)
    assert recover_campaign("out", 3 / 60) == []

    kill(worker)
    assert wait_for(lambda: recover_campaign("out", 1 / 60)) == [
        "put 1 lost or fizzled Fireworks back"
    ]
    cluster.lasting_worker()
    wait_for(lambda: len(begun()) == 2)
    assert pause_campaign("out") == 0
    assert recover_campaign("out") == []
    assert not cluster.launchpad.run_exists()
    assert [record.status for record in load_campaign("out").records] == ["pending"] * 2

    submit_campaign(replace(maker, candidate_hours=1e-4), "out", cluster.launchpad_file)
    assert all("time budget" in record.evaluation.reason for record in finish().records)
    assert len(retry_failed("out")) == 2
    assert not load_campaign("out").header.finished
    assert len(finish().records) == 2


def test_recover_tells_a_new_launch_from_an_old_and_a_pause_from_a_stall(cluster, toy):
    submit_campaign(toy(), "out", cluster.launchpad_file)
    pad = cluster.launchpad
    firework, launch = pad.checkout_fw(FWorker(), ".")
    pad.complete_launch(launch, state="FIZZLED")
    assert recover_campaign("out")
    pad.checkout_fw(FWorker(), ".")
    assert subprocess.check_output(["chromo", "recover", "out"], stderr=subprocess.STDOUT) == b""

    pad.rerun_fw(firework.fw_id)
    pad.pause_wf(firework.fw_id)
    assert recover_campaign("out") == []
    submit_campaign(toy(), "out", cluster.launchpad_file)
    reserved, _ = pad.reserve_fw(FWorker(), ".")
    assert recover_campaign("out") == []
    long_ago = {"$set": {"updated_on": datetime(2000, 1, 1)}}
    pad.fireworks.update_one({"fw_id": reserved.fw_id}, long_ago)
    assert recover_campaign("out")
    assert pad.run_exists()


def test_a_broken_jobflow_yaml_gets_one_message_without_its_text():
    Path("jobflow.yaml").write_text("password: s3cr3t\npassword: s3cr3t")
    environment = os.environ | {"JOBFLOW_CONFIG_FILE": "jobflow.yaml"}
    done = subprocess.run(
        ["chromo", "status", "."], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert done.stderr == "chromo: jobflow.yaml: not valid YAML, or no valid JOB_STORE\n"


def test_each_step_can_be_a_firework(cluster, toy):
    maker = toy(evaluator={"raises": 1}, space=Chains(2), pack=0, generations=1)
    Path("log.fault").touch()
    submit_campaign(maker, "out", cluster.launchpad_file)
    cluster.lasting_worker(category="acquisition")
    cluster.lasting_worker(category="dft")
    records = finish().records
    failed = [record.status == "failed" for record in records]
    assert failed == [record.pick.smiles.count("C") > 1 for record in records]
    assert (sum(failed), len(failed)) == (2, 4)
    assert len(cluster.launchpad.get_fw_ids({"spec._priority": 1})) == 1  # After the fault.


def test_without_jobflow_yaml_the_launchpad_holds_all_and_no_password(
    chromo, tmp_path, monkeypatch
):
    secret = "s3cr3t-w0rd"
    monkeypatch.setenv("JOBFLOW_CONFIG_FILE", "none.yaml")
    with (
        Mongo(tmp_path / "db", "--auth").running() as mongo,
        Cluster(tmp_path, mongo.port, JOBFLOW_CONFIG_FILE="none.yaml", FW_CONFIG_FILE="") as ours,
    ):
        with MongoClient("127.0.0.1", mongo.port) as client:
            client.admin.command("createUser", "me", pwd=secret, roles=["root"])
        plain = ours.launchpad_file.read_text() + "username: me\nauthsource: admin\npassword: "
        write_lookup(1)
        submit = ("submit", "c.yaml", "--dir", "out", "--launchpad", ours.launchpad_file)
        ours.launchpad_file.write_text(f"{plain}not-{secret}")
        refused = chromo(*submit)
        assert (refused.returncode, "Authentication failed" in refused.stderr) == (1, True)
        ours.launchpad_file.write_text(f"{plain}{secret}\npassword: {secret}")
        garbled = chromo(*submit)
        assert (garbled.returncode, "not valid YAML" in garbled.stderr) == (2, True)
        ours.launchpad_file.write_text(plain + secret)
        assert chromo(*submit).returncode == 0
        assert ours.worker().wait(120) == 0
        assert [record.status for record in load_campaign("out").records] == ["ok"] * 8
        chromo("report", "out")
        with MongoClient("127.0.0.1", mongo.port, username="me", password=secret) as client:
            database = client[tmp_path.name]
            stored = repr([list(database[n].find()) for n in database.list_collection_names()])
    files = [p for p in (*Path("out").rglob("*"), *Path().glob("worker-*/**/*")) if p.is_file()]
    assert "FW.json" in {path.name for path in files}
    assert "CampaignTask" in stored
    assert secret not in stored + refused.stderr + garbled.stderr
    assert not [path for path in files if secret.encode() in path.read_bytes()]


def test_a_newer_format_is_refused_wherever_it_is(chromo, cluster, toy):
    name = submit_campaign(toy(), "out", cluster.launchpad_file)
    header = {"uuid": f"campaign/{name}/header"}
    cluster.launchpad.db.outputs.update_one(header, {"$set": {"output.format_version": 2}})
    for command in ("status", "export", "recover", "fetch"):
        refused = chromo(command, "out")
        assert (refused.returncode, "format version 2" in refused.stderr) == (2, True)
    Path("out/cluster.json").write_text(json.dumps({"format_version": 3}))
    assert "format version 3" in chromo("status", "out").stderr


def test_a_local_campaign_with_other_settings_stays_where_it_is(cluster, toy):
    before = run_campaign(toy(generations=0), "out", workers=1, progress=False)
    with pytest.raises(InputError, match=r"evaluator\.confirmed was False"):
        submit_campaign(toy(evaluator={"confirmed": True}), "out", cluster.launchpad_file)
    with pytest.raises(InputError, match="no submitted campaign"):
        fetch_campaign("out")
    assert load_campaign("out") == before


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        (None, 2, "no such file"),
        ("name: x", 2, "'host' is missing"),
        ("host: 127.0.0.1\nport: many", 2, "can't use its host"),
        ("host: 127.0.0.1\nport: {}", 1, "Connection refused; install MongoDB with `micromamba"),
    ],
)
def test_a_bad_launchpad_gets_one_message(chromo, monkeypatch, text, status, message):
    monkeypatch.setattr("jobflow_chromo.runners.mongo._ANSWER_S", 1)
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    write_lookup(1)
    if text:
        Path("pad.yaml").write_text(text.format(free_port()))
    refused = chromo("submit", "c.yaml", "--dir", "out", "--launchpad", "pad.yaml")
    assert refused.returncode == status
    assert re.fullmatch(f"chromo: .*pad.yaml: .*{message}.*\n", refused.stderr)
    assert not Path("out/cluster.json").exists()
