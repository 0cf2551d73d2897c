import numpy as np
import pytest
from molecules import HYDROXYL, WATER, run
from pymatgen.core import Molecule

from jobflow_chromo.engines.solvents import find_solvent
from jobflow_chromo.flows.singlet_triplet import SingletTripletMaker
from jobflow_chromo.jobs.tddft import TDDFTMaker, broaden, characterize, judge
from jobflow_chromo.schemas.calculation import Excitation
from jobflow_chromo.schemas.errors import InputError


def state(energy_ev=2.0, strength=0.1, hole=(1.0,), electron=(0.0,), weights=(1.0,)):
    return characterize(
        Excitation(
            energy_ev=energy_ev,
            oscillator_strength=strength,
            nto_weights=weights,
            hole_metal_shares=hole,
            electron_metal_shares=electron,
        )
    )


def shares(excited):
    return [getattr(excited, f"{kind}_fraction") for kind in ("mlct", "lmct", "mc", "lc")]


@pytest.mark.parametrize(
    ("solvent", "expected_ev"),
    [(None, [8.632, 10.671, 11.174]), ("Water", [9.288, 11.348, 11.733])],
)
def test_reference_values_with_the_default_functional(solvent, expected_ev):
    document = run(TDDFTMaker(states=3, solvent=solvent).make(WATER))
    assert [s.energy_ev for s in document.excitations] == pytest.approx(expected_ev, abs=0.01)
    assert shares(document.excitations[0]) == pytest.approx([0, 0, 0, 1])
    assert document.level.startswith("tda-wb97x-d/lacvp*")
    assert document.verified is False


def test_s1_and_t1_and_full_tddft():
    tda = run(SingletTripletMaker(functional="b3lyp").make(WATER))
    assert tda.s1_ev == pytest.approx(8.055, abs=0.003)
    assert 0.5 < tda.singlet_triplet_gap_ev == tda.s1_ev - tda.t1_ev < 1.0
    full = run(TDDFTMaker(functional="b3lyp", states=1, tamm_dancoff=False).make(WATER))
    assert 0.005 < tda.s1_ev - full.excitations[0].energy_ev < 0.1
    with pytest.raises(InputError, match="singlet ground state"):
        SingletTripletMaker().make(HYDROXYL)


def test_an_ionic_molecule_has_ligand_to_metal_transfer():
    salt = Molecule(["F", "Li"], [[0, 0, 0], [0, 0, 1.56]])
    (lowest,) = run(TDDFTMaker(states=1, basis="6-31g").make(salt)).excitations
    assert lowest.lmct_fraction > 0.75


def test_character_is_taken_pair_by_pair():
    mixed = state(hole=(1.0, 0.0), electron=(0.0, 1.0), weights=(0.7, 0.3))
    assert shares(mixed) == pytest.approx([0.7, 0.3, 0, 0])
    assert shares(state(hole=(0.8,), electron=(0.25,))) == pytest.approx([0.6, 0.05, 0.2, 0.15])


@pytest.mark.parametrize(
    ("low", "verified", "true_mlct"),
    [
        (state(), True, True),
        (state(hole=(0.1,)), True, False),
        (state(electron=(0.9,)), False, False),
        (state(strength=0.005), False, False),
        (state(energy_ev=3.6), False, False),
    ],
)
def test_verdicts(low, verified, true_mlct):
    assert judge([low, state(energy_ev=4.0)]) == {"verified": verified, "true_mlct": true_mlct}


def test_no_verdict_against_a_lead_whose_states_end_in_the_visible():
    assert judge([state(strength=0.0)]) == {"verified": None, "true_mlct": None}


def test_a_line_is_a_lorentzian_with_its_strength_as_area():
    spectrum = broaden([state(energy_ev=3.0, strength=0.5)], linewidth_ev=0.2)
    peak, flank = np.interp([3.0, 3.1], spectrum.energy_ev, spectrum.intensity_per_ev)
    assert flank == pytest.approx(peak / 2, rel=0.01)
    area = np.trapezoid(spectrum.intensity_per_ev, spectrum.energy_ev)
    assert area == pytest.approx(0.5, rel=0.04)


def test_solvents_have_their_own_optical_constants():
    water, toluene = find_solvent("H2O"), find_solvent("Toluene")
    assert (water.static_dielectric, toluene.static_dielectric) == pytest.approx((78.4, 2.37), 0.01)
    assert (water.optical_dielectric, toluene.optical_dielectric) == pytest.approx(
        (1.78, 2.24), 0.01
    )
    aliases = (
        "h2o,MeCN,ch3cn,DCM,ch2cl2,chcl3,dmf,dimethylformamide,dmso,thf,meoh,etoh,isopropanol,"
        "hexane,dioxane,ethylacetate,ethyl acetate"
    )
    assert all(1.7 < find_solvent(alias).optical_dielectric < 2.3 for alias in aliases.split(","))
