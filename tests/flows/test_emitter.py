import csv
from dataclasses import replace
from pathlib import Path

import pytest
from jobflow import run_locally
from testbed import wait_for

from jobflow_chromo import (
    CampaignMaker,
    EmitterMaker,
    GeneratorSpace,
    Grades,
    Ledger,
    TDDFTMaker,
    load_campaign,
    read_campaign,
)
from jobflow_chromo.jobs.blobs import Blob
from jobflow_chromo.schemas.campaign import Pick

FILE = "preset: emitter\nsamples: 60\nbatch: 10\nfollow_up: {count: 0}\ngenerations: %d\n"


class Two:
    """Always invents butadiene, whose lowest singlet is bright, and formaldehyde, whose isn't."""

    def as_dict(self):
        return {"@module": __name__, "@class": "Two"}

    def update(self, state, records, seed):
        return b""

    def draw(self, state, count, records, seed):
        return [Pick(index=i, id=s, smiles=s) for i, s in enumerate(["C=CC=C", "C=O"])], {}


def run(maker, store):
    run_locally(maker.make(), store=store, log=False, ensure_success=True)
    return Ledger(store, maker.id).campaign()


def molecules(campaign):
    return [(record.generation, record.pick.smiles, record.hit) for record in campaign.records]


def test_a_campaign_learns_resumes_and_outlives_its_checkpoint(store):
    Path("c.yaml").write_text(FILE % 2)
    whole = run(maker := read_campaign("c.yaml"), store)
    assert len({record.pick.smiles for record in whole.records}) == len(whole.records) > 100
    first, last = (
        [r.properties["desirability"] for r in whole.records if r.generation == n] for n in (0, 2)
    )
    assert sum(last) > 2 * sum(first)

    for name in ("kept", "lost"):
        run(replace(maker, campaign_id=name, generations=1), store)
        assert Ledger(store, name).checkpoint()[0] == 1
        if name == "lost":
            Blob(store, "campaign/lost/space").remove()
        assert molecules(run(replace(maker, campaign_id=name), store)) == molecules(whole)


def test_the_commands_run_it_under_fireworks_with_a_colour(chromo, cluster):
    Path("c.yaml").write_text(FILE % 1 + "strategy: paper\nsolvent: toluene\ncolour: Green")
    assert "samples: 120" in chromo("estimate", "c.yaml").stdout
    chromo("submit", "c.yaml", "--dir", "out", "--launchpad", cluster.launchpad_file)
    cluster.lasting_worker()
    wait_for(lambda: load_campaign("out").header.finished)
    shown = chromo("status", "out").stdout.split()
    assert {"validity", "uniqueness", "novelty", "scaffolds", "sa_score", "elite_share"} < set(
        shown
    )
    rows = list(csv.DictReader(chromo("export", "out").stdout.splitlines()))
    assert {row["level"] for row in rows} == {"graph ensemble in toluene"}
    green = [495 <= float(row["emission_nm"]) <= 560 for row in rows]
    assert all(ok for ok, row in zip(green, rows, strict=True) if row["emission_nm_grade"] == "2")
    (asked,) = csv.DictReader(chromo("ask", "c.yaml", rows[0]["smiles"]).stdout.splitlines())
    assert float(asked["emission_nm"]) == pytest.approx(float(rows[0]["emission_nm"]), abs=0.2)


def test_tddft_makes_a_lead_of_a_hit_whose_lowest_singlet_is_bright(store):
    anything = {"emission_nm": (0, None)}

    class Any(Grades):
        def best(self, hits):
            return list(range(len(hits)))

    evaluator = EmitterMaker(tddft_maker=TDDFTMaker(functional="pbe0", basis="sto-3g", states=2))
    maker = CampaignMaker(Two(), evaluator, Any(anything, anything, 1), generations=0, follow_ups=1)
    bright, waiting = run(maker, store).records
    assert (bright.lead, waiting.hit, waiting.follow_up) == (True, True, None)
    assert bright.follow_up.level == "tda-pbe0/sto-3g//gfn2-xtb"
    dark = run(replace(maker, follow_ups=2), store).records[1]
    assert (dark.lead, dark.follow_up.reason) == (False, "Its lowest singlet is dark.")
    assert dark.follow_up.properties["s1_ev"] == pytest.approx(4, abs=0.4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("colour: gren", "did you mean 'green'"),
        ("colour: 2.4", "between 250 and 1100"),
        ("solvent: tolune", "did you mean 'toluene'"),
        ("samples: 1000000", "samples"),
        ("batch: 0", "0 picks can't teach"),
        ("generator: c.yaml", "not a generator"),
        ("objective: {quantum_yield: {excellent: [0.2, 1], qualified: [0.5, 1]}}", "must hold"),
    ],
)
def test_a_bad_file_gets_its_cause(chromo, line, message):
    Path("c.yaml").write_text(f"preset: emitter\n{line}")
    done = chromo("estimate", "c.yaml")
    assert (done.returncode, message in done.stderr) == (2, True)


def test_the_template_states_the_defaults(chromo):
    Path("a.yaml").write_text(chromo("init", "emitter").stdout)
    Path("b.yaml").write_text("preset: emitter")
    assert (maker := read_campaign("a.yaml")) == read_campaign("b.yaml")
    assert (maker.space, maker.evaluator) == (GeneratorSpace(), EmitterMaker())
