"""The objective of being graded excellent in enough properties."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, ClassVar

from monty.json import MSONable

from jobflow_chromo.learn.target_window import TargetWindow
from jobflow_chromo.schemas.campaign import SCORE, Bounds
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from botorch.acquisition import AcquisitionFunction
    from botorch.models.model import Model
    from torch import Tensor

    from jobflow_chromo.schemas.protocols import Properties

POOR, QUALIFIED, EXCELLENT = range(3)
MEDIOCRE = "mediocre"

PLAUSIBLE: dict[str, Bounds] = {
    "similarity": (0.3, None),
    "sa_score": (None, 4.5),
    "heavy_atoms": (None, 60),
    "longest_chain": (None, 12),
}
"""The last two keep a generator from making new molecules by growing their side chains."""

_MOST_PROPERTIES = 8
_FAR = 30.0


@dataclass
class Grades(MSONable):
    """A hit, or elite molecule, is excellent in `needed` of the properties.

    A grade counts only if a property's ``_least`` and ``_most``, an ensemble's extremes, earn it
    too. A record that is no hit, but at least qualified in as many, is ``mediocre``.

    Parameters
    ----------
    excellent, qualified
        Each property's range for that grade. None leaves a side open.
    needed
        How many grades make a hit.
    required
        The properties that must be among them.
    """

    excellent: Mapping[str, Bounds]
    qualified: Mapping[str, Bounds]
    needed: int = 3
    required: Sequence[str] = ()

    gives_probability: ClassVar[bool] = True

    def __post_init__(self) -> None:
        self.excellent, self.qualified = (
            TargetWindow(**windows).zone for windows in (self.excellent, self.qualified)
        )
        if not set(self.required) <= self.excellent.keys() == self.qualified.keys():
            raise InputError("every property needs both an excellent and a qualified range")
        if not 1 <= self.needed <= len(self.excellent) <= _MOST_PROPERTIES:
            raise InputError(f"{self.needed} of {len(self.excellent)} grades can't make a hit")
        for name, (low, high) in self.excellent.items():
            ends = -1e300 if low is None else low, 1e300 if high is None else high
            if not all(within(end, self.qualified[name]) for end in ends):
                raise InputError(f"{name}: the qualified range must hold the excellent one")

    @property
    def zone(self) -> dict[str, Bounds]:
        """The excellent ranges. A hit may lie outside some."""
        return dict(self.excellent)

    def grade(self, name: str, properties: Properties) -> int | None:
        """Return 2 for excellent, 1 for qualified and 0 for poor; None unless it is unanimous."""
        if (mean := properties.get(name)) is None:
            return None
        votes = mean, properties.get(f"{name}_least", mean), properties.get(f"{name}_most", mean)
        grades = {within(v, self.excellent[name]) + within(v, self.qualified[name]) for v in votes}
        return grades.pop() if len(grades) == 1 else None

    def is_hit(self, properties: Properties) -> bool:
        """Say whether it is elite."""
        return self._suffice([n for n in self.excellent if self.grade(n, properties) == EXCELLENT])

    def _suffice(self, names: Sequence[str]) -> bool:
        return len(names) >= self.needed and set(self.required) <= set(names)

    def derived(self, properties: Properties) -> dict[str, Any]:
        """Give each ``_grade``, ``mediocre``, and, if there are spreads, the chance of a hit."""
        grades = {name: self.grade(name, properties) for name in self.excellent}
        found: dict[str, Any] = {f"{name}_grade": grade for name, grade in grades.items()}
        passed = [name for name, grade in grades.items() if grade]
        found[MEDIOCRE] = len(passed) >= self.needed and not self.is_hit(properties)
        moments = [[properties.get(name + end) for name in grades] for end in ("", "_spread")]
        if not any(None in some for some in moments):
            import torch

            chance = self.log_chance(*torch.tensor(moments, dtype=torch.double)).exp()
            found[SCORE] = float(f"{chance:.4g}")
        return found

    def log_chance(self, mean: Tensor, spread: Tensor) -> Tensor:
        """Return the log probability of a hit, for independent normal properties along the end."""
        from botorch.utils.probability.utils import log_prob_normal_in
        from botorch.utils.safe_math import log1mexp

        low, high = mean.new_tensor(
            [
                [-1e300 if a is None else a, 1e300 if b is None else b]
                for a, b in self.excellent.values()
            ]
        ).T
        lower = ((low - mean) / spread).clip(-_FAR - 1, _FAR)
        inside = log_prob_normal_in(lower, ((high - mean) / spread).clip(-_FAR, _FAR + 1))
        outcomes = mean.new_tensor(
            [
                outcome
                for outcome in product((0, 1), repeat=len(self.excellent))
                if self._suffice([n for n, met in zip(self.excellent, outcome, strict=True) if met])
            ]
        ).T
        outside = log1mexp(inside.clip(max=-1e-300))
        return (inside @ outcomes + outside @ (1 - outcomes)).logsumexp(dim=-1)

    def acquisition(self, model: Model, known: Sequence[Properties]) -> AcquisitionFunction:
        """Make the log probability of a hit."""
        from botorch.acquisition.analytic import LogProbabilityOfFeasibility

        function = LogProbabilityOfFeasibility(model, dict(enumerate(self.zone.values())))
        function._compute_log_prob_feas = lambda means, sigmas: self.log_chance(means, sigmas)  # type: ignore[method-assign]
        return function

    def best(self, hits: Sequence[Properties]) -> list[int]:
        """Rank the plausible ones that aren't known molecules, the likeliest first."""
        places = [i for i, hit in enumerate(hits) if is_plausible(hit) and hit.get("novel", True)]
        return sorted(places, key=lambda place: -(hits[place].get(SCORE) or 0))


def within(value: Any, bounds: Bounds) -> bool:
    """Say whether a value lies in a range."""
    low, high = bounds
    return bool((low is None or value >= low) and (high is None or value <= high))


def is_plausible(properties: Properties) -> bool:
    """Say whether a molecule is like some that the model learnt, and not too hard to make."""
    return all(within(properties[k], bounds) for k, bounds in PLAUSIBLE.items() if k in properties)
