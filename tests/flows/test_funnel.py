from dataclasses import dataclass, replace

import pytest
from jobflow import JobStore, Maker, job, run_locally
from maggma.stores import MemoryStore
from molecules import run
from pymatgen.core import Molecule
from toy import campaign

from jobflow_chromo import ChromophoreMaker, Evaluation, Ledger, TargetWindow
from jobflow_chromo.learn.proxies import Proxy

# The smallest d⁶ molecules: IrH3 is low spin, and FeH2 high spin.
LOW_SPIN = Molecule(["Ir", "H", "H", "H"], [[0, 0, 0], [1.54, 0, 0], [0, 1.54, 0], [0, 0, 1.54]])
HIGH_SPIN = Molecule(["Fe", "H", "H"], [[0, 0, 0], [1.5, 0, 0], [-0.3, 1.47, 0]])
MAKER = ChromophoreMaker(functionals=["b3lyp", "pbe0", "b3p86"])
OPEN = dict.fromkeys(["rough_r_nd", "rough_gap_ev", "r_nd", "first_gap_ev", "gap_ev"], (0, 99))


@pytest.fixture(scope="module")
def shared_store():
    return JobStore(MemoryStore())


def test_a_lead_gets_the_numbers_that_it_would_get_without_a_funnel(shared_store):
    whole = run(MAKER.make(LOW_SPIN), shared_store)
    funnelled = run(MAKER.with_limits(OPEN).make(LOW_SPIN), shared_store)
    assert (funnelled.status, funnelled.level) == ("ok", whole.level)
    assert funnelled.properties["votes"] == funnelled.properties["low_spin_votes"] == 3
    assert funnelled.properties.keys() - whole.properties.keys() == {p.name for p in MAKER.proxies}
    for name in ("gap_ev", "splitting_kcal_mol"):
        assert funnelled.details[name] == pytest.approx(whole.details[name], abs=0.05)

    costs = []
    for count, name in enumerate(OPEN, 1):
        stopped = run(MAKER.with_limits(OPEN | {name: (None, 0)}).make(LOW_SPIN), shared_store)
        assert stopped.status == "screened"
        assert stopped.reason.startswith(f"Stopped at {name}: ")
        known = {key: stopped.properties[key] for key in OPEN if stopped.properties[key]}
        assert known == {key: funnelled.properties[key] for key in list(OPEN)[:count]}
        assert stopped.properties["splitting_kcal_mol"] is stopped.properties["low_spin"] is None
        levels = ["b3lyp/lacvp*//gfn2-xtb"] * 2 + ["b3lyp/lacvp*"] * 2 + [whole.level]
        assert stopped.level == levels[count - 1]
        costs.append(stopped.cpu_s)
    assert sorted({*costs, funnelled.cpu_s}) == [*costs, funnelled.cpu_s]


def test_a_lost_vote_stops_the_funnel():
    stopped = run(replace(MAKER, geometry="xtb").with_limits({}).make(HIGH_SPIN))
    assert stopped.status == "screened"
    assert stopped.reason == "Stopped at the vote: 1 of the first 1 say high spin."
    found = stopped.properties
    assert (found["low_spin"], found["low_spin_votes"], found["votes"]) == (False, 0, 1)
    assert found["gap_ev"] is found["splitting_kcal_mol"] is None


def test_the_xtb_level_has_no_funnel():
    maker = ChromophoreMaker(level="xtb")
    assert (maker.with_limits(OPEN), maker.proxies) == (maker, [])


@dataclass
class Ruler(Maker):
    """Guesses a chain's length one too short, and measures it only if the guess is in range."""

    limits: dict | None = None
    name: str = "measure"
    proxies = (Proxy("guess", "length", first_margin=12),)

    def with_limits(self, limits):
        return replace(self, limits=limits)

    @job
    def make(self, smiles):
        low, high = self.limits["guess"] if self.limits else (0, 99)
        if not low <= (guess := len(smiles) - 1) <= high:
            return Evaluation(status="screened", properties={"guess": guess})
        properties = {"guess": guess, "length": len(smiles)}
        return Evaluation(properties=properties, details={"width": high - low})


def records(store, **changes):
    maker = campaign(evaluator=Ruler(), objective=TargetWindow(length=(12, 15)), **changes)
    run_locally(maker.make(), store=store, log=False, raise_immediately=True)
    return Ledger(store, maker.id).campaign().records


def test_a_campaign_learns_its_margins_from_earlier_generations(store):
    found = records(store, initial=20, batch=10, surrogate=None)
    assert [r.hit for r in found] == [12 <= len(r.pick.smiles) <= 15 for r in found]
    assert "screened" in {record.status for record in found}
    widths = {(r.generation, r.evaluation.details["width"]) for r in found if r.status == "ok"}
    first, *later = sorted(widths)
    assert first == (0, pytest.approx(3 + 2 * 12))
    assert later
    assert all(generation > 0 and width < 15 for generation, width in later)


def test_the_surrogate_learns_from_screened_candidates(store):
    window = TargetWindow(girth=(0, 1), length=(-99, -98))  # No candidate gets as far as a girth.
    maker = campaign(evaluator=Ruler(), objective=window, generations=1)
    run_locally(maker.make(), store=store, log=False, raise_immediately=True)
    found = Ledger(store, maker.id).campaign().records
    assert {record.status for record in found} == {"screened"}
    assert max(len(record.pick.smiles) for record in found[12:]) < 12
    for record in found[12:]:
        assert record.pick.predicted.keys() == {"length"}
        assert record.pick.predicted["length"][0] == pytest.approx(len(record.pick.smiles), abs=6)


def test_without_a_funnel_everything_is_computed(store):
    assert {record.status for record in records(store, funnel=False)} == {"ok"}
