from pathlib import Path

import pytest
from jobflow import Flow, job, run_locally
from molecules import HYDROXYL, METHYLENE, WATER, hydrogen, run, shuffled
from pymatgen.core import Molecule

from jobflow_chromo.jobs.ground_state import DeltaSCFMaker, EnergyMaker, OptimizeMaker, RNDMaker
from jobflow_chromo.jobs.tddft import TDDFTMaker
from jobflow_chromo.schemas.calculation import State
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.levels import CONSENSUS_23

IODIDE = Molecule("HI", [[0, 0, 0], [0, 0, 1.61]])


@job
def hand_over(molecule):
    return molecule


@job
def crash():
    raise RuntimeError


@pytest.mark.parametrize(
    ("molecule", "expected"),
    [(WATER, 0.073616), (hydrogen(), 0.018253), (hydrogen(2.5), 0.827943), (HYDROXYL, 0.920589)],
)
def test_r_nd_reference_values(molecule, expected):
    assert run(RNDMaker().make(molecule)).r_nd == pytest.approx(expected, rel=2e-3)
    # The references have exact integrals. Fitting them moves stretched H2 by 6e-4.
    assert run(RNDMaker(accuracy="tight").make(molecule)).r_nd == pytest.approx(expected, rel=1e-3)


def test_gap_is_ionization_energy_less_electron_affinity_in_any_orientation():
    from pyscf import dft, gto

    atoms = [(site.specie.symbol, site.coords) for site in WATER]
    neutral, cation, anion = (
        dft.UKS(
            gto.M(atom=atoms, basis="6-31g*", cart=True, charge=q, spin=abs(q), verbose=0), "pbe"
        ).kernel()
        * 27.211386
        for q in (0, 1, -1)
    )
    document = run(DeltaSCFMaker(functionals=["PBE", "b3lyp"]).make(shuffled(WATER)))
    assert document.gap_ev["pbe"] == pytest.approx(cation + anion - 2 * neutral, abs=0.01)
    assert document.ionization_energy_ev["pbe"] == pytest.approx(cation - neutral, abs=0.01)
    assert document.electron_affinity_ev["pbe"] == pytest.approx(neutral - anion, abs=0.01)
    first, second = document.gap_ev.values()
    assert document.mean_gap_ev == pytest.approx((first + second) / 2)
    assert document.gap_spread_ev == pytest.approx(abs(first - second) / 2)
    assert document.level == "pbe,b3lyp/lacvp*"
    assert all(p.state_check for p in document.points if p.state.multiplicity > 1)


@pytest.mark.parametrize(("own", "ions"), [(1, 2), (2, 1), (3, 2), (5, 4)])
def test_delta_scf_removes_an_alpha_electron_and_adds_a_beta_one(own, ions):
    states = DeltaSCFMaker(engine="xtb").electronic_states(State(charge=2, multiplicity=own))
    assert [(s.charge, s.multiplicity) for s in states] == [(2, own), (3, ions), (1, ions)]


def test_delta_scf_of_an_open_shell_with_a_chosen_cation():
    usual, chosen = (
        run(DeltaSCFMaker(engine="xtb", cation_multiplicity=m).make(HYDROXYL)) for m in (None, 3)
    )
    # Hund's rule: the triplet cation is the lower.
    assert 0 < chosen.mean_gap_ev < usual.mean_gap_ev


@pytest.mark.parametrize(
    ("maker", "key"), [(DeltaSCFMaker, "mean_gap_ev"), (OptimizeMaker, "energy_hartree")]
)
def test_xtb_ignores_atom_order_and_orientation(maker, key):
    first, second = (run(maker(engine="xtb").make(m)) for m in (METHYLENE, shuffled(METHYLENE)))
    assert getattr(first, key) == pytest.approx(getattr(second, key), abs=1e-5)


def test_documents_carry_emmets_metadata_and_feed_the_next_job():
    relax = OptimizeMaker(engine="xtb").make(HYDROXYL)
    energy = EnergyMaker(engine="xtb").make(relax.output.molecule)
    document = run(Flow([relax, energy], energy.output))
    assert (document.formula_alphabetical, document.spin_multiplicity) == ("H1 O1", 2)
    assert document.molecule.get_distance(0, 1) != pytest.approx(0.9697, abs=1e-3)
    assert document.version.startswith("tblite")


