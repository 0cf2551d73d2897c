"""What all calculation jobs share: the checks, the cache, and failures as documents."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from jobflow import CURRENT_JOB, Job, job
from pymatgen.core import Molecule

from jobflow_chromo.chem.sanity import check_structure
from jobflow_chromo.chem.states import remake, state_of, to_xyz
from jobflow_chromo.engines.choice import require_support
from jobflow_chromo.engines.solvents import find_solvent
from jobflow_chromo.jobs.cache import run_cached
from jobflow_chromo.jobs.configs import PASS_FAILURES_ON
from jobflow_chromo.jobs.geometry import Source, geometry_of
from jobflow_chromo.jobs.interruption import continued
from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.jobs.stint import CURRENT_STINT, GivenUp, Stint
from jobflow_chromo.jobs.theory import TheoryMaker
from jobflow_chromo.schemas.calculation import Failure, Point, Request, Result, State, Task
from jobflow_chromo.schemas.documents import CalculationDoc
from jobflow_chromo.schemas.errors import InputError

# They stand in for a molecule that isn't known yet: any basis set has one of these elements.
_PROBES = [Molecule([symbol] * 2, np.eye(2, 3)) for symbol in ("H", "Ag")]


@dataclass
class CalculationMaker(TheoryMaker):
    """Makes the job for one request to an engine.

    Parameters
    ----------
    orbital_files
        ``"molden"``, ``"cube"`` or both.
    files_dir
        Where those files get a folder; by default in the job's working folder.
    task_document_kwargs
        ``additional_fields`` for the output, as atomate2's ``add_metadata_to_flow`` sets them.
    run_calculation_kwargs
        Custodian's ``handlers``, as atomate2's ``update_custodian_handlers`` sets them, and
        ``attempt``, the fields of the `Attempt` to start with.
    """

    task: ClassVar[Task] = "energy"
    document: ClassVar[type[CalculationDoc]]

    orbital_files: list[Literal["molden", "cube"]] = field(default_factory=list)
    files_dir: str = "."
    task_document_kwargs: dict[str, Any] = field(default_factory=dict)
    run_calculation_kwargs: dict[str, Any] = field(default_factory=dict)

    def make(self, molecule: Source) -> Job:
        """Make the job, for a molecule or for an earlier job's output.

        A molecule that is known now is checked now, and raises `InputError`. A fault in one that
        comes later is the job's failure.
        """
        self.check(molecule)
        return self.run(molecule)

    def check(self, molecule: Source = None) -> None:
        """Raise `InputError` if the calculation can't be done, on this molecule if it is known."""
        if not isinstance(molecule, Molecule):
            request = self.request(_PROBES[0])
            if not request.basis:
                request.symbols, request.coordinates_angstrom = [], []
            if all(self.program.unsupported(self.request(probe)) for probe in _PROBES):
                require_support(self.program, request)
            return
        request = self.request(molecule)
        for state in request.states:
            check_structure(
                request.symbols, request.coordinates_angstrom, state.charge, state.multiplicity
            )
        require_support(self.program, request)

    def request(self, molecule: Molecule) -> Request:
        """Describe the calculation on a molecule."""
        if "consensus" in self.functional_names:
            raise InputError(f"The {self.name} takes one functional, not the consensus.")
        if unknown := set(self.orbital_files) - {"molden", "cube"}:
            raise InputError(f"Orbitals are saved as 'molden' or 'cube', not {min(unknown)!r}.")
        return Request(
            task=self.task,
            symbols=[site.specie.symbol for site in molecule],
            # Rounded, and without negative zeros, so that a file read again gives the same request.
            coordinates_angstrom=(molecule.cart_coords.round(8) + 0.0).tolist(),
            states=self.electronic_states(state_of(molecule)),
            functionals=self.functional_names,
            basis=self.basis_name,
            accuracy=self.accuracy,
            state_control=self.state_control,
            solvent=find_solvent(self.solvent) if self.solvent else None,
            orbital_files=self.orbital_files,
        )

    def electronic_states(self, own: State) -> list[State]:
        """List the states to calculate, given the molecule's own."""
        return [own]

    def summarize(self, molecule: Molecule, result: Result) -> dict[str, Any]:
        """Return the document's own fields, for a result in which nothing failed."""
        raise NotImplementedError

    def failure(self, result: Result) -> Failure | None:
        """Return what leaves the job without a result."""
        return next(iter(result.failures()), None)

    def calculate(self, request: Request, source: Source) -> Result:
        """Get the result of a request."""
        store, folder = CURRENT_JOB.store, Path(self.files_dir)
        with ExitStack() as stack:
            # A step that is a job of its own counts against its candidate's budget by itself.
            if stint := CURRENT_JOB.job.metadata.get("stint"):
                stack.enter_context(Stint(Ledger(store, stint[0]), *stint[1:]).counted())
            return run_cached(store, self.program, request, folder, **self.run_calculation_kwargs)

    @job(config=PASS_FAILURES_ON)
    @continued
    def run(self, source: Source) -> CalculationDoc:
        """Run the calculation."""
        fields: dict[str, Any] = {"level": self.level_of_theory}
        fields |= self.task_document_kwargs.get("additional_fields", {})
        molecule = geometry_of(source)
        if isinstance(molecule, Failure):
            return self.document.about(None, failure=molecule, **fields)
        try:
            self.check(molecule)
        except InputError as error:
            refusal = Failure(kind="bad_input", message=str(error))
            return self.document.about(molecule, failure=refusal, **fields)
        request = self.request(molecule)
        try:
            result = self.calculate(request, source)
        except GivenUp as reason:
            if CURRENT_STINT.get():
                raise
            late = Failure(kind="out_of_time", message=str(reason))
            return self.document.about(molecule, failure=late, **fields)
        result.points = _every_point(request, result)
        if self.task == "optimize":
            molecule = remake(molecule, coordinates=result.coordinates_angstrom)
            fields |= {
                "xyz": to_xyz(molecule),
                "optimization_steps": result.optimization_steps,
            }
        failure = self.failure(result)
        return self.document.about(
            molecule,
            failure=failure,
            points=result.points,
            solvent=request.solvent,
            **result.model_dump(include={"version", "files", "remedies", "cpu_s"}),
            **({} if failure else self.summarize(molecule, result)),
            **fields,
        )


def _every_point(request: Request, result: Result) -> list[Point]:
    """List the points in the request's order. One that was never reached has the run's failure."""
    found = {(point.functional, *dict(point.state).values()): point for point in result.points}
    failure = result.failure or Failure(kind="engine_error", message="The engine left it out.")
    return [
        found.get((name, *dict(state).values()))
        or Point(functional=name, state=state, failure=failure)
        for state in request.states
        for name in request.functionals
    ]
