"""The loop: a workflow that picks candidates, has them evaluated, and extends itself."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from jobflow import CURRENT_JOB, Flow, Job, Maker, Response, job
from monty.json import jsanitize

from jobflow_chromo.jobs.evaluation import CAMPAIGN_JOB, LOST, EvaluationMaker, requirements
from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.learn.gp_surrogate import GPSurrogate
from jobflow_chromo.learn.proxies import Proxy, limits
from jobflow_chromo.schemas.campaign import CampaignHeader, Generation, Pick, Record
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.protocols import Evaluator, Objective, Space, Surrogate

LIMITS = {
    "initial": (1, 5000),
    "batch": (1, 5000),
    "generations": (0, 10_000),
    "shortlist": (1, 1000),
    "seed": (0, 2**63 - 1),
    "pack": (0, 5000),
    "candidate_hours": (1e-6, 10_000),
}
_COST_SAMPLE = 100
_PARTS = ("space", "evaluator", "objective", "surrogate")
_RECIPE = (*_PARTS, "funnel", "initial", "batch", "shortlist", "seed")


@dataclass
class CampaignMaker(Maker):
    """Searches a space for candidates that meet an objective.

    Each acquisition job fits the surrogate to the records so far, picks a generation, and adds its
    evaluations and the next acquisition job. Running it again on the same store resumes it.

    Parameters
    ----------
    space, evaluator, objective
        What to search, how to measure, and what is wanted.
    surrogate
        The model that guides the picks. None picks at random, as a baseline.
    funnel
        Let an evaluator that can do so stop once a candidate can no longer be a hit.
    initial
        The size of generation 0.
    batch
        The size of each later generation.
    generations
        How many follow generation 0. Raising it extends a stored campaign.
    shortlist
        A generation is the medoids of the ``shortlist × batch`` best-scoring candidates.
    seed
        Of all sampling and clustering.
    pack
        How many candidates share one job. 0 leaves the evaluator's jobs separate.
    candidate_hours
        The wall time after which a packed candidate is recorded as failed.
    campaign_id
        Its name in the store. By default a digest of the settings from `space` to `seed`, without
        `generations`.
    """

    space: Space
    evaluator: Evaluator
    objective: Objective
    surrogate: Surrogate | None = field(default_factory=GPSurrogate)
    funnel: bool = True
    initial: int = 24
    batch: int = 8
    generations: int = 3
    shortlist: int = 10
    seed: int = 0
    pack: int = 1
    candidate_hours: float = 120.0
    campaign_id: str | None = None
    name: str = "campaign"

    def __post_init__(self) -> None:
        for name, (low, high) in LIMITS.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name} is {value}, but must be between {low} and {high}")

    def make(self) -> Flow:
        """Make the Flow. It starts as one job, whose output names the campaign."""
        first = self._acquisition(0, [])
        return Flow([first], first.output, name=self.name)

    @property
    def id(self) -> str:
        """The campaign's name in the store."""
        if self.campaign_id:
            return self.campaign_id
        return hashlib.sha256(json.dumps(self._recipe(), sort_keys=True).encode()).hexdigest()[:16]

    def header(self) -> CampaignHeader:
        """Describe the campaign for the store."""
        return CampaignHeader(
            recipe=self._recipe(),
            space_size=len(self.space),
            planned=min(self.initial + self.generations * self.batch, len(self.space)),
            zone=self.objective.zone,
        )

    def expected_cpu_hours(self) -> tuple[float, float] | None:
        """Estimate the evaluations' cost from a sample of the space, if the evaluator can.

        The first figure holds if the funnel stops every candidate early, the second if none.
        """
        if not hasattr(self.evaluator, "expected_cpu_s"):
            return None
        indices = np.random.default_rng(self.seed).integers(len(self.space), size=_COST_SAMPLE)
        sample = [self.space.candidate(int(index)).smiles for index in indices]
        seconds = np.mean([self.evaluator.expected_cpu_s(smiles) for smiles in sample], axis=0)
        least, most = (seconds * self.header().planned / 3600).tolist()
        return least if self.funnel else most, most

    @job(config=CAMPAIGN_JOB)
    def acquire(self, number: int, parents: list[Any]) -> Response:
        """Add generation `number` and the next acquisition or, after the last, the follow-ups.

        `parents` only makes this job wait: the history is read from the store.
        """
        ledger = Ledger(CURRENT_JOB.store, self.id)
        maker = EvaluationMaker(
            ledger.campaign_id, self.evaluator, self.objective, self.pack, self.candidate_hours
        )
        if number == 0:
            ledger.open(self.header())
        elif previous := ledger.generation(number - 1):
            for record in ledger.records([previous]):
                if record.evaluation is None:
                    maker.store_outcome(ledger.store, record, LOST)
        else:
            raise InputError(
                "this worker's store doesn't hold the campaign: every worker needs the same "
                "JOB_STORE in its jobflow.yaml"
            )

        generation = ledger.generation(number)
        if generation is None and number <= self.generations:
            generation = Generation(number=number, picks=self._pick(number, ledger.records()))
            if generation.picks:
                ledger.add_generation(generation)

        if generation is not None and generation.picks:
            maker.evaluator = self._evaluator(number, ledger)
            work = maker.make([r for r in ledger.records([generation]) if r.evaluation is None])
            after = self._acquisition(number + 1, work)
        else:
            work = maker.make(self._to_follow_up(ledger.records()))
            after = self.finish([part.output for part in work])
            after.name = "finish"
        return Response(
            output={"campaign_id": ledger.campaign_id, "generation": number},
            addition=Flow([*work, after]),
        )

    @job(config=CAMPAIGN_JOB)
    def finish(self, parents: list[Any]) -> dict[str, str]:
        """Mark the campaign as finished, once the follow-ups are in."""
        Ledger(CURRENT_JOB.store, self.id).finish()
        return {"campaign_id": self.id}

    def _acquisition(self, number: int, parents: list[Flow | Job]) -> Job:
        acquisition = self.acquire(number, [parent.output for parent in parents])
        acquisition.name = f"acquire generation {number}"
        return acquisition

    def _evaluator(self, number: int, ledger: Ledger) -> Evaluator:
        """Return a generation's evaluator: a funnel's margins come from earlier ones alone."""
        if not (self.funnel and hasattr(self.evaluator, "with_limits")):
            return self.evaluator
        earlier = [record.properties for record in ledger.records() if record.generation < number]
        return self.evaluator.with_limits(limits(self.objective.zone, self._proxies, earlier))

    @property
    def _proxies(self) -> Sequence[Proxy]:
        return getattr(self.evaluator, "proxies", ())

    def _pick(self, number: int, records: list[Record]) -> list[Pick]:
        from jobflow_chromo.learn.selection import pick_at_random, pick_by_model

        count = self.batch if number else self.initial
        rng = np.random.default_rng([self.seed, number])
        if self.surrogate is None:
            return pick_at_random(self.space, records, count, rng)
        return pick_by_model(
            self.space,
            records,
            count,
            rng,
            surrogate=self.surrogate,
            objective=self.objective,
            requirements=requirements(self.evaluator),
            proxies=self._proxies,
            shortlist=self.shortlist,
        )

    def _to_follow_up(self, records: list[Record]) -> list[Record]:
        leads = [record for record in records if record.lead]
        if not leads or not hasattr(self.evaluator, "follow_up"):
            return []
        best = self.objective.best([lead.properties for lead in leads])
        return [leads[place] for place in best if leads[place].follow_up is None]

    def _recipe(self) -> dict[str, Any]:
        parts = jsanitize({name: getattr(self, name) for name in _RECIPE}, strict=True)
        return json.loads(json.dumps(parts), object_hook=_without_origin)


def _without_origin(serialised: dict[str, Any]) -> dict[str, Any]:
    """Drop what an upgrade may change while the part stays the same."""
    return {key: value for key, value in serialised.items() if key not in ("@module", "@version")}
