"""The packaged model, on its own and in campaigns."""

import csv
import io
from pathlib import Path

import pytest
from jobflow import run_locally

from jobflow_chromo import Ledger, load_model, read_campaign
from jobflow_chromo.learn.absorption.model import AbsorptionModel
from jobflow_chromo.runners.shipping import pack, unpack

NILE_RED = "CCN(CC)c1ccc2nc3c4ccccc4c(=O)cc-3oc2c1"
CYANINES = [f"CN(C){'C=C' * n}C=[N+](C)C" for n in range(1, 6)]
PLAIN = [f"{'C' * n}{end}" for n in (1, 2, 3) for end in ("c1ccccc1", "c1ccncc1", "Oc1ccccc1")]
CAMPAIGN = """
preset: hole-transport
space: {table: dyes.smi}
objective: {absorption_nm: {target: 520, good: 40, bad: 120}}
"""


@pytest.fixture(scope="module")
def model():
    return load_model()


def run(text, store):
    Path("dyes.smi").write_text("\n".join([*PLAIN, *CYANINES, NILE_RED]))
    Path("c.yaml").write_text(CAMPAIGN + text)
    maker = unpack(pack(read_campaign("c.yaml"), store), store)
    run_locally(maker.make(), store=store, log=False, raise_immediately=True)
    return Ledger(store, maker.id).campaign().records


def test_it_knows_solvatochromism_and_the_vinylene_shift(model):
    assert AbsorptionModel.packaged.stat().st_size < 15e6
    hexane, methanol = (
        row["absorption_nm"] for row in model.predict([NILE_RED] * 2, ["hexane", "CO"])
    )
    assert 470 < hexane < methanol - 15 < 560
    series = [row["absorption_nm"] for row in model.predict(CYANINES, "dcm")]
    assert series == sorted(series)
    assert series[-1] - series[0] > 200


def test_neither_spelling_nor_company_changes_a_prediction(model):
    (alone,) = model.predict(["O=C1C=C2Oc3cc(N(CC)CC)ccc3N=C2c2ccccc12"], "MeOH")
    among = model.predict([*PLAIN, NILE_RED], "methanol")[-1]
    assert alone["absorption_nm"] == pytest.approx(among["absorption_nm"], abs=0.11)
    assert alone["absorption_low_nm"] < alone["absorption_nm"] < alone["absorption_high_nm"]


def test_strange_dyes_get_a_caution(model):
    rows = model.predict([NILE_RED, "Cl[Pt]1(Cl)<-n2ccccc2-c2ccccn->12", "CCCC"], "ethanol")
    assert rows[0]["caution"] == ""
    assert "metal" in rows[1]["caution"]
    assert "no π system" in rows[2]["caution"]


def test_the_command_takes_one_dye(chromo):
    (row,) = csv.DictReader(io.StringIO(chromo("predict", NILE_RED, "--solvent", "DMSO").stdout))
    assert 500 < float(row["absorption_nm"]) < 600
    for arguments in ((NILE_RED,), ("C(", "--solvent", "O"), ("C", "--solvent", "DSMO")):
        assert chromo("predict", *arguments).returncode == 2


def test_a_campaign_can_aim_at_a_colour(store, model):
    records = run("evaluator: {absorption: {solvent: ethanol}}\ninitial: 15\ngenerations: 0", store)
    (red,) = [record for record in records if record.pick.smiles == NILE_RED]
    assert red.properties["absorption_nm"] == model.predict([NILE_RED], "CCO")[0]["absorption_nm"]
    assert red.hit
    assert not any(record.hit for record in records if record.pick.smiles in PLAIN)


def test_as_a_first_guess_it_guides_generation_0_and_then_learns_its_error(store, model):
    Path("lab.py").write_text(
        "from jobflow_chromo import load_model\nmodel = load_model()\n"
        "def f(s): return {'absorption_nm': model.predict([s], 'CCO')[0]['absorption_nm'] + 30}"
    )
    text = "evaluator: {function: 'lab.py:f'}\nfirst_guess: {solvent: ethanol}\n"
    records = run(text + "initial: 2\nbatch: 6\ngenerations: 2", store)
    assert not {record.pick.smiles for record in records[:2]} & set(PLAIN)
    misses = [r.properties["absorption_nm"] - r.pick.predicted["absorption_nm"][0] for r in records]
    assert misses[:8] == pytest.approx([30] * 8, abs=0.3)
    assert misses[8:] == pytest.approx([0] * 6, abs=3)
