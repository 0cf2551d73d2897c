import csv
import json
import os
import re
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from jobflow_chromo.presets.campaign_file import read_campaign
from jobflow_chromo.runners.folder import STORE_FILE, open_store

LIGANDS = "name,smiles\nen,NCCN\nox,[O-]C(=O)C([O-])=O\nbroken,C(C\n"
CAMPAIGN = """
preset: chromophore
level: xtb
space: {ligands: ligands.csv}
objective: {gap_ev: [0, 20], r_nd: [0, 1]}
initial: 3
batch: 1
generations: %d
"""


def calculations(folder):
    """Give each stored result of an engine. Its CPU time would change if it were computed again."""
    with open_store(folder) as store:
        found = store.query({"uuid": {"$regex": "^calculation/"}})
        return {document["uuid"]: document["output"] for document in found}


def test_a_killed_run_resumes_without_loss_or_repeat_and_can_be_extended(chromo):
    Path("in").mkdir()
    Path("in/ligands.csv").write_text(LIGANDS)
    Path("in/c.yaml").write_text(CAMPAIGN % 0)
    command = ["run", "in/c.yaml", "--dir", "out", "--workers", "2"]
    environment = os.environ | {"CHROMO_SCRATCH_DIR": str(Path("scratch").resolve())}
    with subprocess.Popen(["chromo", *command], env=environment) as first:
        while not (Path("out", STORE_FILE).exists() and len(calculations("out")) >= 5):
            assert first.poll() is None
            time.sleep(0.1)
        family = psutil.Process(first.pid).children(recursive=True)
        first.kill()
    for process in family:  # Nothing is left running.
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    before = calculations("out")
    assert "Unfinished" in chromo("status", "out").stdout
    assert "pending" in chromo("export", "out").stdout

    Path("in/c.yaml").write_text(CAMPAIGN % 1)
    second = chromo(*command)
    assert (second.returncode, second.stdout.splitlines()[-1]) == (
        0,
        "Finished: 4 of 4, in a space of 8.",
    )
    after = calculations("out")
    assert before.items() <= after.items()
    assert len(after) == 4 * 4  # Two optimisations, the gap and r_ND.

    rows = list(csv.DictReader(chromo("export", "out").stdout.splitlines()))
    assert [row["generation"] for row in rows] == ["0", "0", "0", "1"]
    assert {(row["status"], row["level"], row["lead"]) for row in rows} == {
        ("ok", "gfn2-xtb", "false")
    }
    assert [row["hit"] for row in rows] == [row["low_spin"] for row in rows]
    assert "true" in [row["hit"] for row in rows]
    assert rows[0]["id"] in Path(chromo("report", "out").stdout.strip()).read_text()

    Path("in/c.yaml").write_text(CAMPAIGN.replace("xtb", "dft") % 1)
    changed = chromo(*command)
    assert changed.returncode == 2
    assert "evaluator.level was 'xtb' and is now 'dft'" in changed.stderr
    assert "Finished" in chromo("status", "out").stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "key: value"),
        ("level: xtb", "'preset' is missing"),
        ("preset: chromofore", "did you mean 'chromophore'"),
        ("preset: [a, b]", "unknown preset"),
        ("+generation: 3", "unknown key 'generation'; did you mean 'generations'"),
        ("+space: {ligand: a.csv}", "space: unknown key 'ligand'; did you mean 'ligands'"),
        ("+space: ligands.csv", "space: expected lines"),
        ("+space: {ligands: none.csv}", "none.csv"),
        ("+space: {ligands: bad.csv}", "bad.csv"),
        ("+space: {metals: [Fe]}", "Fe"),
        ("+space: {metals: [Cr(III)]}", "Cr.III."),
        ("+space: {max_heavy_atoms: 1}", "ligand"),
        ("+batch: 0", "batch is 0"),
        ("+batch: many", "batch: .*integer"),
        ("+batch: true", "batch can't be true"),
        ("+initial: 1000000", "initial is 1000000, but must be between 1 and 5000"),
        ("+level: ccsd", "level: .*'dft' or 'xtb'"),
        ("+functionals: [b3lpy]", "b3lpy"),
        ("+functionals: []", "functionals"),
        ("+basis: 6-31x", "6-31x"),
        ("+objective: {gap_ev: [3.5, 1.5]}", "window on gap_ev is empty"),
        ("+objective: {gap_ev: [1,5, 3,5]}", "objective.gap_ev"),
        ("+objective: {gap_ev: [.nan, 3]}", "objective.gap_ev"),
        ("+seed: 1\nseed: 2", "line 3: .*duplicate"),
        ("+space:\n\tligands: a.csv", "line 3"),
        ("+seed: !!python/object/apply:os.getpid []", "line 2"),
        ("+seed: " + "[" * 500, "depth"),
        pytest.param("+#" + "x" * 70_000, "limit", id="large"),
    ],
)
def test_a_broken_campaign_gets_one_message_before_anything_starts(chromo, text, message):
    Path("bad.csv").write_text("smiles\nCCCC\n")
    Path("c.yaml").write_text(re.sub(r"^\+", "preset: chromophore\n", text))
    result = chromo("run", "c.yaml", "--dir", "out")
    assert (result.returncode, result.stdout) == (2, "")
    assert re.fullmatch(f"chromo: c.yaml.*{message}.*\n", result.stderr)
    assert not Path("out").exists()


