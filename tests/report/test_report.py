import csv
import io
import re
from base64 import b64decode
from pathlib import Path

import pytest
from jobflow import run_locally
from molecules import DIIMINE_IRON
from toy import Chains, Counter, campaign

from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.learn.target_window import TargetWindow
from jobflow_chromo.report.figures import property_plane
from jobflow_chromo.report.page import _drawing, write_report
from jobflow_chromo.report.table import generation_rows, write_csv

NAME = "=1+1</script><script>alert(1)"


@pytest.fixture
def result(store):
    maker = campaign(
        space=Chains(4, prefix=NAME),
        evaluator=Counter(confirmed=True, raises=3),
        objective=TargetWindow(length=(4, 7), skew=(None, 5)),
        initial=16,
        surrogate=None,
    )
    run_locally(maker.make(), store=store, log=False, ensure_success=True)
    result = Ledger(store, maker.id).campaign()
    next(record for record in result.records if record.pick.smiles == "CO").evaluation = None
    return result


def test_the_export_has_a_row_a_candidate_and_keeps_levels_apart(result):
    write_csv(result, text := io.StringIO())
    header, *_ = text.getvalue().splitlines()
    assert header == (
        "id,smiles,generation,status,reason,level,hit,lead,cpu_s,length,skew,carbon_rich,"
        "follow_up_status,follow_up_reason,follow_up_level,follow_up_length"
    )
    rows = {row["smiles"]: row for row in csv.DictReader(text.getvalue().splitlines())}
    assert len(rows) == 16
    assert all(row["id"].startswith(f"'{NAME}") for row in rows.values())
    assert (rows["CO"]["status"], rows["CO"]["length"]) == ("pending", "")
    assert (rows["CCCCO"]["status"], rows["CCCCO"]["hit"]) == ("failed", "false")
    lead = rows["CCCO"]
    assert (lead["lead"], lead["level"], lead["length"]) == ("true", "counting", "4")
    assert (lead["follow_up_level"], lead["follow_up_length"]) == ("doubling", "8")


def test_the_tally(result):
    total = generation_rows(result)[-1]
    assert [total[k] for k in ("picked", "ok", "failed", "pending", "leads")] == [16, 11, 4, 1, 2]


def test_the_page_stands_alone_and_keeps_text_as_text(result):
    write_report(result, "report.html")
    page = Path("report.html").read_text()
    body = page[page.index("<body>") :]
    assert "2 leads from 15 candidates" in body
    assert body.count('src="data:image/svg+xml') == 2 == len(re.findall(r"\b(?:src|href)=", body))
    assert "&lt;b&gt;broke" in body
    assert "<script>alert" not in page


def test_the_plane_marks_hits_and_the_zone(result):
    figure = property_plane(result)
    (points,), (zone,) = figure.data, figure.layout.shapes
    assert (len(points.x), points.marker.symbol.count("star")) == (11, 2)
    assert (zone.x0, zone.x1, zone.y1) == (4, 7, 5)


def test_a_campaign_with_no_result_yet_has_a_report(result):
    write_report(result.model_copy(update={"records": []}), "report.html")
    assert "0 hits from 0 candidates" in Path("report.html").read_text()


def test_a_complex_is_drawn_as_its_kinds_of_ligand(capfd):
    picture = b64decode(_drawing(DIIMINE_IRON).partition(",")[2]).decode()
    assert len(set(re.findall(r"atom-(\d+)", picture))) == 4
    assert picture.count("<ellipse") == 2
    assert capfd.readouterr().err == ""
