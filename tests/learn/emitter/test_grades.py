import pytest
import torch

from jobflow_chromo import Grades, InputError
from jobflow_chromo.learn.fitted_model import FittedModel

EXCELLENT = {"a": (2, None), "b": (None, 1), "c": (4, 6), "d": (2, None)}
QUALIFIED = {"a": (1, None), "b": (None, 2), "c": (3, 7), "d": (1, None)}
GRADES = Grades(EXCELLENT, QUALIFIED)
THREE = {"a": 3, "b": 0, "c": 5, "d": 0}


def test_three_unanimous_grades_make_a_hit_or_a_mediocrity():
    assert GRADES.is_hit(THREE)
    assert not GRADES.derived(THREE)["mediocre"]
    split = THREE | {"a_least": 1.9, "a_most": 4}
    assert not GRADES.is_hit(split)
    assert GRADES.derived(split) == {
        "a_grade": None, "b_grade": 2, "c_grade": 2, "d_grade": 0, "mediocre": False
    }  # fmt: skip
    assert GRADES.derived(THREE | {"a": 1.5})["mediocre"]
    assert not Grades(EXCELLENT, QUALIFIED, required=["d"]).is_hit(THREE)


@pytest.mark.parametrize("required", [[], ["c"]])
def test_the_chance_of_a_hit_is_that_of_sampling(required):
    grades = Grades(EXCELLENT, QUALIFIED, required=required)
    mean, spread = torch.tensor([[2.5, 0.5, 6, 1.5], [1, 2, 1, 0.5]], dtype=torch.double)
    draws = mean + spread * torch.randn(5000, 4, generator=torch.Generator().manual_seed(0))
    share = sum(grades.is_hit(dict(zip("abcd", row, strict=True))) for row in draws.tolist()) / 5000
    record = dict(zip("abcd", mean.tolist(), strict=True))
    record |= {f"{name}_spread": one for name, one in zip("abcd", spread.tolist(), strict=True)}
    assert grades.derived(record)["desirability"] == pytest.approx(share, abs=0.02)

    class Model(FittedModel):
        def forward(self, features):
            return features[None], spread.expand_as(features[None])

    far = torch.tensor([-1e6, 1e6, 1e6, -1e6])
    near, away = grades.acquisition(Model(4), [])(torch.stack([mean, far])[:, None]).exp().tolist()
    assert (near, away) == pytest.approx((share, 0), abs=0.02)


def test_the_best_are_novel_familiar_and_can_be_made():
    flaws = [{}, {"novel": False}, {"similarity": 0.2}, {"sa_score": 7}]
    hits = [{"desirability": 0.5}, *({"desirability": 0.9} | flaw for flaw in flaws)]
    assert GRADES.best(hits) == [1, 0]


def test_a_qualified_range_must_hold_the_excellent_one():
    with pytest.raises(InputError, match="b: the qualified range"):
        Grades(EXCELLENT, QUALIFIED | {"b": (0, 2)})
