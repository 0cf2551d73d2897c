import pytest
from atomate2.ase.jobs import LennardJonesRelaxMaker
from jobflow import JobStore
from maggma.stores import MemoryStore, MongoStore
from molecules import DIIMINE_IRON, octahedron, run, shuffled
from pymatgen.core import Molecule

from jobflow_chromo.chem.structures import read_structure
from jobflow_chromo.flows.chromophore import ChromophoreMaker
from jobflow_chromo.jobs.ground_state import OptimizeMaker
from jobflow_chromo.jobs.tddft import TDDFTMaker
from jobflow_chromo.schemas.errors import InputError

XTB_LEVEL = ChromophoreMaker(level="xtb")
HYDRIDE = Molecule(["Ir", "H", "H", "H"], [[0, 0, 0], [1.54, 0, 0], [0, 1.54, 0], [0, 0, 1.54]])


@pytest.fixture(scope="module")
def shared_store():
    return JobStore(MemoryStore())


@pytest.fixture(scope="module")
def diimine(shared_store):
    return run(XTB_LEVEL.make(DIIMINE_IRON), shared_store)


def test_an_xtb_label(diimine):
    assert (diimine.status, diimine.reason, diimine.level) == ("ok", "", "gfn2-xtb")
    assert not diimine.confirmed
    found = diimine.properties
    assert 3 < found["gap_ev"] < 8
    assert 0.2 < found["r_nd"] < 0.7
    assert found["low_spin"] == (found["splitting_kcal_mol"] > 0) == found["low_spin_votes"]
    assert (found["votes"], found["gap_spread_ev"], diimine.details["charge"]) == (1, 0, 2)
    assert Molecule.from_str(diimine.details["xyz"], "xyz").composition["N"] == 6
    assert diimine.details["isomer"]


def test_another_spelling_gives_the_very_same_numbers(diimine):
    respelt = "[Fe+2]123(<-[NH]=CC=[NH]->1)(<-[NH]=CC=[NH]->2)<-[NH]=CC=[NH]->3"
    assert run(XTB_LEVEL.make(respelt)).properties == diimine.properties


def test_atom_order_and_orientation_do_not_matter(diimine):
    turned = run(XTB_LEVEL.make(shuffled(read_structure(DIIMINE_IRON)))).properties
    assert turned == pytest.approx(diimine.properties, abs=0.01)


def test_a_second_run_costs_nothing_and_reports_the_first_cost(diimine, shared_store):
    assert run(XTB_LEVEL.make(DIIMINE_IRON), shared_store) == diimine
    assert diimine.cpu_s > 0


def test_mongodb_holds_the_documents_and_the_cache(diimine, mongo):
    store = JobStore(MongoStore("makers", "outputs", host="127.0.0.1", port=mongo.port))
    first, second = (run(XTB_LEVEL.make(DIIMINE_IRON), store) for _ in range(2))
    assert first == second
    assert first.properties == diimine.properties


def test_ruthenium_is_further_low_spin_than_iron(diimine):
    found = run(XTB_LEVEL.make(DIIMINE_IRON.replace("Fe", "Ru"))).properties
    assert found["splitting_kcal_mol"] > diimine.properties["splitting_kcal_mol"] + 5


def test_a_complex_that_falls_apart_is_a_failure_at_the_same_level():
    evaluation = run(XTB_LEVEL.make(octahedron("Na", -5, ("F", 2.2))))
    assert (evaluation.status, evaluation.level) == ("failed", "gfn2-xtb")
    assert evaluation.reason.startswith("Optimising the singlet")
    assert evaluation.properties["gap_ev"] is evaluation.properties["low_spin"] is None
    assert evaluation.cpu_s > 0


def test_a_complex_that_cannot_be_started_is_a_failure_at_the_same_level():
    maker = ChromophoreMaker(basis="6-31g*")
    evaluation = run(maker.make(DIIMINE_IRON.replace("Fe", "Os")))
    assert (evaluation.status, evaluation.level) == ("failed", maker.level_of_theory)
    assert "Os" in evaluation.reason


def test_only_d6_ions():
    with pytest.raises(InputError, match=r"Ni\(II\) is not a d⁶"):
        XTB_LEVEL.make(DIIMINE_IRON.replace("Fe", "Ni"))


@pytest.mark.parametrize(
    ("fields", "level"),
    [
        ({}, "consensus-23/lacvp*//b3lyp/lacvp*"),
        ({"functionals": ["b3lyp"], "engine": "psi4"}, "b3lyp/lacvp*"),
        ({"functionals": ["pbe"], "geometry": "xtb"}, "pbe/lacvp*//gfn2-xtb"),
        ({"level": "xtb", "basis": "def2-svp", "engine": "psi4"}, "gfn2-xtb"),
    ],
)
def test_the_level_says_what_was_done(fields, level):
    assert ChromophoreMaker(**fields).level_of_theory == level


def test_dft_after_a_preoptimisation_and_the_follow_up(store):
    tddft = TDDFTMaker(functional="b3lyp", states=3)
    maker = ChromophoreMaker(functionals=["b3lyp", "pbe0"], tddft_maker=tddft)
    evaluation = run(maker.make(HYDRIDE), store)
    assert (evaluation.status, evaluation.reason, evaluation.confirmed) == ("ok", "", True)
    assert (evaluation.properties["low_spin"], evaluation.properties["votes"]) == (True, 2)
    assert list(evaluation.details["gap_ev"]) == ["b3lyp", "pbe0"]
    follow_up = run(maker.follow_up(evaluation), store)
    assert (follow_up.status, follow_up.level) == ("ok", "tda-b3lyp/lacvp*")
    assert follow_up.details["excitations"][0]["mc_fraction"] > 0.5
    assert not follow_up.properties["true_mlct"]


def test_atomate2s_maker_as_preoptimiser_keeps_charge_and_spin():
    start = octahedron("Fe", 2, ("C", 1.9), ("O", 3.03))
    gentle = LennardJonesRelaxMaker(calculator_kwargs={"epsilon": 0.01}, steps=2)
    plain, after = (
        run(ChromophoreMaker(level="xtb", preoptimizer=maker).make(start))
        for maker in (None, gentle)
    )
    assert after.details["charge"] == 2
    assert after.properties["gap_ev"] == pytest.approx(plain.properties["gap_ev"], abs=0.05)


def test_a_failed_preoptimisation_is_passed_over(diimine, shared_store):
    attempt = {"handlers": [], "attempt": {"max_scf_cycles": 1}}
    hopeless = OptimizeMaker(engine="xtb", run_calculation_kwargs=attempt)
    maker = ChromophoreMaker(level="xtb", preoptimizer=hopeless)
    assert run(maker.make(DIIMINE_IRON), shared_store).properties == diimine.properties
