"""Ground states under state control: found once with B3LYP, then followed by each functional."""

from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from pyscf.data.nist import HARTREE2EV

from jobflow_chromo.engines.pyscf.experience import Experience
from jobflow_chromo.engines.pyscf.functionals import functional
from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.pt2 import pt2_energies
from jobflow_chromo.engines.pyscf.solvers import COARSE_GRADIENT, cold_start, converge
from jobflow_chromo.engines.pyscf.state_search import is_contaminated, is_ruled_out, lowest_state
from jobflow_chromo.engines.pyscf.workspace import Workspace
from jobflow_chromo.readers.atomic import replacing
from jobflow_chromo.schemas.calculation import Failure, Point, State, StateCheck
from jobflow_chromo.schemas.levels import REFERENCE_FUNCTIONAL

LEAST_OVERLAP = 0.7
"""Below this, an occupied orbital lies more outside the reference's occupied space than in it."""

# A hole in a degenerate shell turns freely, and the grid's pull on it may leave this much gradient.
# A tighter tolerance is out of reach, or is met by turning the hole away from the reference's.
_GRID_TORQUE = 3e-4
_TURNED_OVERLAP = 0.8


@dataclass
class Solution:
    """One functional on one state: the PySCF object, its orbitals, and what is reported."""

    field: Any
    orbitals: Orbitals
    point: Point


class GroundStates:
    """Solves the points of one geometry, and keeps each state's reference in the folder."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._references: dict[Path, tuple[Orbitals, StateCheck]] = {}
        self._experience: dict[tuple[int, int], Experience] = {}

    def reference(self, state: State) -> tuple[Orbitals, StateCheck]:
        """Return the state's B3LYP orbitals, and how they were found."""
        path = self._file(state)
        if path not in self._references and path.exists():
            with np.load(path) as stored:
                fields = {name: array[()] for name, array in stored.items()}
            check = StateCheck.model_validate_json(fields.pop("check"))
            if not is_ruled_out(self.workspace, orbitals := Orbitals(**fields)):
                self._references[path] = orbitals, check
        if path not in self._references:
            self._keep(state, *self._search(state))
        return self._references[path]

    def _file(self, state: State) -> Path:
        what = state, self.workspace.request, self.workspace.mol.atom
        return Path(f"reference_{sha256(repr(what).encode()).hexdigest()[:16]}.npz")

    def _keep(self, state: State, orbitals: Orbitals, check: StateCheck) -> None:
        """Remember a reference; a converged one also on disk, so that a restart needn't search."""
        self._references[self._file(state)] = orbitals, check
        if orbitals.gradient <= COARSE_GRADIENT:
            with replacing(self._file(state), durable=False) as file:
                np.savez(file, check=check.model_dump_json(), **asdict(orbitals))

    def _search(self, state: State) -> tuple[Orbitals, StateCheck]:
        workspace, first = self.workspace, self.workspace.request.states[0]
        if state.multiplicity == 1:
            field = workspace.mean_field(REFERENCE_FUNCTIONAL, state)
            return cold_start(workspace, field), StateCheck()
        is_ion = (
            first.multiplicity == 1
            and state.multiplicity == 2
            and abs(state.charge - first.charge) == 1
        )
        return lowest_state(workspace, state, self.reference(first)[0] if is_ion else None)

    def solve(self, name: str, state: State, guess: Orbitals | None = None) -> Solution:
        """Converge a functional from the state's reference, or from `guess`, and check it."""
        workspace = self.workspace
        field = workspace.mean_field(name, state)
        reference = check = None
        if guess is None and workspace.request.state_control:
            reference, check = self.reference(state)
        start = guess or reference or cold_start(workspace, field)
        tolerance = workspace.precision.orbital_gradient
        if workspace.request.task != "energy":  # Forces and excitations are first order in it.
            tolerance = min(tolerance, 2e-4)
        follows = reference is not None and name != REFERENCE_FUNCTIONAL
        # Until B3LYP has found the state, there is nothing for the others to follow.
        is_lost = follows and start.gradient > COARSE_GRADIENT
        track = follows and state.multiplicity > 1
        drift, experience = 0.0, None
        if follows and not is_lost and workspace.request.task == "energy":
            first, parent = workspace.request.states[0], None
            experience = self._experience.setdefault(
                (state.charge, state.multiplicity), Experience(start, workspace.overlap)
            )
            if state != first:
                parent = self._experience.get((first.charge, first.multiplicity))
            start = experience.guess(name, field, parent)
            if name != workspace.request.functionals[0]:  # Whose orbital energies are the result.
                drift = workspace.precision.drift_hartree
                if not functional(name).pt2:  # Which is first order in the orbitals' error.
                    tolerance = workspace.precision.follower_gradient
        orbitals = start if is_lost else converge(workspace, field, start, tolerance, track, drift)
        if (
            not is_lost
            and tolerance < _GRID_TORQUE
            and (
                orbitals.gradient > tolerance
                or (track and orbitals.overlap_with(start, workspace.overlap) < _TURNED_OVERLAP)
            )
        ):
            tolerance = _GRID_TORQUE
            orbitals = converge(workspace, field, start, tolerance, track, drift)
        point = Point(functional=name, state=state, state_check=check)
        if orbitals.gradient > tolerance:
            culprit = REFERENCE_FUNCTIONAL if is_lost else name
            message = (
                f"The {culprit} SCF did not converge in {workspace.attempt.max_scf_cycles} cycles."
            )
            point.failure = Failure(kind="scf_not_converged", message=message)
            return Solution(field, orbitals, point)
        point.s_squared = orbitals.s_squared(workspace.overlap)
        if reference and check:
            if name == REFERENCE_FUNCTIONAL:
                reference = orbitals
                self._keep(state, reference, check)
            overlap = orbitals.overlap_with(reference, workspace.overlap)
            point.state_check = check.model_copy(update={"reference_overlap": overlap})
            if overlap < LEAST_OVERLAP:
                message = (
                    f"The orbitals left B3LYP's state: their overlap with it is {overlap:.2f}."
                )
                point.failure = Failure(kind="wrong_state", message=message)
        if is_contaminated(workspace, orbitals):
            message = f"⟨S²⟩ is {point.s_squared:.2f} for multiplicity {state.multiplicity}."
            point.failure = Failure(kind="spin_contamination", message=message)
        solution = Solution(field, orbitals, point)
        if point.failure is None:
            report_energies(workspace, solution)
            if experience:
                experience.learn(name, orbitals)
        return solution


def report_energies(workspace: Workspace, solution: Solution) -> None:
    """Put the total energy and the frontier orbitals' energies into the solution's point."""
    orbitals, point = solution.orbitals, solution.point
    for name, index in orbitals.frontier().items():
        setattr(point, f"{name}_ev", float(orbitals.energies[index] * HARTREE2EV))
    parts, energy = functional(point.functional), orbitals.energy_hartree
    if parts.dispersion:
        if parts.dispersion.lacks(workspace.request.symbols):
            return
        energy += parts.dispersion(workspace.request.symbols, workspace.mol.atom_coords())[0]
    if parts.pt2:
        energy += np.dot(parts.pt2, pt2_energies(workspace, orbitals))
    point.energy_hartree = float(energy)