@pytest.mark.parametrize("command", ["status", "export", "report"])
def test_a_folder_without_a_campaign_is_named_and_left_alone(chromo, command):
    result = chromo(command, ".")
    assert (result.returncode, list(Path().iterdir())) == (2, [])
    assert "no campaign here" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_from_init_is_a_campaign_however_it_is_saved(chromo, encoding):
    Path("c.yaml").write_text(chromo("init", "chromophore").stdout, encoding, newline="\r\n")
    Path("short.yaml").write_text("preset: chromophore\nlevel: xtb\nspace:\n")
    assert read_campaign("c.yaml").id == read_campaign("short.yaml").id


def test_the_defaults_are_the_papers():
    Path("c.yaml").write_text("preset: chromophore")
    maker = read_campaign("c.yaml")
    assert maker.objective.zone == {"gap_ev": (1.5, 3.5), "r_nd": (0, 0.307)}
    assert maker.evaluator.level_of_theory == "consensus-23/lacvp*//b3lyp/lacvp*"


def test_the_papers_strategy_has_no_funnel():
    Path("c.yaml").write_text("preset: chromophore")
    Path("paper.yaml").write_text("preset: chromophore\nstrategy: paper")
    assert (read_campaign("c.yaml").funnel, read_campaign("paper.yaml").funnel) == (True, False)


def test_estimate_grows_with_the_work_asked_for(chromo):
    def estimate(text):
        Path("c.yaml").write_text(f"preset: chromophore\nspace: {{ligands: ligands.csv}}\n{text}")
        lines = [line.split(": ") for line in chromo("estimate", "c.yaml").stdout.splitlines()]
        assert lines[:2] == [["space", "8"], ["picks", "8"]]
        return [float(value) for _, value in lines[2:]]

    Path("ligands.csv").write_text(LIGANDS)
    (xtb,), (paper,) = estimate("level: xtb"), estimate("strategy: paper")
    (whole, screened), (b3lyp, _) = estimate(""), estimate("functionals: b3lyp\ngeometry: xtb")
    assert 0 < xtb < screened < b3lyp < whole == paper < estimate("basis: def2-tzvp")[0]


def test_space_counts_complexes_and_reports_rejected_rows(chromo):
    Path("ligands.csv").write_text(LIGANDS)
    counts = json.loads(chromo("space", "ligands.csv", "--json").stdout)
    (rejected,) = counts.pop("rejected")
    assert counts == {"ligands": 2, "base_complexes": 8, "functionalized_complexes": 0}
    assert rejected["row"] == 4
    assert f"row 4: {rejected['reason']}" in chromo("space", "ligands.csv").stdout
