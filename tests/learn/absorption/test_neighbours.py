import numpy as np
import pytest
from dyes import write_tables

from jobflow_chromo import Stack, load_model, read_measured
from jobflow_chromo.chem.dyes import describe_dyes
from jobflow_chromo.chem.organic import canonical
from jobflow_chromo.learn.absorption.assembly import assemble
from jobflow_chromo.learn.absorption.model import AbsorptionModel
from jobflow_chromo.learn.absorption.neighbours import Neighbours, best_weighting
from jobflow_chromo.learn.absorption.tables import EV_NM, Peak
from jobflow_chromo.learn.absorption.training_set import TrainingSet
from jobflow_chromo.learn.archive import to_bytes


def test_a_dye_comes_before_others_with_its_fingerprint():
    known = np.float32([[1, 1, 0]] * 5 + [[0, 1, 1]])
    near = Neighbours.among(known, np.array([[2, 1, 0], [0, 0, 1]]), np.array([4, -1]))
    assert near.places[:, 0].tolist() == [4, 5]
    assert near.similarity.tolist() == [[1, 1, 1], [0.5, 0, 0]]


def test_errors_that_neighbours_dont_share_correct_nothing():
    rng = np.random.default_rng(0)
    closeness, misses = rng.uniform(0.7, 1, (2000, 3)), rng.normal(size=(2000, 3))
    assert best_weighting(closeness, misses, np.zeros(2000))[1] > 1e6
    assert best_weighting(closeness, misses, misses.mean(axis=1))[1] < 1


def test_a_known_dye_gets_what_was_measured_where_the_members_miss_it():
    write_tables()
    peaks = read_measured("train.csv")
    data = TrainingSet.of(peaks)
    recipe = Stack(networks=2, width=8, depth=1, epochs=1, rounds=1)
    parts = {"dyes": describe_dyes(data.dyes)._asdict()}
    for step in recipe.steps(0):
        parts[step] = recipe.fit(step, data, parts, 1)
    parts = assemble(recipe, data, parts)

    def error():
        rows = AbsorptionModel(to_bytes(parts)).predict(*zip(*(p[:2] for p in peaks), strict=True))
        return abs(np.array([row["absorption_nm"] for row in rows]) - EV_NM / np.exp(data.energy))

    assert error().mean() == pytest.approx(6, abs=2)  # Half the solvents' difference is left.
    del parts["model"]["misses"]
    assert error().mean() > 20


def test_an_added_computed_value_moves_a_new_dye_and_not_a_measured_one():
    model, dyes = load_model(), ["c1ccc2cc3ccccc3cc2c1", "N#Cc1ccc2cc3cc(SCF)ccc3cc2c1"]
    before = model.predict(dyes, "ethanol")
    assert before[0]["nearest_1_smiles"] == dyes[0]
    model.add_computed([Peak(canonical(dye), "", 2.0) for dye in dyes])
    known, new = model.predict(dyes, "ethanol")
    assert known == before[0]
    assert new["absorption_nm"] > before[1]["absorption_nm"] + 5
