"""The course of a campaign: its stages, and the rules on which it stops early."""

from collections.abc import Sequence
from dataclasses import dataclass

from monty.json import MSONable

from jobflow_chromo.schemas.campaign import Record
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.protocols import Objective, Space

MOST_GENERATIONS = 10_000


@dataclass
class Stage(MSONable):
    """Further generations, on a space that begins with the members of the one before.

    Picks come from the new members, and the model learns from all records.

    Parameters
    ----------
    space, generations
        What to search, and for how long.
    parents
        Keep only the ``children`` of those earlier members that the earlier stages' model predicts
        to meet this objective.
    fresh
        Spread the first generation out over the new members, whatever the model expects.
    """

    space: Space
    generations: int
    parents: Objective | None = None
    fresh: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.generations <= MOST_GENERATIONS + 1:
            raise InputError(f"a stage can't have {self.generations} generations")


@dataclass
class Stop(MSONable):
    """Ends a campaign before its generations are used up. Easing a rule lets it go on.

    Parameters
    ----------
    cpu_hours
        For all evaluations. The last generation shrinks to what the rest should pay for.
    leads
        Stop once there are that many or, at a level that makes no leads, that many hits.
    plateau
        End a stage after that many generations in a row, past its first, without a hit.
    """

    cpu_hours: float | None = None
    leads: int | None = None
    plateau: int | None = None

    def __post_init__(self) -> None:
        for name in ("cpu_hours", "leads", "plateau"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise InputError(f"stop.{name} is {value}, but must be above 0")

    def affordable(self, count: int, records: Sequence[Record], expected_s: float) -> int:
        """Say how many of `count` picks the budget pays for, at the records' mean cost if any."""
        spent = sum(record.evaluation.cpu_s for record in records if record.evaluation)
        each = spent / len(records) if spent else expected_s
        if self.cpu_hours is None or not each:
            return count
        return max(min(count, int((3600 * self.cpu_hours - spent) / each)), 0 if records else 1)

    def has_enough(self, records: Sequence[Record]) -> bool:
        """Say whether the wanted number has been found."""
        return self.leads is not None and sum(record.hit for record in records) >= self.leads

    def is_plateau(self, numbers: Sequence[int], records: Sequence[Record]) -> bool:
        """Say whether a stage with those generations has stopped finding hits."""
        if self.plateau is None or len(numbers) <= self.plateau:
            return False
        last = set(numbers[-self.plateau :])
        return not any(record.hit for record in records if record.generation in last)
