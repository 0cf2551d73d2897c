"""Custodian's handlers: for each kind of failure, a short ladder of remedies."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from custodian.custodian import ErrorHandler

from jobflow_chromo.engines.worker import INPUT_FILE, OUTPUT_FILE, read_result
from jobflow_chromo.schemas.calculation import Attempt, FailureKind, WorkerInput


@dataclass(frozen=True)
class Remedy:
    """One rung of a ladder: a change to the `Attempt` before the worker runs again."""

    description: str
    use: dict[str, Any] = field(default_factory=dict)
    at_least: dict[str, int] = field(default_factory=dict)
    scale: dict[str, float] = field(default_factory=dict)
    start_again: bool = False

    def apply(self, attempt: Attempt) -> Attempt:
        """Return the changed attempt."""
        raised = {name: max(getattr(attempt, name), low) for name, low in self.at_least.items()}
        scaled = {name: getattr(attempt, name) * factor for name, factor in self.scale.items()}
        return attempt.model_copy(update=self.use | raised | scaled)


_STEPS = {"max_optimization_steps": Attempt().max_optimization_steps}
_HALF_MEMORY = Remedy("halved the memory budget", scale={"memory_gb": 0.5})
_LEAST_MEMORY = Remedy(
    "halved the memory budget again, on one thread", {"threads": 1}, scale={"memory_gb": 0.5}
)

LADDERS: dict[FailureKind, tuple[Remedy, ...]] = {
    "scf_not_converged": (
        Remedy("damped the SCF", {"scf": "damped"}, {"max_scf_cycles": 200}),
        Remedy("used the most robust SCF solver", {"scf": "second_order"}, {"max_scf_cycles": 300}),
    ),
    "wrong_state": (
        Remedy("held the occupation by maximum overlap", {"hold_occupation": True}),
        Remedy("used a second-order solver", {"scf": "second_order"}),
    ),
    "spin_contamination": (
        Remedy("started from spin-pure orbitals", {"restricted_guess": True}),
        Remedy("held the spin-pure occupation", {"hold_occupation": True}),
    ),
    "optimization_not_converged": (
        Remedy(
            "continued with a fresh Hessian and half the trust radius",
            at_least=_STEPS,
            scale={"trust_radius_angstrom": 0.5},
        ),
        Remedy("continued in Cartesian coordinates", {"coordinate_system": "cartesian"}, _STEPS),
    ),
    "out_of_time": (Remedy("continued from the last geometry"),) * 5,
    "bad_geometry": (
        Remedy(
            "started again in shorter steps, at first holding the metal's bonds (not in Psi4)",
            {"hold_metal_bonds": True},
            scale={"trust_radius_angstrom": 0.5},
            start_again=True,
        ),
    ),
    "tddft_not_converged": (
        Remedy("allowed more Davidson cycles", at_least={"max_davidson_cycles": 150}),
        Remedy("solved for more roots", at_least={"max_davidson_cycles": 300, "extra_roots": 10}),
    ),
    "killed": (Remedy("ran again from what was saved"), _HALF_MEMORY, _LEAST_MEMORY),
    "out_of_memory": (_HALF_MEMORY, _LEAST_MEMORY),
}


def applied(remedies: Sequence[str], attempt: Attempt) -> Attempt:
    """Apply again those of a result's remedies that are rungs of a ladder."""
    rungs = {f"{kind}: {r.description}": r for kind, ladder in LADDERS.items() for r in ladder}
    for name in remedies:
        attempt = rungs[name].apply(attempt) if name in rungs else attempt
    return attempt


class LadderHandler(ErrorHandler):
    """Answers one kind of failure with the next remedy of its ladder, until none is left.

    `used` counts the rungs that an interrupted run of the same calculation has climbed.
    """

    def __init__(self, kind: FailureKind, used: int = 0) -> None:
        self.kind, self.used = kind, used

    def check(self, directory: str = "./") -> bool:
        """Say whether the result or one of its points has this failure, and a remedy is left."""
        if self.used + self.n_applied_corrections >= len(LADDERS[self.kind]):
            return False
        return any(failure.kind == self.kind for failure in read_result(Path(directory)).failures())

    def correct(self, directory: str = "./") -> dict[str, list[str]]:
        """Apply the next remedy to the worker's input."""
        remedy = LADDERS[self.kind][self.used + self.n_applied_corrections]
        path = Path(directory, INPUT_FILE)
        job = WorkerInput.model_validate_json(path.read_bytes())
        job.attempt = remedy.apply(job.attempt)
        path.write_text(job.model_dump_json(), encoding="utf-8")
        if remedy.start_again:
            Path(directory, OUTPUT_FILE).unlink()
        return {"errors": [self.kind], "actions": [remedy.description]}
