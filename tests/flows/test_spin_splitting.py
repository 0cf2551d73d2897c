import pytest
from jobflow import Flow
from molecules import DIIMINE_IRON, METHYLENE, WATER, octahedron, run, shuffled
from pymatgen.core import Molecule

from jobflow_chromo.chem.structures import read_structure
from jobflow_chromo.flows.spin_splitting import SpinSplittingMaker, compare_spins, spin_pair
from jobflow_chromo.jobs.ground_state import OptimizeMaker
from jobflow_chromo.schemas.documents import EnergyDoc
from jobflow_chromo.schemas.errors import InputError

FLUORIDE, CARBONYL = [("F", 2.0)], [("C", 1.9), ("O", 3.04)]


@pytest.mark.parametrize(
    ("metal", "charge", "ligand", "pair"),
    [
        ("Fe", -4, FLUORIDE, [1, 5]),
        ("Fe", -3, FLUORIDE, [2, 6]),
        ("Co", -3, FLUORIDE, [1, 5]),
        ("Co", -4, FLUORIDE, [2, 4]),
        ("Mn", -4, FLUORIDE, [2, 6]),
        ("Mn", -3, FLUORIDE, [3, 5]),
        ("Ni", -4, FLUORIDE, [1, 3]),
        ("Ru", -4, FLUORIDE, [1, 5]),
        ("Ir", -3, FLUORIDE, [1, 5]),
        ("Cr", 0, CARBONYL, [1, 5]),
        ("Pt4+", -2, FLUORIDE, [1, 5]),
    ],
)
def test_each_metal_has_its_pair(metal, charge, ligand, pair):
    assert spin_pair(octahedron(metal, charge, *ligand)) == pair


def test_a_smiles_gives_the_oxidation_state():
    assert spin_pair(read_structure(DIIMINE_IRON.replace("Fe+2", "Pt+4"))) == [1, 5]


def test_given_multiplicities_come_first():
    iron = octahedron("Fe", -4, *FLUORIDE)
    assert spin_pair(iron, high=3) == [1, 3]
    assert spin_pair(iron.copy().set_charge_and_spin(-4, 3)) == [3, 5]
    assert spin_pair(iron.copy().set_charge_and_spin(-4, 5)) == [1, 5]


@pytest.mark.parametrize(
    ("fields", "molecules", "message"),
    [
        ({}, [octahedron("Zn", -4, *FLUORIDE)], "no usual high-spin state"),
        ({"high_spin_multiplicity": 4}, [WATER], "impossible"),
        ({"low_spin_multiplicity": 3}, [WATER], "not below"),
        ({}, [WATER, METHYLENE], "geometries differ"),
    ],
)
def test_refusals(fields, molecules, message):
    with pytest.raises(InputError, match=message):
        SpinSplittingMaker(engine="xtb", **fields).make(*molecules)


def test_each_spin_is_taken_at_its_own_minimum(store):
    triplet = METHYLENE.copy().set_charge_and_spin(0, 3)
    low, high = (run(OptimizeMaker(engine="xtb").make(m), store) for m in (METHYLENE, triplet))
    later = OptimizeMaker(engine="xtb").make(shuffled(METHYLENE))
    flow = SpinSplittingMaker(engine="xtb").make(later.output)
    document = run(Flow([later, flow], flow.output), store)
    expected = (high.energy_hartree - low.energy_hartree) * 627.5095
    assert document.splitting_kcal_mol == {"gfn2-xtb": pytest.approx(expected, abs=0.01)}
    assert (document.votes, document.low_spin) == (1, expected > 0)


def test_dft_vote_on_given_geometries():
    wide = Molecule("CHH", [[0, 0, 0], [0, 0.99, 0.42], [0, -0.99, 0.42]])
    document = run(SpinSplittingMaker(functionals=["b3lyp", "pbe"]).make(METHYLENE, wide))
    # Methylene is a triplet, by 9 kcal/mol in experiment.
    assert all(-20 < value < -9 for value in document.splitting_kcal_mol.values())
    assert (document.low_spin_votes, document.high_spin_votes, document.votes) == (0, 2, 2)
    assert document.low_spin is False
    assert document.high_spin_molecule.cart_coords == pytest.approx(wide.cart_coords)
    assert document.points[2].state_check.stable
    assert document.points[3].state_check.reference_overlap > 0.9


def energies(multiplicity, by_functional, level="x"):
    failure = {"kind": "spin_contamination", "message": "impure"}
    points = [
        {"functional": name, "state": {"charge": 0, "multiplicity": multiplicity}}
        | {"energy_hartree": energy or -9.0, "failure": None if energy else failure}
        for name, energy in by_functional.items()
    ]
    return EnergyDoc.about(WATER, points=points, level=level)


def test_a_failed_functional_leaves_a_hole_and_the_vote_open():
    low = energies(1, {"a": -1.0, "b": -1.0, "c": -1.0})
    document = compare_spins(low, energies(3, {"a": -0.9, "b": -0.9, "c": None}), list("abc"))
    tenth = pytest.approx(62.751, abs=1e-3)
    assert document.splitting_kcal_mol == {"a": tenth, "b": tenth, "c": None}
    assert (document.low_spin_votes, document.votes, document.low_spin) == (2, 3, None)
    assert document.failure is None


def test_levels_are_never_mixed():
    document = compare_spins(energies(1, {"a": -1.0}), energies(3, {"a": -0.9}, "y"), ["a"])
    assert document.splitting_kcal_mol == {"a": None}
    assert "can't be compared" in document.failure.message
