"""The loop: a workflow that picks candidates, has them evaluated, and extends itself."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from jobflow import CURRENT_JOB, Flow, Job, Maker, Response, job
from monty.json import jsanitize

from jobflow_chromo.jobs.configs import ACQUISITION, campaign_job
from jobflow_chromo.jobs.interruption import continued
from jobflow_chromo.jobs.ledger import Ledger, require_same_recipe
from jobflow_chromo.learn.course import MOST_GENERATIONS, Stage, Stop
from jobflow_chromo.learn.earlier import check_results
from jobflow_chromo.learn.preview import Preview
from jobflow_chromo.learn.proxies import Proxy
from jobflow_chromo.learn.surrogates import GPSurrogate
from jobflow_chromo.schemas.campaign import Campaign, CampaignHeader, Turn
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.protocols import Evaluator, LearningSpace, Objective, Space, Surrogate

LIMITS = {
    "initial": (1, 5000),
    "batch": (1, 5000),
    "generations": (0, MOST_GENERATIONS),
    "shortlist": (1, 1000),
    "seed": (0, 2**63 - 1),
    "pack": (0, 5000),
    "candidate_hours": (1e-6, 10_000),
}
MOST_SAMPLES = 20_000
_SAMPLES = dict.fromkeys(("initial", "batch"), (1, MOST_SAMPLES))
_COST_SAMPLE = 100
_PARTS = ("space", "evaluator", "objective", "surrogate", "preview")
_RECIPE = (*_PARTS, "funnel", "initial", "batch", "shortlist", "seed")


@dataclass
class CampaignMaker(Maker):
    """Searches a space for candidates that meet an objective.

    Each acquisition job fits the surrogate to the records so far, picks a generation, and adds its
    evaluations and the next acquisition job. Running it again on the same store resumes it.

    Parameters
    ----------
    space, evaluator, objective
        What to search, how to measure, and what is wanted. Of a `LearningSpace` a generation is
        all that is new among `initial` or `batch` samples; it learns unless `surrogate` is None.
    surrogate
        The model that guides the picks. None picks at random, as a baseline.
    preview
        A cheap evaluator that measures a shortlist before each generation is picked from it.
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
    stages
        What follows, such as generations on a `HammettSpace`.
    earlier
        Results from before, as rows with ``smiles`` and properties: see `read_results`. The model
        and the funnel learn from them, and they are not picked again.
    stop
        The rules on which the campaign ends early.
    device
        The torch device on which the surrogate is trained and the space is scored.
    pack
        How many candidates share one job. 0 leaves the evaluator's jobs separate.
    candidate_hours
        The wall time, of all its jobs, after which a candidate is recorded as failed.
    campaign_id
        Its name in the store. By default a digest of the settings from `space` to `earlier`,
        without the numbers of generations.
    follow_ups
        The most that get the evaluator's follow-up. Raising it adds to a stored campaign.
        By default the evaluator's ``usual_follow_ups``, or all that the objective finds best.
    """

    space: Space | LearningSpace
    evaluator: Evaluator
    objective: Objective
    surrogate: Surrogate | None = field(default_factory=GPSurrogate)
    funnel: bool = True
    initial: int = 24
    batch: int = 8
    generations: int = 3
    shortlist: int = 2
    seed: int = 0
    stages: Sequence[Stage] = ()
    earlier: Sequence[dict[str, Any]] = field(default=(), repr=False)
    stop: Stop = field(default_factory=Stop)
    device: str = "cpu"
    pack: int = 1
    candidate_hours: float = 120.0
    campaign_id: str | None = None
    preview: Preview | None = None
    name: str = "campaign"
    follow_ups: int | None = None

    def __post_init__(self) -> None:
        if self.invents and (self.stages or self.earlier or self.preview):
            raise InputError("a generator goes without stages, earlier results and previews")
        if self.follow_ups is None:
            self.follow_ups = getattr(self.evaluator, "usual_follow_ups", None)
        if (self.follow_ups or 0) < 0:
            raise InputError(f"follow_ups is {self.follow_ups}, but can't be negative")
        for name, (low, high) in (LIMITS | (_SAMPLES if self.invents else {})).items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name} is {value}, but must be between {low} and {high}")
        check_results(self.earlier, getattr(self.evaluator, "level_of_theory", None))

    def make(self) -> Flow:
        """Make the Flow. It starts as one job, whose output names the campaign."""
        first = self._acquisition(None, [])
        return Flow([first], first.output, name=self.name)

    @property
    def id(self) -> str:
        """The campaign's name in the store."""
        if self.campaign_id:
            return self.campaign_id
        return _digest(self._recipe())

    @property
    def invents(self) -> bool:
        """Whether the space is a `LearningSpace`."""
        return isinstance(self.space, LearningSpace)

    @property
    def all_stages(self) -> list[Stage]:
        """The stage of `space` and `generations`, and then the `stages`."""
        return [Stage(cast("Space", self.space), 1 + self.generations), *self.stages]

    @property
    def proxies(self) -> Sequence[Proxy]:
        """The evaluator's cheap properties that foretell others."""
        return getattr(self.evaluator, "proxies", ())

    def _plan(self) -> list[tuple[Space, range, int]]:
        """List each stage that will run: its space, its own members, and its number of picks."""
        plan: list[tuple[Space, range, int]] = []
        stages, start = self.all_stages, 0
        while not stages[-1].generations:
            stages.pop()
        for stage in stages:
            members = range(start, start := len(stage.space))
            wanted = stage.generations * self.batch + (0 if plan else self.initial - self.batch)
            plan.append((stage.space, members, min(wanted, len(members))))
        return plan

    def header(self) -> CampaignHeader:
        """Describe the campaign for the store."""
        size, planned = None, self.initial + self.generations * self.batch
        if not self.invents:
            plan = self._plan()
            size, planned = plan[-1][1].stop, sum(picks for *_, picks in plan)
        return CampaignHeader(
            recipe=self._recipe(), space_size=size, planned=planned, zone=self.objective.zone
        )

    def expected_cpu_hours(self) -> tuple[float, float] | None:
        """Estimate the evaluations' cost from a sample of the space, if the evaluator can.

        The first figure holds if the funnel stops every candidate early, the second if none.
        """
        if self.invents:
            own = getattr(self.evaluator, "expected_campaign_cpu_s", None)
            return own and (own(self.header().planned, self.follow_ups or 0) / 3600,) * 2
        if not hasattr(self.evaluator, "expected_cpu_s"):
            return None
        rng, seconds = np.random.default_rng(self.seed), np.zeros(2)
        for space, members, picks in self._plan():
            indices = rng.integers(members.start, members.stop, _COST_SAMPLE) if picks else ()
            for index in indices:
                cost = self.evaluator.expected_cpu_s(space.candidate(int(index)).smiles)
                seconds += np.multiply(cost, picks / _COST_SAMPLE)
        least, most = (seconds / 3600).tolist()
        return least if self.funnel else most, most

    def predict(
        self, smiles: Sequence[str], campaign: Campaign | None = None
    ) -> list[dict[str, Any]]:
        """Fit the surrogate to a campaign's records and to `earlier`, and ask it about candidates.

        Each gets a row: every property with the ``_low`` and ``_high`` ends of its 90% interval,
        each condition's ``_probability``, and the ``score``; or the ``reason`` why it has none.
        """
        from jobflow_chromo.flows.planning import Planner

        if campaign is not None:
            require_same_recipe(campaign.header.recipe, self._recipe())
        return Planner(self, campaign).predict(smiles)

    @job(config=campaign_job(ACQUISITION))
    @continued
    def acquire(self, token: str | None, parents: list[Any]) -> Response:
        """Add the jobs that the campaign needs next, and then this one again; or finish it.

        `token` names the turn that this job closes; None starts or resumes the campaign. `parents`
        only makes it wait: the history is read from the store.
        """
        from jobflow_chromo.flows.agenda import Agenda, TurnIsOver

        ledger, output = Ledger(CURRENT_JOB.store, self.id), {"campaign_id": self.id}
        if token is None:
            ledger.open(self.header())
            ledger.set_turn(first := Turn())
            token = first.token
        try:
            turn, work = Agenda(self, ledger, token).advance()
        except TurnIsOver:
            return Response(output)
        if not work:
            return Response(output)
        del CURRENT_JOB.job.hosts[:-1]  # Or each generation's jobs would list all earlier Flows.
        return Response(output, addition=Flow([*work, self._acquisition(turn.token, work)]))

    def _acquisition(self, token: str | None, parents: list[Flow | Job]) -> Job:
        acquisition = self.acquire(token, [parent.output for parent in parents])
        acquisition.name = "acquire"
        return acquisition

    def _recipe(self) -> dict[str, Any]:
        parts = jsanitize({name: getattr(self, name) for name in _RECIPE}, strict=True)
        for place, stage in enumerate(jsanitize(self.stages, strict=True), 1):
            parts[f"stage {place}"] = {k: v for k, v in stage.items() if k != "generations"}
        parts["earlier"] = _digest(self.earlier) if self.earlier else None
        return json.loads(json.dumps(parts), object_hook=_without_origin)


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _without_origin(serialised: dict[str, Any]) -> dict[str, Any]:
    """Drop what an upgrade, or moving a file, may change while the part stays the same."""
    origin = ("@module", "@version", "location")
    return {key: value for key, value in serialised.items() if key not in origin}
