"""Change a Flow that has already been made."""

from collections.abc import Sequence
from copy import deepcopy
from operator import methodcaller
from typing import Any

from jobflow import Flow, Job, Maker
from jobflow.core.maker import recursive_call
from pymatgen.core import Molecule

from jobflow_chromo.engines.base import Engine
from jobflow_chromo.engines.choice import require_support
from jobflow_chromo.jobs.base import CalculationMaker
from jobflow_chromo.jobs.theory import TheoryMaker


def update_level[Target: (Flow, Job, Maker)](
    flow: Target,
    *,
    engine: str | Engine | None = None,
    functional: str | None = None,
    functionals: Sequence[str] | None = None,
    basis: str | None = None,
) -> Target:
    """Return a copy of a Flow, a Job or a Maker at another level of theory.

    A step that is there to give an xTB geometry stays at xTB.

    Parameters
    ----------
    flow
        What to change. Makers nested in other Makers, a campaign's evaluator too, are changed.
    engine, basis
        For every step.
    functional
        For every step, unless `functionals` is given too.
    functionals
        For the steps that compare functionals: energies, Δ-SCF and spin splitting.

    Raises
    ------
    InputError
        If an engine can't do its step at the new level.
    """
    if functional and functionals is None:
        functionals = [functional]
    asked = {"engine": engine, "functional": functional, "functionals": functionals, "basis": basis}
    changes = {key: value for key, value in asked.items() if value is not None}

    def update(item: Any) -> Any:
        if not isinstance(item, Maker):
            return item
        return recursive_call(item, methodcaller("with_level", **changes), class_filter=TheoryMaker)

    if isinstance(flow, Maker):
        return update(flow)
    flow = deepcopy(flow)
    jobs = [flow] if isinstance(flow, Job) else [job for job, _ in flow.iterflow()]
    for job in jobs:
        job.function_args = tuple(map(update, job.function_args))
        job.function_kwargs = {key: update(value) for key, value in job.function_kwargs.items()}
        if job.maker:
            job.function = getattr(update(job.maker), job.function.__name__)
    _check_molecules(jobs)
    return flow


def _check_molecules(jobs: list[Job]) -> None:
    """Check each step against the molecules that it descends from, for elements that it lacks."""
    known: dict[str, list[Molecule]] = {}
    for job in jobs:  # Parents come first.
        given = [item for item in job.function_args if isinstance(item, Molecule)]
        inherited = [molecule for uuid in job.input_uuids for molecule in known.get(uuid, [])]
        known[job.uuid] = (given or inherited)[:1]
        if isinstance(job.maker, CalculationMaker) and known[job.uuid]:
            require_support(job.maker.program, job.maker.request(known[job.uuid][0]))
