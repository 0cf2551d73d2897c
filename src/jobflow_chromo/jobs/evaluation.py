"""The jobs that evaluate a campaign's picks and record what came of them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jobflow import CURRENT_JOB, Flow, Job, Maker, OnMissing, job, run_locally

from jobflow_chromo.jobs.configs import EVALUATION, campaign_job
from jobflow_chromo.jobs.interruption import continued, stop_if_interrupted
from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.jobs.stint import CURRENT_STINT, GivenUp, Stint, is_of_the_machine
from jobflow_chromo.schemas.campaign import Record
from jobflow_chromo.schemas.protocols import Evaluator, Objective
from jobflow_chromo.schemas.records import Evaluation

# jobflow's run_locally would print this for every inner job, and users can do nothing about it.
warnings.filterwarnings("ignore", "cd is deprecated", FutureWarning)

_LOST = Evaluation(status="failed", reason="its job ended without a result")


@dataclass
class EvaluationMaker(Maker):
    """Takes each record a step further: a pending one is evaluated, a lead is followed up.

    The fields are those of the `CampaignMaker` that uses it, and the token of its `Turn`.
    """

    campaign_id: str
    evaluator: Evaluator
    objective: Objective
    pack: int
    candidate_hours: float
    turn: str = ""
    name: str = "evaluate"

    def make(self, records: Sequence[Record]) -> list[Flow | Job]:  # type: ignore[override]
        """Make a job for every `pack` records or, if that is 0, a Flow for each."""
        if not self.pack:
            return [self._unpacked(record) for record in records]
        plain = [record.model_dump(mode="json") for record in records]
        return [self.run(plain[i : i + self.pack]) for i in range(0, len(plain), self.pack)]

    @job(config=campaign_job(EVALUATION))
    @continued
    def run(self, records: list[dict[str, Any]]) -> dict[str, int]:
        """Run each record's Flow in this process, and store its outcome, unless it has one."""
        ledger = Ledger(CURRENT_JOB.store, self.campaign_id)  # The inner jobs reset CURRENT_JOB.
        if ledger.turn().token != self.turn:
            return {}
        given = list(map(Record.model_validate, records))
        left = [r for r in given if not ledger.has_outcome(r.pick.id, r.evaluation is not None)]
        at_once = self._measured(given) if left else {}
        for record in left:
            outcome = at_once.get(record.pick.id) or self._outcome(ledger, record)
            stop_if_interrupted()  # Others' code may have turned that into a failure.
            self._keep(ledger, record, outcome)
        return {self.name: sum(record["evaluation"] is None for record in records)}

    @job(config=campaign_job(EVALUATION, resolve_references=True))
    def keep(self, record: dict[str, Any], outcome: Evaluation | dict[str, Any] | None) -> None:
        """Store the output of a Flow that ran as jobs of its own."""
        ledger = Ledger(CURRENT_JOB.store, self.campaign_id)
        if ledger.turn().token == self.turn:
            self._keep(ledger, Record(**record), _as_evaluation(outcome))

    def _measured(self, records: Sequence[Record]) -> dict[str, Evaluation]:
        """Evaluate the pending records together, if the evaluator can."""
        picks = [record.pick for record in records if record.evaluation is None]
        if not (picks and hasattr(self.evaluator, "measure")):
            return {}
        outcomes = self.evaluator.measure([pick.smiles for pick in picks])
        return {pick.id: outcome for pick, outcome in zip(picks, outcomes, strict=True)}

    def _keep(self, ledger: Ledger, record: Record, outcome: Evaluation) -> None:
        if ledger.has_outcome(record.pick.id, record.evaluation is not None):
            return
        if record.evaluation is not None:
            ledger.add_follow_up(record.pick.id, outcome)
        else:
            known = record.pick.properties | outcome.properties
            outcome = outcome.model_copy(update={"properties": known})
            ledger.add_evaluation(record.pick.id, *judged(outcome, self.evaluator, self.objective))

    def _unpacked(self, record: Record) -> Flow:
        stint = (record.pick.id, record.evaluation is not None, self.candidate_hours)
        with CURRENT_STINT.set(Stint(Ledger(CURRENT_JOB.store, self.campaign_id), *stint)):
            flow = self._flow(record)
        # Otherwise FireWorks would hold the generation for ever behind one failed job.
        flow.update_config({"on_missing_references": OnMissing.NONE})
        flow.update_metadata({"stint": [self.campaign_id, *stint]}, dynamic=False)
        kept = self.keep(record.model_dump(mode="json"), flow.output)
        whole = Flow([flow, kept], kept.output)
        for step, _ in whole.iterflow():
            step.config.manager_config = kept.config.manager_config | step.config.manager_config
        return whole

    def _flow(self, record: Record) -> Flow | Job:
        try:
            if record.evaluation is None:
                return self.evaluator.make(record.pick.smiles)
            return self.evaluator.follow_up(record.evaluation)  # type: ignore[attr-defined]
        except ValueError as error:
            if is_of_the_machine(error):
                raise
            return refuse(str(error))

    def _outcome(self, ledger: Ledger, record: Record) -> Evaluation:
        stint = Stint(ledger, record.pick.id, record.evaluation is not None, self.candidate_hours)
        try:
            with stint.counted():
                flow = self._flow(record)
                run_locally(flow, store=ledger.store, log=False, raise_immediately=True)
                return _as_evaluation(flow.output.resolve(ledger.store, on_missing=OnMissing.NONE))
        except GivenUp as error:
            reason = str(error)
        except Exception as error:
            if is_of_the_machine(error):
                raise  # So the candidate stays pending.
            reason = f"{type(error).__name__}: {error}"
        return Evaluation(status="failed", reason=reason, cpu_s=stint.effort().cpu_s)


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
    return _LOST if output is None else Evaluation.model_validate(output)
