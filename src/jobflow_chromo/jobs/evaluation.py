"""The jobs that evaluate a campaign's picks and record what came of them."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from jobflow import CURRENT_JOB, Flow, Job, JobConfig, JobStore, Maker, OnMissing, job, run_locally

from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.jobs.time_budget import OutOfTime, time_budget
from jobflow_chromo.schemas.campaign import Record
from jobflow_chromo.schemas.protocols import Evaluator, Objective
from jobflow_chromo.schemas.records import Evaluation

CAMPAIGN_JOB = JobConfig(
    expose_store=True,
    resolve_references=False,
    on_missing_references=OnMissing.NONE,
    pass_manager_config=False,
    # Without this key FireWorks copies every failed parent into the child, past MongoDB's 16 MB.
    manager_config={"_fizzled_parents": []},
)
"""The configuration of a job that must run whatever became of its parents."""

# jobflow's run_locally would print this for every inner job, and users can do nothing about it.
warnings.filterwarnings("ignore", "cd is deprecated", FutureWarning)

LOST = Evaluation(status="failed", reason="its job ended without a result")


@dataclass
class EvaluationMaker(Maker):
    """Takes each record a step further: a pending one is evaluated, a lead is followed up.

    The fields are those of the `CampaignMaker` that uses it.
    """

    campaign_id: str
    evaluator: Evaluator
    objective: Objective
    pack: int
    candidate_hours: float
    name: str = "evaluate"

    def make(self, records: Sequence[Record]) -> list[Flow | Job]:  # type: ignore[override]
        """Make a job for every `pack` records or, if that is 0, a Flow for each."""
        if not self.pack:
            return [self._unpacked(record) for record in records]
        plain = [record.model_dump(mode="json") for record in records]
        return [self.run(plain[i : i + self.pack]) for i in range(0, len(plain), self.pack)]

    @job(config=CAMPAIGN_JOB)
    def run(self, records: list[dict[str, Any]]) -> dict[str, int]:
        """Run each record's Flow in this process, and store its outcome."""
        store = CURRENT_JOB.store  # The inner jobs will reset CURRENT_JOB.
        for record in map(Record.model_validate, records):
            self.store_outcome(store, record, self._outcome(store, record))
        return {self.name: sum(record["evaluation"] is None for record in records)}

    @job(config=replace(CAMPAIGN_JOB, resolve_references=True))
    def keep(self, record: dict[str, Any], outcome: Evaluation | dict[str, Any] | None) -> None:
        """Store the output of a Flow that ran as jobs of its own."""
        self.store_outcome(CURRENT_JOB.store, Record(**record), _as_evaluation(outcome))

    def store_outcome(self, store: JobStore, record: Record, outcome: Evaluation) -> None:
        """Store the outcome of a record's next step, and whether it makes a hit."""
        ledger = Ledger(store, self.campaign_id)
        if record.evaluation is not None:
            ledger.add_follow_up(record.pick.id, outcome)
            return
        ledger.add_evaluation(record.pick.id, *judged(outcome, self.evaluator, self.objective))

    def _unpacked(self, record: Record) -> Flow:
        flow = self._flow(record)
        # Otherwise FireWorks would hold the generation for ever behind one failed job.
        flow.update_config({"on_missing_references": OnMissing.NONE})
        kept = self.keep(record.model_dump(mode="json"), flow.output)
        return Flow([flow, kept], kept.output)

    def _flow(self, record: Record) -> Flow | Job:
        try:
            if record.evaluation is None:
                return self.evaluator.make(record.pick.smiles)
            return self.evaluator.follow_up(record.evaluation)  # type: ignore[attr-defined]
        except ValueError as error:
            return refuse(str(error))

    def _outcome(self, store: JobStore, record: Record) -> Evaluation:
        start = sum(os.times()[:4])
        try:
            with time_budget(3600 * self.candidate_hours):
                flow = self._flow(record)
                run_locally(flow, store=store, log=False, raise_immediately=True)
                return _as_evaluation(flow.output.resolve(store, on_missing=OnMissing.NONE))
        except OutOfTime:
            reason = f"past its time budget of {self.candidate_hours:g} hours"
        except OSError, MemoryError:
            raise  # The machine's fault and not the candidate's, so it stays pending.
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
        return Evaluation(status="failed", reason=reason, cpu_s=sum(os.times()[:4]) - start)


def judged(
    outcome: Evaluation, evaluator: Evaluator, objective: Objective
) -> tuple[Evaluation, bool]:
    """Add what the objective derives to an evaluation, and say whether it is a hit."""
    if outcome.status != "ok":
        return outcome, False
    properties = outcome.properties | derived(objective, outcome.properties)
    hit = all(map(properties.get, requirements(evaluator))) and objective.is_hit(properties)
    return outcome.model_copy(update={"properties": properties}), hit


def requirements(evaluator: Evaluator) -> Sequence[str]:
    """Name the true-or-false properties that the evaluator demands of a hit."""
    return getattr(evaluator, "requirements", ())


def derived(objective: Objective, properties: Mapping[str, Any]) -> dict[str, Any]:
    """Return what the objective adds to a record's properties."""
    return objective.derived(properties) if hasattr(objective, "derived") else {}


@job
def refuse(reason: str) -> Evaluation:
    """Stand in for the Flow of a candidate that the evaluator refused."""
    return Evaluation(status="failed", reason=reason)


def _as_evaluation(output: Evaluation | dict[str, Any] | None) -> Evaluation:
    return LOST if output is None else Evaluation.model_validate(output)
