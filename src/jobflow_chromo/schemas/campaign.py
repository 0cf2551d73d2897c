"""The stored form of a campaign."""

import time
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, Field

from jobflow_chromo.schemas.records import Candidate, Evaluation

FORMAT_VERSION = 1
"""Of these documents and of the embedded store. Raise it, with a migration, when either changes."""

INTERVAL_SPREADS = 1.645
"""How many spreads a 90% interval reaches to each side."""

SCORE = "desirability"
"""The property under which a record has its objective's score, if that has one."""

Bounds = tuple[float | None, float | None]


class CampaignHeader(BaseModel):
    """What a campaign is."""

    format_version: int = FORMAT_VERSION
    recipe: dict[str, Any] = Field(description="Every setting that decides picks or numbers.")
    space_size: int | None = Field(description="None for a space that invents its members.")
    planned: int = Field(description="The most candidates that it will have picked at the end.")
    zone: dict[str, Bounds] = Field(description="Where the objective wants each property.")
    finished: bool = False
    stopped: str = Field("", description="Why it finished before its last generation, if it did.")
    edition: str = Field("", description="Changes whenever a stored evaluation may have.")


class Turn(BaseModel):
    """The jobs that one acquisition added. Those of any other turn do nothing."""

    token: str = Field(default_factory=lambda: uuid4().hex)
    parent: str | None = Field(None, description="The turn whose acquisition made this one.")
    paused: bool = False
    work: str = Field("", description="A digest of the candidates that its jobs are for.")
    repeats: int = Field(0, description="How many turns in a row before it had the same work.")


class Effort(BaseModel):
    """What all jobs so far have spent on a candidate's evaluation, or on its follow-up."""

    wall_s: float = 0.0
    cpu_s: float = 0.0
    kills: int = Field(0, description="How many of them in a row have ended without a word.")
    faults: list[float] = Field([], description="When those in a row met a fault of the machine.")


class Log(BaseModel):
    """The input and the logs of one calculation."""

    calculation: str = Field(description="The digest of its request.")
    task: str
    archive: bytes = Field(description="A zip file; empty if another campaign ran it.")
    time: float = Field(default_factory=time.time)


class Pick(Candidate):
    """A candidate chosen for evaluation, with what the model expected of it."""

    log_score: float | None = Field(None, description="Its value of the acquisition function.")
    predicted: dict[str, tuple[float, float]] = Field({}, description="Mean and spread.")
    properties: dict[str, bool | int | float] = Field(
        {}, description="What its space knows of it. They join its evaluation's."
    )


class Generation(BaseModel):
    """The picks of one acquisition."""

    number: int
    stage: int = 0
    picks: list[Pick]
    promising_share: float | None = Field(
        None, description="Of the stage's members: those that the model gave more than 1 in 3."
    )
    statistics: dict[str, float] = Field({}, description="What a generator says of its samples.")


class Record(BaseModel):
    """A pick and what became of it."""

    pick: Pick
    generation: int
    evaluation: Evaluation | None = Field(None, description="None while it is pending.")
    hit: bool = Field(False, description="Whether it meets the objective at its level.")
    follow_up: Evaluation | None = None

    @property
    def status(self) -> str:
        """One of ``ok``, ``screened``, ``failed`` and ``pending``."""
        return self.evaluation.status if self.evaluation else "pending"

    @property
    def properties(self) -> dict[str, bool | int | float | None]:
        """What was measured, at the evaluation's level."""
        return self.evaluation.properties if self.evaluation else {}

    @property
    def lead(self) -> bool:
        """Whether it is a hit that DFT confirmed, in its evaluation or in its follow-up."""
        steps = filter(None, (self.evaluation, self.follow_up))
        return self.hit and any(step.confirmed for step in steps)


class Campaign(BaseModel):
    """All that a store holds of a campaign."""

    id: str
    header: CampaignHeader
    generations: list[Generation] = []
    records: list[Record]
    previews: list[Record] = Field([], description="What the cheap evaluator measured.")
