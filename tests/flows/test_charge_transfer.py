import pytest
from atomate2.ase.jobs import LennardJonesRelaxMaker
from molecules import ETHYLENE, WATER, run, shuffled
from pymatgen.core import Molecule
from spring_engine import Spring

from jobflow_chromo.flows.charge_transfer import RedoxMaker, ReorganizationMaker, marcus_rate_per_s
from jobflow_chromo.jobs.ground_state import DeltaSCFMaker, OptimizeMaker, RNDMaker
from jobflow_chromo.schemas.errors import InputError

NITROGEN = Molecule("NN", [[0, 0, 0], [0, 0, 1.4]])


def test_four_points_on_parabolas_from_an_outside_engine():
    maker = ReorganizationMaker(engine=Spring(stiffness=0.5), electron=True, coupling_ev=0.05)
    document = run(maker.make(NITROGEN))
    neutral_half = 0.5 * 0.5 * 0.2**2 * 27.211386
    for carrier in ("hole", "electron"):
        found = [getattr(document, f"{carrier}_{part}_half_ev") for part in ("neutral", "ion")]
        assert found == pytest.approx([neutral_half, neutral_half / 2], abs=1e-3)
        assert getattr(document, f"{carrier}_reorganization_ev") == pytest.approx(sum(found))
    assert document.hole_rate_per_s == marcus_rate_per_s(0.05, document.hole_reorganization_ev)
    assert document.level == "spring"


def test_a_neutral_in_a_higher_minimum_starts_again_from_its_ions():
    maker = ReorganizationMaker(engine=Spring())
    trapped, plain = (run(maker.make(Molecule("NN", [[0, 0, 0], [0, 0, r]]))) for r in (2.6, 1.4))
    assert trapped.hole_reorganization_ev == pytest.approx(plain.hole_reorganization_ev, abs=2e-3)
    assert trapped.remedies == ["started again from the conformer of the hole"]


def test_an_outside_engine_refuses_like_ours():
    with pytest.raises(InputError, match="no electrons; use the engine pyscf"):
        RNDMaker(engine=Spring())
    with pytest.raises(InputError, match="only nitrogen"):
        ReorganizationMaker(engine=Spring()).make(WATER)


def test_an_ion_leaves_the_symmetry_of_the_molecule_in_any_orientation():
    # Formaldehyde is flat, but its anion is not.
    flat = Molecule("COHH", [[0, 0, 0], [0, 0, 1.2], [0, 0.93, -0.58], [0, -0.93, -0.58]])
    maker = ReorganizationMaker(engine="xtb", hole=False, electron=True)
    first, second = (run(maker.make(molecule)) for molecule in (flat, shuffled(flat)))
    assert first.hole_reorganization_ev is None
    assert first.electron_reorganization_ev == pytest.approx(
        second.electron_reorganization_ev, abs=0.005
    )
    anion = run(OptimizeMaker(engine="xtb").make(flat.copy().set_charge_and_spin(-1)))
    assert first.points[2].energy_hartree < anion.energy_hartree - 1e-4


def test_geometries_from_one_of_atomate2s_makers_keep_our_states():
    relax = LennardJonesRelaxMaker(calculator_kwargs={"sigma": 1.0})
    document = run(ReorganizationMaker(engine="xtb", optimize_maker=relax).make(NITROGEN))
    assert [point.state.charge for point in document.points] == [0, 1, 1, 0]
    assert document.molecule.get_distance(0, 1) == pytest.approx(2 ** (1 / 6), abs=0.01)
    assert document.level == f"gfn2-xtb//{relax.name}"


def test_marcus_rate():
    # By hand: 9.5458e15 × 0.01 × (0.064573)^−½ × exp(−1.94609).
    assert marcus_rate_per_s(0.1, 0.2) == pytest.approx(5.365e13, rel=1e-3)
    slow, fastest, inverted = (marcus_rate_per_s(0.1, 0.2, 300, -g) for g in (0.1, 0.2, 0.3))
    assert fastest > slow == pytest.approx(inverted)


def test_redox_potentials_lie_within_the_vertical_ones(store):
    she = run(RedoxMaker(engine="xtb").make(ETHYLENE), store)
    vertical = run(DeltaSCFMaker(engine="xtb", solvent="MeCN").make(she.molecule), store)
    relaxation = vertical.ionization_energy_ev["gfn2-xtb"] - 4.44 - she.adiabatic_oxidation_v
    assert 0 < relaxation < 0.7
    relaxation = she.adiabatic_reduction_v - (vertical.electron_affinity_ev["gfn2-xtb"] - 4.44)
    assert 0 < relaxation < 1.5
    assert she.koopmans_oxidation_v == pytest.approx(-vertical.points[0].homo_ev - 4.44, abs=1e-3)
    assert she.koopmans_reduction_v == pytest.approx(-vertical.points[0].lumo_ev - 4.44, abs=1e-3)
    assert she.level == "gfn2-xtb in acetonitrile//gfn2-xtb"
    sce = run(RedoxMaker(engine="xtb", reference_electrode="sce").make(ETHYLENE), store)
    assert she.adiabatic_oxidation_v - sce.adiabatic_oxidation_v == pytest.approx(0.241)


def test_an_unknown_electrode_is_refused():
    with pytest.raises(InputError, match="not one of SHE"):
        RedoxMaker(engine="xtb", reference_electrode="tin")
