from pathlib import Path

import numpy as np
import pytest
from pyscf import dft
from pyscf.tools import cubegen, molden

from jobflow_chromo.engines.pyscf.basis import FITTING_BASIS
from jobflow_chromo.engines.worker import CalculationError
from jobflow_chromo.schemas.calculation import Solvent

WATER = "O 0 0 0.1173; H 0 0.7572 -0.4692; H 0 -0.7572 -0.4692"
STRETCHED_HYDROGEN = "H 0 0 0; H 0 0 2.5"
HARTREE_EV = 27.211386


def energies(result):
    return [state.energy_ev for state in result.excitations]


@pytest.mark.parametrize(
    ("name", "state", "settings"),
    [
        ("m06", (0, 1), {}),
        ("pbe", (0, 1), {"tamm_dancoff": False}),
        ("svwn", (0, 1), {"triplets": True}),
        ("wb97x", (0, 1), {"tamm_dancoff": False, "triplets": True}),
        ("tpssh", (1, 2), {"tamm_dancoff": False}),
    ],
)
def test_excitations_are_stock_pyscfs(answer, workspace, name, state, settings):
    ours = answer(
        WATER, state, task="excite", functionals=[name], excitations={"states": 2, **settings}
    )
    field = dft.KS(workspace(WATER, state).mol, name).density_fit(FITTING_BASIS)
    field.grids.level = 2
    theirs = field.run().TDA() if settings.get("tamm_dancoff", True) else field.run().TDDFT()
    theirs.run(nstates=4, singlet=not settings.get("triplets"), conv_tol=1e-3)
    assert energies(ours) == pytest.approx(theirs.e[:2] * HARTREE_EV, abs=0.01)
    strengths = [each.oscillator_strength for each in ours.excitations]
    assert strengths == pytest.approx(theirs.oscillator_strength()[:2], abs=1e-3)


def test_low_d_d_states_with_large_orbital_gaps_are_not_skipped(answer):
    def lowest(count):
        fields = {"functionals": ["wb97x-d"], "basis": "lanl2dz", "excitations": {"states": count}}
        return energies(answer("Ni 0 0 0; C 0 0 1.68; O 0 0 2.85", task="excite", **fields))

    assert lowest(3) == pytest.approx(lowest(16)[:3], abs=0.003)


def test_excitations_feel_the_solvents_own_optical_constant(answer):
    def first(optical):
        solvent = Solvent(name="made up", static_dielectric=30, optical_dielectric=optical)
        result = answer(WATER, task="excite", solvent=solvent, excitations={"states": 3})
        return result.points[0].energy_hartree, energies(result)[2]

    grounds, bright = zip(*map(first, (1.78, 2.24, 30)), strict=True)
    assert np.ptp(grounds) < 1e-6
    assert bright[0] - 0.003 > bright[1] > bright[2] + 0.02


def test_the_root_of_an_instability_is_not_dropped(answer):
    settings = {"states": 30, "triplets": True}
    found = energies(answer(STRETCHED_HYDROGEN, task="excite", excitations=settings))
    assert len(found) == 3
    assert found[0] < -1
    with pytest.raises(CalculationError, match="unstable"):
        answer(STRETCHED_HYDROGEN, task="excite", excitations=settings | {"tamm_dancoff": False})


def test_shares_add_up_over_atoms_and_show_charge_transfer(answer):
    def first(atom):
        settings = {"states": 1, "metal_atoms": [atom]}
        return answer("Li 0 0 0; F 0 0 1.57", task="excite", excitations=settings).excitations[0]

    lithium, fluorine = first(0), first(1)
    assert lithium.hole_metal_shares[0] < 0.2 < 0.9 < lithium.electron_metal_shares[0]
    assert lithium.hole_metal_shares[0] + fluorine.hole_metal_shares[0] == pytest.approx(
        1, abs=1e-3
    )
    assert sum(lithium.nto_weights) == pytest.approx(1)


def test_files_hold_normalised_cartesian_orbitals(answer):
    result = answer(WATER, orbital_files=["molden", "cube"])
    assert result.files == ["orbitals.molden", "homo.cube", "lumo.cube"]
    assert "[6d]" in Path("orbitals.molden").read_text().lower()
    mol, _, coefficients, *_ = molden.load("orbitals.molden")
    assert coefficients.T @ mol.intor("int1e_ovlp") @ coefficients == pytest.approx(
        np.eye(19), abs=1e-6
    )
    cube = cubegen.Cube(mol)
    values = cube.read("homo.cube")
    assert (values**2).mean() * np.linalg.det(cube.box) == pytest.approx(1, abs=0.1)
