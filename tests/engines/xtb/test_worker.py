import numpy as np
import pytest
from molecules import DIIMINE_IRON, HYDROXYL, WATER, octahedron, run
from tblite.interface import Calculator

from jobflow_chromo.chem.structures import read_structure
from jobflow_chromo.engines.optimizer import BOHR_ANGSTROM
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.engines.xtb.lbfgs import model_hessian
from jobflow_chromo.jobs.ground_state import EnergyMaker, OptimizeMaker, RNDMaker


def plain_tblite(molecule, polarized=True, kelvin=300):
    calculator = Calculator(
        "GFN2-xTB",
        np.array(molecule.atomic_numbers),
        molecule.cart_coords / BOHR_ANGSTROM,
        molecule.charge,
        molecule.spin_multiplicity - 1,
    )
    calculator.set("verbosity", 0)
    calculator.set("temperature", kelvin * 3.166811563e-6)
    if polarized:
        calculator.add("spin-polarization", 1.0)
    return calculator.singlepoint()


@pytest.mark.parametrize(("molecule", "s_squared"), [(WATER, 0), (HYDROXYL, 0.75)])
def test_energy_is_that_of_spin_polarised_gfn2(molecule, s_squared):
    document = run(EnergyMaker(engine="xtb").make(molecule))
    reference = plain_tblite(molecule)
    assert document.energy_hartree == pytest.approx(reference["energy"], abs=1e-6)
    assert document.s_squared == pytest.approx(s_squared, abs=0.01)
    assert document.level == "gfn2-xtb"
    if molecule is WATER:
        frontier = reference["orbital-energies"][0, 3:5] * 27.211386
        assert [document.homo_ev, document.lumo_ev] == pytest.approx(frontier, abs=1e-3)
    else:
        assert document.energy_hartree < plain_tblite(molecule, polarized=False)["energy"] - 0.005


def test_r_nd_is_that_of_spin_orbitals_at_5000_kelvin():
    molecule = octahedron("Fe", 2, ("C", 1.9), ("O", 3.03))
    filling = plain_tblite(molecule, kelvin=5000)["orbital-occupations"].clip(0, 1)
    expected = 2 * np.sum(filling * (1 - filling)) / np.sum(np.sqrt(filling * (1 - filling)))
    assert run(RNDMaker(engine="xtb").make(molecule)).r_nd == pytest.approx(expected, abs=1e-3)


def test_a_solvent_stabilises_an_ion_by_about_the_born_energy():
    anion = read_structure("[Cl-]")
    gas, wet = (run(EnergyMaker(engine="xtb", solvent=s).make(anion)) for s in (None, "water"))
    assert -4.5 < (wet.energy_hartree - gas.energy_hartree) * 27.2114 < -2.5


@pytest.mark.parametrize("smiles", ["[Ne]", "N#N", "CC#N", "O=C=O", "OCC=O"])
def test_optimisation_ends_where_the_forces_vanish(smiles):
    document = run(OptimizeMaker(engine="xtb").make(read_structure(smiles)))
    reference = plain_tblite(document.molecule)
    assert np.abs(reference["gradient"]).max() < 4.5e-4
    assert document.energy_hartree == pytest.approx(reference["energy"], abs=1e-6)
    assert document.remedies == []


def test_a_coarse_geometry_is_cheap_and_near_the_minimum():
    start = read_structure(DIIMINE_IRON)
    coarse, full = (run(OptimizeMaker(engine=XTB(c)).make(start)) for c in (True, False))
    assert coarse.optimization_steps < min(full.optimization_steps, 20)
    assert (coarse.energy_hartree - full.energy_hartree) * 627.5 == pytest.approx(0, abs=0.5)


def test_model_hessian_resists_no_rigid_motion():
    x = read_structure("OCC=O").cart_coords / BOHR_ANGSTROM
    hessian = model_hessian(x, np.where(np.arange(len(x)) < 4, 1.4, 0.6))
    softest = np.linalg.eigvalsh(hessian)
    assert softest[:6] == pytest.approx(softest[0])
    assert softest[6] > 1.05 * softest[0] > 0
