"""The report in headless Chromium, with no network."""

import csv
import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from report_speed import draw_figures, offline_page

from jobflow_chromo.readers.xyz import read_xyz
from jobflow_chromo.report.page import write_report
from jobflow_chromo.report.table import write_csv

NAME = '=1+1</script><script>throw 1</script><img src=x><b>"&amp;'


@pytest.fixture(scope="module")
def page():
    with offline_page() as opened:
        yield opened


@pytest.fixture
def show(page):
    """Open a campaign's report; afterwards, no script may have failed or asked for anything."""
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
    page.on("request", lambda asked: asked.url.startswith("http") and trouble.append(asked.url))

    def open_report(campaign):
        write_report(campaign, path := Path("report.html").resolve())
        page.goto(path.as_uri())
        draw_figures(page)

    yield open_report
    assert trouble == []


def press(page, selector):
    page.locator(selector).dispatch_event("click")


def download(page, selector):
    with page.expect_download() as started:
        press(page, selector)
    return started.value.path()


def column(page, table, number):
    return page.locator(f"#{table} tbody td:nth-child({number})").all_text_contents()


def test_a_consensus_campaign(page, show, consensus):
    show(consensus)
    leads = [record for record in consensus.records if record.lead]
    assert page.inner_text("h1") == f"{len(leads)} leads from 60 candidates"
    assert page.locator("figure").count() == 9
    drawn = "all => all.filter(image => image.naturalWidth).length"
    assert page.eval_on_selector_all("#leads img", drawn) == len(leads)

    by_r_nd = sorted(leads, key=lambda record: record.properties["r_nd"])
    for order in (by_r_nd, by_r_nd[::-1]):
        press(page, "#leads th:has-text('r_nd')")
        assert page.locator("#leads .name").all_inner_texts() == [r.pick.id for r in order]
    press(page, "#leads tbody tr:last-child")
    chosen = by_r_nd[0]
    assert page.inner_text("article:visible h3") == chosen.pick.id
    numbers = "{gap_ev:.3f} ± {gap_spread_ev:.3f}".format(**chosen.properties)
    assert numbers in page.inner_text("article:visible")

    saved = download(page, "article:visible button")
    assert saved.read_text() == chosen.evaluation.details["xyz"]
    assert page.locator("#viewer canvas").count()
    # The view may turn the molecule, but must not mirror it.
    shown = page.evaluate("JSON.parse(document.getElementById('data').text).models[0].positions")
    stored = np.array(read_xyz(saved).coordinates_angstrom)
    turn = np.linalg.lstsq(stored - stored.mean(axis=0), shown)[0]
    assert np.linalg.det(turn) == pytest.approx(1, abs=0.01)

    assert len(zipfile.ZipFile(download(page, "[data-file='best.zip']")).namelist()) == len(leads)
    assert download(page, "[data-file='best.sdf']").read_text().count("$$$$") == len(leads)
    write_csv(consensus, export := io.StringIO())
    assert download(page, "[data-file='candidates.csv']").read_text() == export.getvalue()

    by_gap = sorted(consensus.records, key=lambda record: record.properties["gap_ev"])
    press(page, "#candidates th:has-text('gap_ev')")
    press(page, "[data-step='1']")
    assert column(page, "candidates", 1) == [record.pick.id for record in by_gap[25:50]]
    press(page, "[type=checkbox]")
    assert column(page, "candidates", 1) == [record.pick.id for record in by_gap if record.hit]


def test_names_stay_text_in_a_running_campaign(page, show, make_campaign):
    named = {"id": NAME, "smiles": NAME, "level": NAME, "predicted": {NAME: (1, 1)}}
    rows = [
        named | {"hit": True, "properties": {NAME: 10.0}},
        {"status": "failed", "reason": NAME},
        {"properties": {NAME: -9.0}, "smiles": "?"},
        {"pending": True},
    ]
    show(make_campaign({NAME: (0, 20)}, *rows))
    assert "Unfinished: 1 pending" in page.inner_text("header")
    assert page.locator("img, b, svg [style*='font-weight:bold']").count() == 0
    assert page.inner_text("#leads .name") == page.inner_text("article code") == NAME
    assert page.text_content("[data-figure=property_plane] .ytitle") == NAME
    assert NAME in page.inner_text("#failures")
    [row] = csv.DictReader(download(page, "[data-file='best.csv']").read_text().splitlines())
    assert (row["id"], row[f"'{NAME}"]) == (f"'{NAME}", "10.0")

    press(page, "#candidates th:has-text('=1+1')")
    assert column(page, "candidates", 1) == ["m2", NAME, "m1", "m3"]
    page.fill("[type=search]", "<SCRIPT>")
    assert column(page, "candidates", 1) == [NAME, "m1"]


def test_a_campaign_with_no_result_yet(page, show, make_campaign):
    show(make_campaign({"a": (0, 1)}))
    assert page.inner_text("h1") == "0 hits from 0 candidates"
    assert page.inner_text("output") == "0 of 0"


def test_a_hit_without_a_geometry_gets_one_that_says_so(generated):
    write_report(generated, "report.html")
    first = Path("report.html").read_text().split("<article")[1]
    assert "a force-field geometry" in first
    assert '<span class="spread">± 10.0</span> <span class="spread">[' in first
