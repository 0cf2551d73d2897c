import csv
import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from dyes import write_tables
from jobflow import run_locally

from jobflow_chromo import (
    AbsorptionTrainingMaker,
    InputError,
    Paper,
    Stack,
    load_model,
    read_computed,
    read_measured,
    stored_model,
)
from jobflow_chromo.learn.absorption.feature_selection import select_features
from jobflow_chromo.learn.absorption.training_set import TrainingSet
from jobflow_chromo.learn.archive import from_bytes, to_bytes

SMALL = {"networks": 1, "width": 24, "depth": 2, "epochs": 40, "rounds": 400}


def errors(model, unseen):
    rows = model.predict(list(unseen), "n-Hexane")
    return np.array([row["absorption_nm"] for row in rows]) - list(unseen.values())


def test_the_command_trains_a_model_that_predicts_unseen_dyes(chromo):
    unseen = write_tables()
    sizes = [part for name, size in SMALL.items() for part in ("--setting", f"{name}={size}")]
    train = ("train", "absorption", "train.csv", "--low-fidelity", "computed.csv", *sizes)
    Path("m.zip.training").mkdir()
    Path("m.zip.training/notes").touch()
    trained = chromo(*train, "--out", "m.zip", "--workers", 1)
    assert (trained.returncode, "308 rows" in trained.stdout) == (0, True)
    assert [path.name for path in Path("m.zip.training").iterdir()] == ["notes"]
    model = load_model("m.zip")
    assert abs(errors(model, unseen)).mean() < 8  # They spread over ±55 nm.
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile("m.zip").namelist()} == {
        "npy",
        "json",
    }

    Path("ask.csv").write_text(
        "SMILES;Solvent\nCOC=CC=CC=O;ethanol\nC(C;CO\nCOC=CC=CC=O;\nCC=C;gin"
    )
    asked = chromo("predict", "ask.csv", "--model", "m.zip", "--solvent", "hexane")
    polar, broken, plain, unknown = csv.DictReader(io.StringIO(asked.stdout))
    assert 5 < float(polar["absorption_nm"]) - float(plain["absorption_nm"]) < 19
    assert (polar["nearest_1_similarity"], polar["nearest_1_nm"]) == ("1.0", "311")
    assert (broken["absorption_nm"], "SMILES" in broken["reason"]) == ("", True)
    assert "'gin' is no known name" in unknown["reason"]

    refused = chromo(*train, "--out", "train.csv")
    assert (refused.returncode, "not overwritten" in refused.stderr) == (2, True)
    parts = from_bytes(Path("m.zip").read_bytes())
    parts["model"]["card"]["format_version"] = 2
    Path("later.zip").write_bytes(to_bytes(parts))
    with pytest.raises(InputError, match=r"later\.zip: it has format version 2"):
        load_model("later.zip")


def test_the_papers_method_learns_and_a_flow_made_again_repeats_nothing(store, monkeypatch):
    unseen = write_tables()
    recipe = Paper(filters=2, columns=32, epochs=2, candidates=12, rounds=100, trials=5)
    tables = read_measured("train.csv"), (), [read_computed("computed.csv")]
    for name in ("first.zip", "second.zip"):
        flow = AbsorptionTrainingMaker(recipe).make(store, *tables)
        run_locally(flow, store=store, log=False, raise_immediately=True)
        stored_model(store, flow.output.resolve(store), name)
        monkeypatch.setattr(Paper, "fit", None)
    model = load_model("second.zip")
    assert model.digest == load_model("first.zip").digest
    assert abs(errors(model, unseen)).mean() < 15
    assert any("table 1" in name for name in model.importances)


def test_selection_keeps_what_matters_once():
    rng = np.random.default_rng(0)
    table = rng.uniform(1, 2, (600, 30)).astype(np.float32)
    table[:, 7] = 2 * table[:, 3]
    targets = 3 * table[:, 3] + np.sin(8 * table[:, 20])
    chosen = select_features((table[:500], targets[:500]), (table[500:], targets[500:]), 20, 60, 1)
    plain = {top for top, bottom in chosen if bottom < 0}
    assert (len(chosen) <= 5, 20 in plain, {3, 7} <= plain) == (True, True, False)


def test_the_validation_table_is_a_fold_of_its_own():
    write_tables()
    peaks = read_measured("train.csv")
    data = TrainingSet.of(peaks[:-20], peaks[-20:])
    assert data.split(0)[1].tolist() == list(range(len(peaks) - 20, len(peaks)))
    assert np.ptp(np.bincount(data.fold)[1:]) <= 2
    with pytest.raises(InputError, match="at least 30 measured dyes, not 5"):
        TrainingSet.of(peaks[:10])
    with pytest.raises(InputError, match="epochs is 0"):
        Stack(epochs=0)
