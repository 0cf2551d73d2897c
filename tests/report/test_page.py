"""The report in headless Chromium, with no network. Opening it is dear, so one test does all."""

import csv
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from report_speed import draw_figures, offline_page

from jobflow_chromo.readers.xyz import read_xyz
from jobflow_chromo.report.page import write_report
from jobflow_chromo.report.table import write_csv
from jobflow_chromo.schemas.campaign import Campaign
from jobflow_chromo.schemas.records import Evaluation

NAME = '=1+1</script><script>throw 1</script><img src=x><b>"&amp;'


@pytest.fixture
def running(consensus):
    """`NAME` is a lead's id, a property, the level, a SMILES and a failure's reason."""
    text = consensus.model_dump_json()
    for name in ('"r_nd"', '"invented"'):
        text = text.replace(name, json.dumps(NAME))
    campaign = Campaign.model_validate_json(text)
    leads = [record for record in campaign.records if record.lead]
    leads[0].pick.id = NAME
    for lead in leads[1:]:
        lead.follow_up = None
    pending, failed, *_ = (record for record in campaign.records if not record.hit)
    pending.evaluation, failed.evaluation = None, Evaluation(status="failed", reason=NAME)
    failed.pick.smiles = NAME
    return campaign


def press(page, selector):
    page.locator(selector).dispatch_event("click")


def download(page, selector):
    with page.expect_download() as started:
        press(page, selector)
    return started.value.path()


def check_names_stay_text(page):
    assert page.locator("img[src=x], b, svg [style*='font-weight:bold']").count() == 0
    assert page.locator("#leads .name").first.inner_text() == NAME
    assert page.text_content("[data-figure=property_plane] .ytitle") == NAME
    assert page.text_content("[data-figure=spectra] .annotation-text") == NAME
    assert NAME in page.inner_text("#failures")
    row, *_ = csv.DictReader(download(page, "[data-file='best.csv']").read_text().splitlines())
    assert row["id"] == row["level"] == f"'{NAME}"
    assert f"'{NAME}" in row


def check_the_leads(page, leads):
    drawn = "all => all.filter(image => image.naturalWidth).length"
    assert page.eval_on_selector_all("#leads img", drawn) == len(leads)
    by_gap = sorted(leads, key=lambda record: record.properties["gap_ev"])
    for order in (by_gap, by_gap[::-1]):
        press(page, "#leads th:has-text('gap_ev')")
        assert page.locator("#leads .name").all_inner_texts() == [r.pick.id for r in order]
    press(page, "#leads [data-place='1']")
    chosen = next(record for record in by_gap if not record.follow_up)
    assert page.inner_text("article:visible h3") == chosen.pick.id
    numbers = "{gap_ev:.3f} ± {gap_spread_ev:.3f}".format(**chosen.properties)
    assert numbers in page.inner_text("article:visible")

    saved = download(page, "article:visible button")
    assert saved.read_text() == chosen.evaluation.details["xyz"]
    assert page.locator("#viewer canvas").count()
    # The view may turn the molecule, but must not mirror it.
    shown = page.evaluate("JSON.parse(document.getElementById('data').text).models[1].positions")
    stored = np.array(read_xyz(saved).coordinates_angstrom)
    turn = np.linalg.lstsq(stored - stored.mean(axis=0), shown)[0]
    assert np.linalg.det(turn) == pytest.approx(1, abs=0.01)

    assert len(zipfile.ZipFile(download(page, "[data-file='best.zip']")).namelist()) == len(leads)
    assert download(page, "[data-file='best.sdf']").read_text().count("$$$$") == len(leads)


def check_all_candidates(page, campaign):
    write_csv(campaign, export := io.StringIO())
    assert download(page, "[data-file='candidates.csv']").read_text() == export.getvalue()
    ids = page.locator("#candidates td:first-child").all_text_contents
    by_gap = sorted(campaign.records, key=lambda record: record.properties.get("gap_ev", np.inf))
    press(page, "#candidates th:has-text('gap_ev')")
    for start in (25, 50):
        press(page, "[data-step='1']")
        assert ids() == [record.pick.id for record in by_gap[start : start + 25]]
    press(page, "[type=checkbox]")
    assert ids() == [record.pick.id for record in by_gap if record.hit]
    page.fill("[type=search]", "FE(II)")
    assert ids() == [r.pick.id for r in by_gap if r.hit and "Fe(II)" in r.pick.id]


def test_a_running_campaign_in_the_browser(running):
    write_report(running, path := Path("report.html").resolve())
    leads, trouble = [record for record in running.records if record.lead], []
    with offline_page() as page:
        page.on("pageerror", lambda error: trouble.append(error))
        # The page's own policy reports here whatever it would have fetched.
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
        page.goto(path.as_uri())
        assert page.inner_text("h1") == f"{len(leads)} leads from 59 candidates"
        assert "Unfinished: 1 pending" in page.inner_text("header")
        assert page.locator("figure").count() == 9
        draw_figures(page)
        check_names_stay_text(page)
        check_the_leads(page, leads)
        check_all_candidates(page, running)
    assert trouble == []


def test_a_campaign_with_no_result_yet_has_a_report(make_campaign):
    for rows in ([], [{"pending": True}]):
        write_report(make_campaign({"a": (0, 1)}, *rows), "report.html")
        assert "<h1>0 hits from 0 candidates" in Path("report.html").read_text()


def test_a_hit_without_a_geometry_gets_one_that_says_so(generated):
    write_report(generated, "report.html")
    first = Path("report.html").read_text().split("<article")[1]
    assert "a force-field geometry" in first
    assert '<span class="spread">± 10.0</span> <span class="spread">[' in first
