"""The evaluator and the objective of the tutorial, as a module outside the package."""

import json
from importlib import import_module
from pathlib import Path

from jobflow import run_locally
from toy import Chains

from jobflow_chromo import CampaignMaker, Ledger
from jobflow_chromo.runners.shipping import pack, unpack

NOTEBOOK = Path(__file__).parents[1] / "tutorials" / "7_your_own_parts.ipynb"


def test_the_documented_parts_travel_and_steer_a_campaign(store, monkeypatch, tmp_path):
    exec("".join(json.loads(NOTEBOOK.read_text("utf-8"))["cells"][1]["source"]))
    monkeypatch.syspath_prepend(tmp_path)
    own = import_module("greasy")
    maker = CampaignMaker(Chains(12), own.LogP(), own.Greasiest(3.3), initial=8, batch=2)
    maker.generations = 1
    run_locally(unpack(pack(maker, store), store).make(), store=store, raise_immediately=True)

    records = Ledger(store, maker.id).campaign().records
    values = [record.properties["logp"] for record in records]
    assert min(values[8:]) > max(values[:8])
    assert [record.hit for record in records] == [value >= 3.3 for value in values]
    assert any(record.hit for record in records)
