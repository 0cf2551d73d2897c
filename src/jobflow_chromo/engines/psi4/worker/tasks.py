"""The worker's three tasks."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psi4

from .excitations import EV, find_excitations
from .failures import CalculationError, classify
from .kohn_sham import PRECISIONS, KohnSham, Solution
from .orbital_files import write_cubes, write_moldens
from .shapes import Array, Json, Orbitals, Transition
from .state_search import REFERENCE_FUNCTIONAL, SAME_STATE_HARTREE, find_reference, least_overlap
from .system import System

BOHR = psi4.constants.bohr2angstroms
MIN_OVERLAP = 0.7
"""Below about 1/√2, an occupied orbital lies more outside the reference's space than inside it."""
GEOMETRY_CRITERIA = {
    "default": {"energy": 1e-6, "grms": 3e-4, "gmax": 4.5e-4, "drms": 1.2e-3, "dmax": 1.8e-3},
    "tight": {"energy": 1e-7, "grms": 6e-5, "gmax": 1e-4, "drms": 4e-4, "dmax": 6e-4},
}


class Run:
    """One run of the worker: the job, its result so far, and the three tasks."""

    def __init__(self, job: Json) -> None:
        self.job, self.request, self.attempt = job, job["request"], job["attempt"]
        self.precision = PRECISIONS[self.request["accuracy"]]
        output = Path("output.json")
        self.result = json.loads(output.read_bytes()) if output.exists() else {}
        kept = [point for point in self.result.get("points", []) if not point["failure"]]
        version = f"Psi4 {psi4.__version__}"
        self.result |= {"finished": False, "failure": None, "points": kept, "version": version}
        start = self.result.get("coordinates_angstrom") or self.request["coordinates_angstrom"]
        self.start_bohr = np.array(start) / BOHR

    def save(self) -> None:
        """Replace ``output.json`` atomically."""
        draft = Path("output.json.part")
        draft.write_text(json.dumps(self.result))
        draft.replace("output.json")

    def reference(
        self, system: System, state: Json, parent: Solution | None = None
    ) -> tuple[Solution, Json]:
        """Return a state's B3LYP solution, saved so that a restart holds to the same one."""
        path = Path(f"state_{state['charge']}_{state['multiplicity']}.npz")
        key = json.dumps([self.attempt["restricted_guess"], system.coordinates_bohr.tolist()])
        if path.exists():
            with np.load(path) as saved:
                if saved["key"] == key:
                    scalars, check = json.loads(str(saved["notes"]))
                    orbitals, levels = list(saved["orbitals"]), list(saved["levels"])
                    return Solution(orbitals=orbitals, levels=levels, **scalars), check
        solution, check = find_reference(system, state, parent)
        if not solution.converged:
            message = f"The search for the {REFERENCE_FUNCTIONAL} state did not converge."
            raise CalculationError("scf_not_converged", message)
        scalars = dict(vars(solution))
        arrays: Json = {name: scalars.pop(name) for name in ("orbitals", "levels")}
        np.savez("draft.npz", key=key, notes=json.dumps([scalars, check]), **arrays)
        Path("draft.npz").replace(path)
        return solution, check

    def converge(
        self, model: KohnSham, guess: Orbitals | None, check: Json | None, point: Json
    ) -> Solution:
        """Fill in a point. With a state check, hold it to the state of the guess."""
        start, hold = guess, check is not None
        if self.request["accuracy"] == "tight":
            # Most cycles can be spent on a grid with under a quarter of the points.
            rough = KohnSham(model.system, point["state"], model.name, PRECISIONS["search"])
            start = rough.solve(guess or rough.cold_start(), hold).orbitals
            del rough
        solution = model.solve(start or model.cold_start(), hold)
        if check is not None and guess:
            overlap = least_overlap(model, solution.orbitals, guess)
            point["state_check"] = check | {"reference_overlap": overlap}
            if solution.converged and overlap < MIN_OVERLAP:
                message = f"{model.name} left B3LYP's state: their overlap is {overlap:.2f}."
                raise CalculationError("wrong_state", message)
        if not solution.converged:
            cycles = self.attempt["max_scf_cycles"]
            message = f"The {model.name} SCF had not converged after {cycles} cycles."
            raise CalculationError("scf_not_converged", message)
        point |= {f"{name}_ev": level * EV for name, (level, _) in solution.frontier().items()}
        point |= {"energy_hartree": model.total_energy(solution), "s_squared": solution.s_squared}
        return solution

    def new_point(self, state: Json, functional: str) -> Json:
        """Return a point without numbers."""
        return {"functional": functional, "state": state, "failure": None}

    def start(self, system: System, state: Json) -> tuple[Orbitals | None, Json | None]:
        """Return the orbitals that a state starts from, and the record of how they were found."""
        if not self.request["state_control"]:
            return None, None
        first, parent = self.request["states"][0], None
        if (
            state != first
            and state["multiplicity"] > 1
            and abs(state["charge"] - first["charge"]) == 1
        ):
            with suppress(CalculationError):
                parent = self.reference(system, first)[0]
        solution, check = self.reference(system, state, parent)
        return solution.orbitals, check

    def save_orbitals(
        self, model: KohnSham, solution: Solution, transitions: Sequence[Transition] = ()
    ) -> None:
        """Write the orbital files that were asked for."""
        files = self.result["files"] = []
        if "cube" in self.request["orbital_files"]:
            files += write_cubes(model, solution, transitions)
        if "molden" in self.request["orbital_files"]:
            files += write_moldens(model, transitions)

    def energy(self) -> None:
        """Compute every functional on every state that an earlier run has not."""
        system, points = System(self.job, self.start_bohr), self.result["points"]
        states, functionals = self.request["states"], self.request["functionals"]
        wanted = [(state, functional) for state in states for functional in functionals]
        starts: dict[int, Any] = {}
        for state, functional in wanted:
            if any((p["state"], p["functional"]) == (state, functional) for p in points):
                continue
            point = self.new_point(state, functional)
            try:
                key = states.index(state)
                if key not in starts:
                    try:
                        starts[key] = self.start(system, state)
                    except CalculationError as error:
                        starts[key] = error
                if isinstance(starts[key], Exception):
                    raise starts[key]
                model = KohnSham(system, state, functional, self.precision)
                guess, check = starts[key]
                solution = self.converge(model, guess, check, point)
                if (state, functional) == wanted[0]:
                    self.save_orbitals(model, solution)
                del model
            except Exception as error:
                point["failure"] = classify(error)
            points.append(point)
            points.sort(key=lambda p: wanted.index((p["state"], p["functional"])))
            self.save()

    def optimize(self) -> None:
        """Relax the geometry, and go on from there if a lower state has appeared at the end."""
        from geometric import engine, errors, internal, molecule, params
        from geometric.optimize import Optimize

        (state,), (functional,) = self.request["states"], self.request["functionals"]
        attempt, result, began = self.attempt, self.result, time.monotonic()
        result["points"] = []
        system = System(self.job, self.start_bohr)
        orbitals, check = self.start(system, state)
        point = self.new_point(state, functional)
        steps = 0
        last: Json = {}

        def gradient(coordinates_bohr: Array) -> Json:
            nonlocal system, orbitals, steps
            # The first call is at the start, so a run makes headway only with its second.
            if steps > attempt["max_optimization_steps"]:
                raise errors.GeomOptNotConvergedError
            if steps > 1 and time.monotonic() - began > (attempt["wall_time_s"] or np.inf):
                message = f"The optimisation ran out of its {attempt['wall_time_s']:g} s."
                raise CalculationError("out_of_time", message)
            last.clear()
            lowdin = system.lowdin
            system = System(self.job, coordinates_bohr.reshape(-1, 3).copy())
            model = KohnSham(system, state, functional, self.precision)
            if orbitals:
                turn: Any = np.linalg.solve(system.lowdin, lowdin)
                orbitals = [model.adopt(turn @ c) for c in orbitals]
            # The state may change smoothly along the way, so only the first step is held to it.
            solution = self.converge(model, orbitals, None if steps else check, point)
            orbitals = solution.orbitals
            last.update(model=model, solution=solution)
            slope = model.gradient()
            result["coordinates_angstrom"] = (system.coordinates_bohr * BOHR).tolist()
            result["optimization_steps"] = result.get("optimization_steps", 0) + (steps > 0)
            steps += 1
            self.save()
            return {"energy": point["energy_hartree"], "gradient": slope.ravel()}

        class Surface(engine.Engine):
            def calc(self, coords: Array, *_: Any, **__: Any) -> Json:
                return gradient(coords)

        def relax(start: Array) -> None:
            atoms = molecule.Molecule()
            atoms.elem, atoms.xyzs = self.request["symbols"], [start * BOHR]
            atoms.build_topology()
            if attempt["coordinate_system"] == "tric":
                coordinates = internal.DelocalizedInternalCoordinates(atoms, build=True)
            else:
                coordinates = internal.CartesianCoordinates(atoms)
            criteria = GEOMETRY_CRITERIA[self.request["accuracy"]]
            options = params.OptParams(
                trust=attempt["trust_radius_angstrom"],
                tmax=3 * attempt["trust_radius_angstrom"],
                maxiter=attempt["max_optimization_steps"],
                subfrctor=2,
                **{f"convergence_{name}": limit for name, limit in criteria.items()},
            )
            try:
                Optimize(start.flatten(), atoms, coordinates, Surface(atoms), ".", options)
            except (errors.GeomOptNotConvergedError, errors.GeomOptStructureError):
                message = f"The geometry had not converged after {steps - 1} steps."
                raise CalculationError("optimization_not_converged", message) from None

        while True:
            (relax if len(self.start_bohr) > 1 else gradient)(system.coordinates_bohr)
            self.save_orbitals(last["model"], last["solution"])
            if check is None or state["multiplicity"] == 1:
                break
            lowest, check = find_reference(system, state, None, orbitals)
            overlap = least_overlap(last["model"], last["solution"].orbitals, lowest.orbitals)
            point["state_check"] = check | {"reference_overlap": overlap}
            carried = check["guesses"]["carried along"] or np.inf
            if overlap > MIN_OVERLAP or lowest.energy_hartree > carried - 10 * SAME_STATE_HARTREE:
                break
            orbitals = lowest.orbitals
        result["points"] = [point]

    def excite(self) -> None:
        """Find the lowest excited states, and their natural transition orbitals."""
        (state,), (functional,) = self.request["states"], self.request["functionals"]
        system, point = System(self.job, self.start_bohr), self.new_point(state, functional)
        self.result["points"] = []
        start = self.start(system, state)
        model = KohnSham(system, state, functional, self.precision)
        solution = self.converge(model, *start, point)
        self.result["points"] = [point]
        self.save()
        self.result["excitations"], transitions = find_excitations(model, solution)
        self.save_orbitals(model, solution, transitions)
