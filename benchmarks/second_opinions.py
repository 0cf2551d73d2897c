"""Two checks that explain a difference from TeraChem, on the PySCF engine's own B3LYP orbitals."""

import tempfile
from contextlib import chdir

import numpy as np
from pymatgen.core import Molecule
from pyscf import dft
from pyscf.data import nist

from jobflow_chromo import EnergyMaker
from jobflow_chromo.engines.execution import worker_input
from jobflow_chromo.engines.pyscf import PySCF
from jobflow_chromo.engines.pyscf.ground_states import GroundStates
from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.solvers import Descent, Site
from jobflow_chromo.engines.pyscf.state_search import softest_mode
from jobflow_chromo.engines.pyscf.workspace import Workspace
from jobflow_chromo.schemas.calculation import State


def solve(molecule: Molecule) -> tuple[Workspace, Orbitals]:
    """Do what `EnergyMaker` does, in this process."""
    request = EnergyMaker().request(molecule)
    job = worker_input(PySCF(), request)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        workspace = Workspace(job, molecule.cart_coords / nist.BOHR)
        return workspace, GroundStates(workspace).solve("b3lyp", request.states[0]).orbitals


def exact_energy_hartree(molecule: Molecule) -> float:
    """Return the energy that stock PySCF gives those orbitals, with no fitting, on grid level 4."""
    workspace, orbitals = solve(molecule)
    field = dft.KS(workspace.mol, "HYB_GGA_XC_B3LYP")
    field.grids.level = 4
    return field.energy_tot(field.make_rdm1(*orbitals.for_pyscf()))


def broken_symmetry(singlet: Molecule) -> dict[str, float]:
    """Let a singlet's spins part. Return its change of energy, ⟨S²⟩ and frontier orbitals."""
    workspace, paired = solve(singlet)
    field = workspace.mean_field("b3lyp", State(charge=singlet.charge, multiplicity=3))
    field.mol.spin = 0
    both = np.zeros(2, dtype=int)
    start = Orbitals(paired.coefficients[both], paired.occupations[both] / 2, paired.energies[both])
    field._numint.refine(workspace.fine)
    before = Site(field, start).energy
    _, mode = softest_mode(workspace, field, start)
    found = Descent(field, start.rotated(0.3 * mode)).run(3e-4, 100)
    return {
        "hartree": found.energy_hartree - before,
        "<S^2>": found.s_squared(workspace.overlap),
        **{name: found.energies[at] * nist.HARTREE2EV for name, at in found.frontier().items()},
    }
