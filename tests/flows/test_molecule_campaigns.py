from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from jobflow import Maker, job, run_locally
from rdkit import Chem
from rdkit.Chem import Crippen

from jobflow_chromo import (
    CampaignMaker,
    Curve,
    Desirability,
    EnergyMaker,
    ForestSurrogate,
    FunctionEvaluator,
    InputError,
    Ledger,
    MakerEvaluator,
    MoleculeSurrogate,
    OverallDesirability,
    Preview,
    RGroupSpace,
)

CURVES = {"log_p": Curve(0.3, 0.8, target=4.5), "size": Curve(12, 17)}


def measure(smiles):
    mol = Chem.MolFromSmiles(smiles)
    return {"log_p": Crippen.MolLogP(mol), "size": np.int64(mol.GetNumAtoms()), "note": "text"}


def hidden(smiles):
    """A property that no descriptor foretells."""
    return {"luck": np.random.default_rng(list(smiles.encode())).normal()}


def glimpse(smiles):
    with Path("glimpsed").open("a") as file:
        print(smiles, file=file)
    return {"hint": 7 - 3 * hidden(smiles)["luck"]}


@cache
def space(descriptors="orbitals"):
    return RGroupSpace(max_heavy_atoms=20, descriptors=descriptors)


def campaign(**changes):
    parts = space(), FunctionEvaluator(measure), Desirability(**CURVES), MoleculeSurrogate()
    return replace(
        CampaignMaker(*parts, initial=16, batch=8, generations=2, shortlist=1, pack=16), **changes
    )


def run(maker, store):
    run_locally(maker.make(), store=store, log=False, raise_immediately=True)
    return Ledger(store, maker.id).campaign()


def evaluate(evaluator, smiles, store):
    flow = evaluator.make(smiles)
    run_locally(flow, store=store, log=False, raise_immediately=True)
    return flow.output.resolve(store)


@pytest.mark.parametrize("paper", [False, True])
def test_both_strategies_pick_better_than_chance(paper, store):
    maker = campaign()
    if paper:
        maker = campaign(
            space=space("paper"),
            objective=OverallDesirability(**CURVES),
            surrogate=ForestSurrogate(6),
        )
    records = run(maker, store).records
    usual = np.mean([maker.objective.score(measure(smiles)) for smiles in space().indices])
    assert (
        np.mean([record.properties["desirability"] for record in records[16:]])
        > (1.4 if paper else 2) * usual
    )
    assert list(records[0].properties) == ["log_p", "size", "desirability"]
    assert [r.hit for r in records] == [r.properties["desirability"] >= 0.8 for r in records]


def test_previews_guide_the_picks_keep_their_budget_and_are_not_repeated(store):
    preview = Preview(FunctionEvaluator(glimpse), most=64, per_pick=4)
    maker = campaign(
        evaluator=FunctionEvaluator(hidden),
        objective=Desirability(luck=Curve(1, 0)),
        preview=preview,
        batch=6,
    )
    run(replace(maker, generations=1), store)
    result = run(replace(maker, generations=3), store)
    assert [record.generation for record in result.previews] == [0] * 16 + [1] * 24 + [2] * 24
    assert sorted(Path("glimpsed").read_text().split()) == sorted(
        r.pick.smiles for r in result.previews
    )
    picked = [record.properties["luck"] for record in result.records[16:28]]
    offered = sorted(hidden(record.pick.smiles)["luck"] for record in result.previews[16:])
    assert np.mean(picked) > 0.85 * np.mean(offered[-12:]) > 0.5
    assert len({record.pick.id for record in result.records}) == 34


def test_earlier_results_guide_generation_0_and_answer_questions(store):
    earlier = [
        {"smiles": s, "log_p": measure(s)["log_p"], "size": int(measure(s)["size"])}
        for s in list(space().indices)[::4]
    ]
    maker = campaign(earlier=earlier, generations=0, initial=5)
    assert not {r.pick.smiles for r in run(maker, store).records} & {
        row["smiles"] for row in earlier
    }
    known, broken = maker.predict(["Cc1ccc(-c2ccccc2)cc1", "C("])
    assert known["log_p_low"] < measure(known["smiles"])["log_p"] < known["log_p_high"]
    assert 0.2 < known["desirability"] < 0.8
    assert "not a valid SMILES" in broken["reason"]


def test_a_function_that_raises_fails_one_molecule(store):
    found = evaluate(FunctionEvaluator(lambda smiles: Path(smiles).read_text()), "CC", store)
    assert (found.status, found.reason[:17]) == ("failed", "FileNotFoundError")


def test_a_mistyped_property_stops_even_random_picks(store):
    maker = campaign(objective=Desirability(logp=Curve(1, 2)), surrogate=None)
    with pytest.raises(InputError, match=r"no property 'logp', only log_p, size$"):
        run(maker, store)


@dataclass
class Length(Maker):
    name: str = "length"

    @job
    def make(self, smiles):
        return {"length": len(smiles), "unknown": float("nan")} if smiles != "C" else 1


def test_any_maker_evaluates(store):
    own = MakerEvaluator(Length())
    assert evaluate(own, "CCO", store).properties == {"length": 3, "unknown": None}
    assert "int, not a mapping" in evaluate(own, "C", store).reason
    water = evaluate(MakerEvaluator(EnergyMaker(engine="xtb")), "O", store)
    assert (water.level, water.properties["energy_hartree"]) == (
        "gfn2-xtb",
        pytest.approx(-5.07, abs=0.01),
    )
    assert water.cpu_s > 0
