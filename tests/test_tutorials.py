import json
import re
import runpy
import sys
from pathlib import Path

import pytest

from jobflow_chromo import read_campaign

TUTORIALS = Path(__file__).parents[1] / "tutorials"
CAMPAIGN = """
preset: chromophore
level: xtb
space: {ligands: formate.smi, metals: [Co(III)]}
objective: {gap_ev: [0, 20], r_nd: [0, 1]}
"""


def evaluated(cells):
    return [record.status for record in cells["campaign"].records]


def chances(cells, generation):
    records = cells["campaign"].records
    return sum(r.properties["desirability"] for r in records if r.generation == generation)


NOTEBOOKS = {
    "1_one_calculation": lambda c: 3.5 < c["document"].excitations[0].energy_ev < 4.5,
    "2_with_atomate2": lambda c: (
        (c["document"].project, c["document"].level) == ("argon", "pbe/6-31g")
        and c["document"].molecule.get_distance(0, 1) == pytest.approx(3.4 * 2 ** (1 / 6), abs=0.01)
    ),
    "3_chromophores": lambda c: evaluated(c) == ["ok"] * 3,
    "4_hole_transport": lambda c: evaluated(c) == ["ok"] * 4 and not c["guess"]["reason"],
    "5_emitters": lambda c: chances(c, 1) > 2 * chances(c, 0),
    "6_absorption": lambda c: c["shifts"].absorption_nm.is_monotonic_increasing,
    "7_your_own_parts": lambda c: any(r.hit for r in c["campaign"].records[8:]),
    "8_cluster": lambda c: evaluated(c) == ["ok"] * 6,
}


@pytest.mark.parametrize("path", sorted(TUTORIALS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_gives_what_it_says(path, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    names = {}
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert NOTEBOOKS[path.stem](names)


def test_the_demo_is_an_xtb_campaign_of_five_generations():
    maker = read_campaign(TUTORIALS / "demo.yaml")
    assert (maker.evaluator.level_of_theory, maker.generations) == ("gfn2-xtb", 4)


def test_an_xtb_hit_is_checked_with_b3lyp(chromo, monkeypatch, capsys):
    Path("formate.smi").write_text("[O:1]=C[O-:1] formate")
    Path("c.yaml").write_text(CAMPAIGN)
    assert chromo("run", "c.yaml", "--dir", "out", "--workers", "1").returncode == 0
    monkeypatch.setattr(sys, "argv", ["check_hit.py", "out"])
    runpy.run_path(str(TUTORIALS / "check_hit.py"))
    found = re.findall(r"at (\S+): gap (\S+) eV, r_ND (\S+)", capsys.readouterr().out)
    assert [level for level, *_ in found] == ["gfn2-xtb", "b3lyp/lacvp*//gfn2-xtb"]
    assert 8.5 < float(found[1][1]) < 9
    assert 0.21 < float(found[1][2]) < 0.24
