import numpy as np
import pytest
from jobflow import run_locally

from jobflow_chromo import HoleTransportMaker, OptimizeMaker, VerticalXTBMaker, embed_smiles
from jobflow_chromo.flows.hole_transport import NPB, NPB_EV


def output(flow, store):
    run_locally(flow, store=store, log=False, raise_immediately=True)
    return flow.output.resolve(store)


def test_xtb_puts_npb_on_the_anchor(store):
    relaxed = output(OptimizeMaker(engine="xtb").make(embed_smiles(NPB)), store)
    assert HoleTransportMaker(level="xtb").oxidation_v(relaxed.homo_ev) == pytest.approx(
        0.88, abs=0.02
    )


def test_the_potential_is_linear_and_needs_an_anchor():
    homo = NPB_EV["b3lyp/midi!"]["homo_ev"]
    assert HoleTransportMaker(slope=0.9).oxidation_v(homo - 1) == pytest.approx(1.78)
    assert HoleTransportMaker(functional="pbe0").oxidation_v(-5) is None
    assert HoleTransportMaker(functional="pbe0", intercept_v=-4).oxidation_v(-5) == 1


def test_a_dft_label_and_its_follow_up(store):
    maker = HoleTransportMaker()
    label = output(maker.make("C=O"), store)
    assert (label.status, label.level, label.confirmed) == ("ok", "b3lyp/midi!", True)
    halves = label.details["hole_ion_half_ev"], label.details["hole_neutral_half_ev"]
    assert label.properties["hole_reorganization_ev"] == pytest.approx(sum(halves))
    assert min(halves) > 0
    further = output(maker.follow_up(label), store).properties
    assert further["t1_ev"] == pytest.approx(3.5, abs=0.4)  # The measured n→π* triplet.
    assert further["lumo_ev"] == label.properties["lumo_ev"]
    assert further["npb_t1_ev"] < further["t1_ev"]


def test_selenium_computes_an_ion_has_no_potential_and_a_salt_says_why_not(store):
    maker = HoleTransportMaker(level="xtb")
    assert 0.05 < output(maker.make("c1cc[se]c1"), store).properties["hole_reorganization_ev"] < 0.6
    ion = output(maker.make("c1cc[nH+]cc1"), store)
    assert (ion.status, ion.properties["oxidation_v"]) == ("ok", None)
    salt = output(maker.make("c1cc[nH+]cc1.[Cl-]"), store)
    assert (salt.status, salt.reason[:6]) == ("failed", "A salt")


def test_a_selenium_bond_and_a_long_chain_are_built_well():
    molecule = embed_smiles("CCCCCCCCCCCCCCCCCCc1ccc[se]1")
    [selenium] = molecule.indices_from_symbol("Se")
    assert np.sort(molecule.distance_matrix[selenium])[1:3] == pytest.approx([1.87] * 2, abs=0.03)
    assert np.sort(molecule.distance_matrix)[:, 1].min() > 1


def test_the_preview_orders_naphthalene_and_tetracene(store):
    small, large, salt = (
        output(VerticalXTBMaker().make(s), store)
        for s in ("c1ccc2ccccc2c1", "c1ccc2cc3cc4ccccc4cc3cc2c1", "[Na+].[Cl-]")
    )
    for name in ("cation_ev", "anion_ev", "cation_log_reorganization", "anion_log_reorganization"):
        assert large.properties[name] < small.properties[name]
    assert salt.status == "failed"
