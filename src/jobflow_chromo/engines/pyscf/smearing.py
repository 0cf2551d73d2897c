"""Fermi smearing, whose occupations measure non-dynamical correlation."""

from pyscf.data import nist

from jobflow_chromo.engines.pyscf.ground_states import Solution, report_energies
from jobflow_chromo.engines.pyscf.solvers import COARSE_GRADIENT, first_orbitals, iterate
from jobflow_chromo.engines.pyscf.workspace import Workspace
from jobflow_chromo.schemas.calculation import Failure, Point, State


def smear(workspace: Workspace, name: str, state: State) -> Solution:
    """Converge at 5000 K + 20000 K × the share of exact exchange, with each spin's count fixed.

    The temperature is that of Grimme and Hansen, Angew. Chem. Int. Ed. 54, 12308 (2015).
    """
    attempt, field = workspace.attempt, workspace.mean_field(name, state)
    kelvin = 5000 + 20000 * field._numint.rsh_and_hybrid_coeff(field.xc)[2]
    field = field.smearing(kelvin * nist.BOLTZMANN / nist.HARTREE2J, fix_spin=True)
    # Never a level shift, which would change the occupations.
    options = (
        {} if attempt.scf == "standard" else {"damp": 0.7, "diis_start_cycle": 6, "diis_space": 15}
    )
    tolerance = workspace.precision.orbital_gradient / 7
    orbitals = first_orbitals(workspace, field)
    for gradient in (COARSE_GRADIENT, 10 * tolerance, tolerance):
        orbitals = iterate(field, orbitals, gradient, attempt.max_scf_cycles, **options)
        field._numint.refine(workspace.final_grid(field))
    solution = Solution(field, orbitals, Point(functional=name, state=state))
    if orbitals.gradient > tolerance:
        message = f"The smeared SCF did not converge in {attempt.max_scf_cycles} cycles."
        solution.point.failure = Failure(kind="scf_not_converged", message=message)
        return solution
    report_energies(workspace, solution)
    spin_orbitals = orbitals.occupations[[0, -1]] * len(orbitals.occupations) / 2
    solution.point.occupations = spin_orbitals.ravel().tolist()
    return solution
