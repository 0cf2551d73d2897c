import re
import runpy
import sys
from pathlib import Path

from jobflow_chromo import read_campaign

TUTORIALS = Path(__file__).parents[1] / "tutorials"
CAMPAIGN = """
preset: chromophore
level: xtb
space: {ligands: formate.smi, metals: [Co(III)]}
objective: {gap_ev: [0, 20], r_nd: [0, 1]}
"""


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
