import pytest
from pyscf import dft

from jobflow_chromo.engines.pyscf import PySCF
from jobflow_chromo.engines.pyscf.basis import load_basis


@pytest.mark.parametrize(
    ("basis", "symbol", "core_electrons"),
    [
        ("lanl2dz", "Fe", 10),
        ("lanl2dz", "C", 0),
        ("def2-tzvp", "Fe", 0),
        ("def2-tzvp", "Ru", 28),
        ("def2-svpd", "Ir", 60),
        ("cc-pvdz-pp", "Ru", 28),
        ("aug-cc-pvdz-pp", "Ag", 28),
        ("cc-pwcvdz-pp", "Ag", 28),
        ("lanl08", "Fe", 10),
        ("dhf-svp", "I", 28),
        ("sto-3g", "I", 0),
        ("6-311+g(2d,p)", "O", 0),
    ],
)
def test_a_core_potential_comes_with_its_set(basis, symbol, core_electrons):
    shells, potential = load_basis(basis, symbol)
    assert shells
    assert (potential[0] if potential else 0) == core_electrons


@pytest.mark.parametrize("basis", ["gth-dzvp", "6-31g(", "6-31gx", "def2-svp@9s", "a@b@c", ""])
def test_a_set_that_is_unusable_is_refused(job, basis):
    assert "basis" in PySCF().unsupported(job("Cl 0 0 0; H 0 0 1.3", basis=basis).request)


def test_an_all_electron_heavy_atom_gets_a_fitting_set_for_its_core(workspace, answer):
    exact = dft.RKS(workspace("Xe 0 0 0", basis="3-21g").mol, "HYB_GGA_XC_B3LYP").kernel()
    (point,) = answer("Xe 0 0 0", basis="3-21g").points
    assert point.energy_hartree == pytest.approx(exact, abs=1e-3)
