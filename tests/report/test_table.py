import io
import subprocess
import sys

import pytest

from jobflow_chromo.report.table import candidate_frame, generation_rows, write_csv
from jobflow_chromo.schemas.records import Evaluation


@pytest.fixture
def running(make_campaign):
    doubled = Evaluation(level="doubling", cpu_s=900, properties={"length": 8})
    lead = {"id": "=1+1", "hit": True, "confirmed": True, "cpu_s": 900, "follow_up": doubled}
    return make_campaign(
        {"length": (4, 7)},
        lead | {"properties": {"length": 4}, "predicted": {"length": (5, 1)}},
        {"properties": {"length": 9, "skew": -0.5}, "predicted": {"length": (6, 1)}},
        {"status": "failed", "reason": "@broke"},
        {"pending": True, "generation": 1},
    )


def test_the_export_has_a_row_a_candidate_and_keeps_levels_apart(running):
    write_csv(running, text := io.StringIO())
    assert text.getvalue().splitlines() == [
        "id,smiles,generation,status,reason,level,hit,lead,cpu_s,length,skew,"
        "follow_up_status,follow_up_reason,follow_up_level,follow_up_length",
        "'=1+1,CCO,0,ok,,test,true,true,1800.0,4,,ok,,doubling,8",
        "m1,CCO,0,ok,,test,false,false,0.0,9,-0.5,,,,",
        "m2,CCO,0,failed,'@broke,test,false,false,0.0,,,,,,",
        "m3,CCO,1,pending,,,false,false,0,,,,,,",
    ]
    frame = candidate_frame(running)
    assert ",".join(frame) == text.getvalue().splitlines()[0]
    assert frame[frame.lead].id.tolist() == ["=1+1"]
    assert frame.length.mean() == 6.5


def test_the_tally(running):
    assert generation_rows(running)[-1] == {
        **{"generation": "all", "picked": 4, "ok": 2, "screened": 0, "failed": 1, "pending": 1},
        **{"hits": 1, "leads": 1, "cpu_hours": 0.5, "hit_rate": 0.33, "promising": None},
        **{"length_error": 2, "length_coverage": 0.5},
    }


def test_a_generator_adds_columns_and_leaves_no_empty_one(generated):
    rows = generation_rows(generated)
    assert [row["elite_share"] for row in rows] == pytest.approx([0.1, 0.2, 0.3, 0.2])
    assert [row["validity"] for row in rows] == [0.5, 0.333, 0.25, None]
    assert str(rows[0]["samples"]) == "12345"
    assert not {"promising", "quantum_yield_error"} & rows[0].keys()


def test_a_generation_without_a_new_molecule_keeps_its_row(generated):
    rows = generation_rows(generated.model_copy(update={"records": generated.records[:20]}))
    assert (rows[2]["picked"], rows[2]["validity"], rows[2]["elite_share"]) == (0, 0.25, None)


def test_the_tables_import_nothing_heavy():
    program = "import sys, jobflow_chromo.report.table; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "pandas", "plotly", "rdkit"} & set(loaded)
