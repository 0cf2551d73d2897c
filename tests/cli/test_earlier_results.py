import csv
from pathlib import Path

import pytest

from jobflow_chromo import ComplexSpace, NetworkSurrogate, builtin_ligands, read_campaign

SPACE = ComplexSpace(builtin_ligands(5))
SMILES = [SPACE.candidate(index).smiles for index in range(0, len(SPACE), len(SPACE) // 12)]
ROWS = [f"{one},{5 + 2 * ('Co' in one)}.5,0.{20 + n},TRUE" for n, one in enumerate(SMILES)]
TABLE = "\n".join(["smiles,gap_ev,r_nd,low_spin", *ROWS])


def campaign(table=TABLE, lines=""):
    Path("old.csv").write_text(table)
    Path("c.yaml").write_text(
        "preset: chromophore\nlevel: xtb\nspace: {max_heavy_atoms: 5}\nearlier_results: old.csv\n"
        + lines
    )
    return "c.yaml"


def test_a_table_of_earlier_results_is_enough_to_ask_about_complexes(chromo):
    large = ComplexSpace(builtin_ligands()[:1], ["Co(III)"]).candidate(0).smiles
    Path("new.csv").write_text(f"SMILES\n{SMILES[0]}\n{large}\n=1+1\n")
    known, new, bad = csv.DictReader(chromo("ask", campaign(), "new.csv").stdout.splitlines())
    assert float(known["gap_ev"]) == pytest.approx(5.5, abs=0.2)
    assert float(new["gap_ev_low"]) < 7.5 < float(new["gap_ev_high"])
    assert (bad["smiles"], bad["gap_ev"], bool(bad["reason"])) == ("'=1+1", "", True)
    [single] = csv.DictReader(chromo("ask", "c.yaml", SMILES[0]).stdout.splitlines())
    assert float(single["gap_ev"]) == pytest.approx(float(known["gap_ev"]), abs=1e-4)
    assert chromo("ask", "c.yaml", "[Fe]").returncode == 2


def test_a_table_as_a_spreadsheet_saves_it_gives_the_same_campaign():
    saved = "My results\n\n" + TABLE.replace(",", ";").replace(".", ",").replace("gap_ev", "Gap eV")
    assert read_campaign(campaign(saved)).id == read_campaign(campaign()).id


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.replace("gap_ev,r_nd", "a,b"), "no number in a column named gap_ev"),
        (TABLE + "\nCCO,5,0.2,true", f"old.csv, row {len(ROWS) + 2}"),
        (TABLE.replace("TRUE", "maybe"), "row 2: low_spin is 'maybe'"),
        (f"smiles,gap_ev,level\n{SMILES[0]},5,b3lyp", "at b3lyp, and the campaign at gfn2-xtb"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(chromo, table, message):
    refused = chromo("estimate", campaign(table))
    assert refused.returncode == 2
    assert message in refused.stderr


def test_the_papers_strategy_has_its_networks_filter_and_shortlist():
    Path("c.yaml").write_text("preset: chromophore\nstrategy: paper\nhammett_generations: 3")
    maker = read_campaign("c.yaml")
    [stage] = maker.stages
    assert (maker.surrogate, maker.shortlist, maker.funnel) == (NetworkSurrogate(), 10, False)
    assert (stage.generations, stage.fresh) == (3, True)
    assert stage.parents.zone == {"gap_ev": (None, 4.5), "r_nd": (None, pytest.approx(0.35))}