def test_a_request_is_paid_for_once(store):
    first, again = (run(EnergyMaker(engine="xtb").make(WATER.copy()), store) for _ in range(2))
    assert again.cpu_s == first.cpu_s > 0
    cation = WATER.copy().set_charge_and_spin(1)
    assert run(EnergyMaker(engine="xtb").make(cation), store).energy_hartree > first.energy_hartree


def test_orbital_files_are_handed_over_and_made_again_if_lost(store):
    maker = EnergyMaker(basis="sto-3g", orbital_files=["molden", "cube"], files_dir="out")
    for _ in range(2):
        files = [Path(name) for name in run(maker.make(hydrogen()), store).files]
        assert sorted(file.suffix for file in files) == [".cube", ".cube", ".molden"]
        assert all(file.is_relative_to(Path("out").resolve()) for file in files)
        files[0].unlink()


def test_a_failure_is_passed_on():
    late = hand_over(Molecule("HH", [[0, 0, 0], [0, 0, 0.01]]))
    relax = OptimizeMaker(engine="xtb").make(late.output)
    gap = DeltaSCFMaker(engine="xtb").make(relax.output)
    document = run(Flow([late, relax, gap], gap.output))
    assert document.failure.kind == "bad_input"
    assert "overlap" in document.failure.message
    assert (document.mean_gap_ev, document.level) == (None, "gfn2-xtb")


def test_a_parent_that_raised_is_a_failure_too(store):
    parent = crash()
    child = EnergyMaker(engine="xtb").make(parent.output)
    run_locally([parent, child], store=store, log=False)
    assert "no molecule" in child.output.resolve(store).failure.message


def test_consensus_stands_for_the_23():
    maker = DeltaSCFMaker(functionals=["B3LYP", "consensus"])
    assert sorted(maker.functional_names) == sorted(CONSENSUS_23)
    assert maker.level_of_theory == "consensus-23/lacvp*"


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        (RNDMaker, {"engine": "psi4"}, "smearing.*use the engine pyscf"),
        (TDDFTMaker, {"engine": "xtb"}, "no excited states; use the engine pyscf or psi4"),
        (TDDFTMaker, {"engine": "psi4", "functional": "m06"}, "meta-GGA.*engine pyscf"),
        (EnergyMaker, {"engine": "xtb", "functional": "pbe"}, "use the engine pyscf or psi4"),
        (EnergyMaker, {"engine": "gaussian"}, "no engine 'gaussian'"),
        (EnergyMaker, {"functional": "b4lyp"}, "b4lyp"),
        (EnergyMaker, {"basis": "nonsense"}, "nonsense"),
        (EnergyMaker, {"functionals": []}, "empty"),
        (EnergyMaker, {"solvent": "tolune"}, "did you mean 'toluene'"),
        (EnergyMaker, {"accuracy": "high"}, "accuracy"),
        (EnergyMaker, {"orbital_files": ["fchk"]}, "fchk"),
        (OptimizeMaker, {"functional": "consensus"}, "one functional"),
        (TDDFTMaker, {"states": 0}, "states"),
    ],
)
def test_what_cannot_be_done_is_refused_before_a_molecule_is_known(kind, fields, message):
    with pytest.raises(InputError, match=message):
        kind(**fields)


@pytest.mark.parametrize(
    ("molecule", "message"),
    [
        (IODIDE, "for I"),
        (Molecule(WATER.species, WATER.cart_coords / 0.529177), "bohr"),
        (Molecule("HH", [[0, 0, 0], [0, 0, 0.1]]), "overlap"),
        (Molecule("H", [[0, 0, 0]], spin_multiplicity=4), "impossible"),
        (Molecule("H", [[0, 0, 0]], charge=-0.5, charge_spin_check=False), "whole number"),
    ],
)
def test_a_bad_molecule_is_refused_at_once(molecule, message):
    with pytest.raises(InputError, match=message):
        EnergyMaker(basis="cc-pvdz").make(molecule)
