import csv
import re
import shutil
from pathlib import Path

import pytest

from jobflow_chromo import read_campaign

TABLE = "smiles,hr,homo\n" + "".join(
    f"{'C=C' * n}{end},{0.5 / n},{-6 - len(end) / 4}\n"
    for n in range(1, 9)
    for end in ("", "O", "OC", "C#N")
)
REPLAY = """
preset: hole-transport
space: {table: m.csv}
evaluator: {lookup: m.csv}
objective:
  hr: {good: 0.1, bad: 0.3}
  homo: {target: -6.5, good: 0.15, bad: 0.3}
initial: 6
batch: 2
generations: %d
previews: 10
"""
OWN = "objective: {x: {good: 1, bad: 2}}\nevaluator: "


def test_a_replay_runs_moves_extends_and_reports(chromo):
    Path("a").mkdir()
    Path("a/m.csv").write_text(TABLE)
    Path("a/c.yaml").write_text(REPLAY % 1)
    assert "Previews: 10," in chromo("run", "a/c.yaml", "--dir", "out", "--workers", 1).stdout
    shutil.move("a", "b")
    Path("b/c.yaml").write_text(REPLAY % 2)
    assert "Finished: 10 of 10" in chromo("run", "b/c.yaml", "--dir", "out", "--workers", 1).stdout
    truth = {row["smiles"]: row["hr"] for row in csv.DictReader(TABLE.splitlines())}
    rows = list(csv.DictReader(chromo("export", "out").stdout.splitlines()))
    assert [row["hr"] for row in rows] == [truth[row["smiles"]] for row in rows]
    assert {(row["level"], row["lead"]) for row in rows} == {("lookup", "false")}
    best = max(rows, key=lambda row: float(row["desirability"]))
    page = Path(chromo("report", "out").stdout.strip()).read_text()
    assert page.split("<h3>")[1].startswith(best["id"] + "<")
    [asked] = csv.DictReader(
        chromo("ask", "b/c.yaml", "C=CC=CN", "--dir", "out").stdout.splitlines()
    )
    assert float(asked["hr_low"]) < float(asked["hr"]) < float(asked["hr_high"])

    Path("b/m.csv").write_text(TABLE.replace(",0.5,", ",0.4,"))
    assert "evaluator.digest" in chromo("run", "b/c.yaml", "--dir", "out").stderr


def test_the_template_and_the_bare_preset(chromo):
    Path("c.yaml").write_text(chromo("init", "hole-transport").stdout)
    assert "picks: 40\nCPU-hours" in chromo("estimate", "c.yaml").stdout
    Path("c.yaml").write_text("preset: hole-transport")
    maker = read_campaign("c.yaml")
    assert (maker.evaluator.level_of_theory, maker.preview.most) == ("b3lyp/midi!", 1000)
    assert (maker.initial, maker.batch, maker.generations) == (50, 50, 10)


def test_a_function_in_a_file_and_a_maker_by_name():
    Path("beside.py").write_text("def measure(smiles):\n    return {'x': len(smiles)}")
    Path("mine.py").write_text("from beside import measure")
    Path("c.yaml").write_text(f"preset: hole-transport\n{OWN}{{function: mine.py:measure}}")
    maker = read_campaign("c.yaml")
    assert (maker.evaluator.resolve()("CC"), maker.preview) == ({"x": 2}, None)
    assert maker.header().recipe["evaluator"]["function"] == "mine.py:measure"
    named = "{maker: jobflow_chromo:RedoxMaker, settings: {engine: xtb}}"
    Path("c.yaml").write_text(f"preset: hole-transport\n{OWN}{named}")
    assert read_campaign("c.yaml").evaluator.maker.engine == "xtb"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("objective: {homo: {good: 1, bad: 2}}", "did you mean 'homo_ev'"),
        ("objective: {homo_ev: {good: 1}}", "objective.homo_ev.bad: Field required"),
        ("objective: {homo_ev: {good: 1, bad: 1}}", "on homo_ev: good and bad are both 1"),
        ("functional: pbe0", "set oxidation.intercept_v"),
        ("hit_score: 0.999", "the highest score"),
        (OWN + "{maker: jobflow_chromo:RedoxMaker, settings: {functional: 5}}", "settings"),
        ("hit_score: 80", "between 0 and 1"),
        ("space: {table: m.csv, breed: 3}", "breed is for an R-group library"),
        ("space: {table: none.csv}", "none.csv: no such file"),
        ("space: {cores: m.csv}", "m.csv, row 2: a core needs"),
        ("evaluator: {lookup: m.csv}", "needs an objective"),
        (OWN + "{lookup: m.csv}", "m.csv: .* x column"),
        (OWN + "{lookup: m.csv}\nlevel: xtb", "level is for the built-in evaluator"),
        (OWN + "{function: none.py:f}", "none.py: FileNotFoundError"),
        (OWN + "{function: math:nothing}", "math defines no 'nothing'"),
        (OWN + "{maker: math:sin}", "no jobflow Maker"),
        (OWN + "{maker: jobflow_chromo:RedoxMaker, settings: {colour: 1}}", "colour"),
        ("strategy: random\npreviews: 5", "can't guide random"),
    ],
)
def test_a_bad_file_gets_one_message(chromo, lines, cause):
    Path("m.csv").write_text(TABLE)
    Path("c.yaml").write_text(f"preset: hole-transport\n{lines}")
    done = chromo("estimate", "c.yaml")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert re.search(cause, done.stderr), done.stderr
