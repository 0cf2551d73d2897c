"""How long a large campaign's report takes to write and to open.

    python benchmarks/report_speed.py [--candidates 5000]

The campaign is invented: complexes of the built-in space with random numbers, in the shape of a
consensus campaign's records. It needs Chromium on the path.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from jobflow_chromo.jobs.tddft import broaden
from jobflow_chromo.report.page import write_report
from jobflow_chromo.schemas.campaign import Campaign, CampaignHeader, Generation, Pick, Record
from jobflow_chromo.schemas.documents import ExcitedState
from jobflow_chromo.schemas.levels import CONSENSUS_23
from jobflow_chromo.schemas.records import Evaluation

GENERATIONS = 10
_FOLLOWED_UP = 8
_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def invented_campaign(candidates: int) -> Campaign:
    """Return that many complexes, about a tenth of them leads."""
    from jobflow_chromo import ComplexSpace, builtin_ligands, embed_smiles
    from jobflow_chromo.chem.states import to_xyz

    space, rng = ComplexSpace(builtin_ligands()), np.random.default_rng(0)
    xyz = to_xyz(embed_smiles(space.candidate(0).smiles))
    records = []
    for place, index in enumerate(rng.choice(len(space), candidates, replace=False)):
        number = place * GENERATIONS // candidates
        gap, r_nd = rng.normal([5 - 0.2 * number, 0.35], [1, 0.06]).tolist()
        gaps, splittings = rng.normal([[gap], [15]], [[0.3], [10]], (2, len(CONSENSUS_23))).tolist()
        evaluation = Evaluation(
            level="invented",
            confirmed=True,
            cpu_s=3600,
            properties={"gap_ev": gap, "gap_spread_ev": float(np.std(gaps)), "r_nd": r_nd},
            details={
                "xyz": xyz,
                "gap_ev": dict(zip(CONSENSUS_23, gaps, strict=True)),
                "splitting_kcal_mol": dict(zip(CONSENSUS_23, splittings, strict=True)),
            },
        )
        predicted = {"gap_ev": (rng.normal(gap, 0.3), 0.3), "r_nd": (rng.normal(r_nd, 0.02), 0.02)}
        pick = Pick(**dict(space.candidate(int(index))), predicted=predicted if number else {})
        hit = 1.5 <= gap <= 3.5 and r_nd <= 0.307
        records.append(Record(pick=pick, generation=number, evaluation=evaluation, hit=hit))
    for record in [record for record in records if record.hit][:_FOLLOWED_UP]:
        shares = dict.fromkeys(
            ("mlct_fraction", "lmct_fraction", "mc_fraction", "lc_fraction"), 0.25
        )
        states = [
            {"energy_ev": energy, "oscillator_strength": rng.exponential(0.03), **shares}
            for energy in np.sort(rng.uniform(2, 6, 30))
        ]
        spectrum = broaden([ExcitedState(**state) for state in states], 0.2).model_dump()
        details = {"excitations": states, "spectrum": spectrum}
        record.follow_up = Evaluation(level="invented", details=details)
    zone = {"gap_ev": (1.5, 3.5), "r_nd": (0.0, 0.307)}
    header = CampaignHeader(recipe={}, space_size=len(space), planned=candidates, zone=zone)
    generations = [Generation(number=number, picks=[]) for number in range(GENERATIONS)]
    return Campaign(id="invented", header=header, generations=generations, records=records)


@contextmanager
def offline_page() -> Iterator[Page]:
    """Open a page in headless Chromium, with no network."""
    if not (chromium := next(filter(None, map(shutil.which, _BROWSERS)), None)):
        raise FileNotFoundError(f"none of {', '.join(_BROWSERS)} is on the path: install one")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_FLAGS)
        yield browser.new_page(offline=True, viewport={"width": 1280, "height": 860})
        browser.close()


def draw_figures(page: Page) -> None:
    """Scroll to each figure, and wait until it is drawn."""
    for figure in page.locator("[data-figure]").all():
        figure.evaluate("figure => figure.scrollIntoView()")
        figure.locator(".cartesianlayer").wait_for(state="attached")


def _browser_cpu_s() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def main() -> None:
    """Print the size, and the CPU time of each step."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=5000)
    campaign = invented_campaign(parser.parse_args().candidates)
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "report.html"), time.process_time()
        write_report(campaign, path)
        print(f"write: {time.process_time() - start:.1f} s, {path.stat().st_size / 1e6:.1f} MB")
        with offline_page() as page:
            steps = {
                "open, with the 3D view": lambda: page.goto(path.as_uri()),
                "draw every figure": lambda: draw_figures(page),
                "sort all candidates": page.locator("#candidates th", has_text="gap_ev").click,
            }
            for name, step in steps.items():
                start = _browser_cpu_s()
                step()
                page.evaluate("new Promise(requestAnimationFrame)")
                print(f"{name}: {_browser_cpu_s() - start:.1f} s")


if __name__ == "__main__":
    main()
