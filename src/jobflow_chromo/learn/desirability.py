"""The objective of a high multi-property score (doi:10.3389/fchem.2021.800371)."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from monty.json import MSONable

from jobflow_chromo.schemas.campaign import SCORE
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from botorch.acquisition import AcquisitionFunction
    from botorch.models.model import Model
    from torch import Tensor

    from jobflow_chromo.schemas.campaign import Bounds
    from jobflow_chromo.schemas.protocols import Properties

_GOOD_LOGIT = math.log(0.8 / 0.2)
_FOLLOWED_UP = 8
_INCUMBENT_QUANTILE = 0.65
_SAMPLES = 64


@dataclass(frozen=True)
class Curve:
    """A logistic curve that is 0.8 at `good` and 0.2 at `bad`.

    Parameters
    ----------
    good, bad
        Lower is better if `good` is below `bad`, and otherwise higher.
    target
        Makes the middle better: `good` and `bad` are then distances from it.
    weight
        In the geometric mean.
    """

    good: float
    bad: float
    target: float | None = None
    weight: float = 1.0

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (self.good, self.bad, self.target or 0, self.weight))):
            raise InputError("good, bad, target and weight must be finite")
        if self.good == self.bad:
            raise InputError(f"good and bad are both {self.good:g}")
        if self.target is not None and not 0 <= self.good < self.bad:
            raise InputError("with a target, good and bad are distances from it, good the shorter")
        if self.weight <= 0:
            raise InputError(f"weight is {self.weight:g}, but must be above 0")

    def logit(self, value: Any) -> Any:
        """Return log(d / (1 − d)) for a number or a tensor."""
        measure = value if self.target is None else abs(value - self.target)
        return _GOOD_LOGIT * (1 - 2 * (measure - self.good) / (self.bad - self.good))

    def at_least(self, log_least: float) -> Bounds:
        """Return the range in which the log of the curve is at least that."""
        logit = log_least - math.log(-math.expm1(log_least))
        edge = round(self.good + (1 - logit / _GOOD_LOGIT) / 2 * (self.bad - self.good), 6)
        if self.target is not None:
            return round(self.target - edge, 6), round(self.target + edge, 6)
        return (None, edge) if self.good < self.bad else (edge, None)


class Desirability(MSONable):
    """Want a high weighted geometric mean of a `Curve` on each property.

    For example ``Desirability(hr=Curve(0.1, 0.3), homo=Curve(0.15, 0.3, target=-6.5))``.

    Each property has its own model, and the acquisition function is the score's expected
    improvement on the upper third of the records. A campaign wants many good molecules, and
    improving on the very best one spends its picks on long shots.

    Parameters
    ----------
    hit_score
        The least score of a hit.
    **curves
        A `Curve`, or its fields, for each property.
    """

    def __init__(self, hit_score: float = 0.8, **curves: Curve | Mapping[str, Any]) -> None:
        if not curves or SCORE in curves:
            raise InputError(f"a desirability needs at least one property, none named {SCORE}")
        if not 0 < hit_score < 1:
            raise InputError(f"hit_score is {hit_score}, but must be between 0 and 1")
        self.hit_score, self.curves = hit_score, dict[str, Curve]()
        for name, curve in sorted(curves.items()):
            try:
                self.curves[name] = curve if isinstance(curve, Curve) else Curve(**curve)
            except InputError as error:
                raise InputError(f"the objective on {name}: {error}") from None
        total = sum(curve.weight for curve in self.curves.values())
        self._shares = [curve.weight / total for curve in self.curves.values()]
        self.needs = list(self.curves)
        peaks = {
            name: curve.good + 100 * (curve.good - curve.bad)
            if curve.target is None
            else curve.target
            for name, curve in self.curves.items()
        }
        if not self.is_hit(peaks):
            raise InputError(f"hit_score is above {self.score(peaks):.3f}, the highest score")

    def __repr__(self) -> str:
        curves = ", ".join(f"{name}={curve}" for name, curve in self.curves.items())
        return f"{type(self).__name__}({self.hit_score}, {curves})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Desirability) and self.as_dict() == other.as_dict()

    def as_dict(self) -> dict[str, Any]:
        """Serialise, with each property as a key of its own."""
        return super().as_dict() | {name: asdict(curve) for name, curve in self.curves.items()}

    @property
    def zone(self) -> dict[str, Bounds]:
        """Each property's range, outside which no other could make up for it."""
        return {
            name: curve.at_least(math.log(self.hit_score) / share)
            for (name, curve), share in zip(self.curves.items(), self._shares, strict=True)
        }

    def score(self, properties: Properties) -> float | None:
        """Return the score, from 0 to 1, or None if a property is unknown."""
        if any(properties.get(name) is None for name in self.curves):
            return None
        logits = np.array([curve.logit(properties[name]) for name, curve in self.curves.items()])
        return math.exp(-np.logaddexp(0, -logits) @ self._shares)

    def derived(self, properties: Properties) -> dict[str, float | None]:
        """Give the score, to be kept with the properties."""
        return {SCORE: self.score(properties)}

    def is_hit(self, properties: Properties) -> bool:
        """Say whether the score reaches `hit_score`."""
        return (self.score(properties) or 0) >= self.hit_score

    def best(self, hits: Sequence[Properties]) -> list[int]:
        """Return the places of the eight highest scores."""
        scores = [self.score(hit) or 0 for hit in hits]
        return sorted(range(len(hits)), key=lambda place: -scores[place])[:_FOLLOWED_UP]

    def acquisition(self, model: Model, known: Sequence[Properties]) -> AcquisitionFunction:
        """Make the log expected improvement, by quasi-random draws of the properties."""
        import torch
        from botorch.acquisition import qLogExpectedImprovement
        from botorch.acquisition.objective import GenericMCObjective
        from botorch.sampling import SobolQMCNormalSampler

        def scores(samples: Tensor, X: Tensor | None = None) -> Tensor:
            columns = zip(self.curves.values(), samples.unbind(-1), strict=True)
            logits = torch.stack([curve.logit(column) for curve, column in columns], dim=-1)
            return (torch.nn.functional.logsigmoid(logits) @ logits.new_tensor(self._shares)).exp()

        incumbent = float(np.quantile(self._scores(known), _INCUMBENT_QUANTILE))
        sampler = SobolQMCNormalSampler(torch.Size([_SAMPLES]), seed=0)
        # The default smoothing, 1e-6, would swamp the scores while none is any good.
        smoothing = 1e-6 * max(incumbent, 1e-30)
        objective = GenericMCObjective(scores)
        return qLogExpectedImprovement(model, incumbent, sampler, objective, tau_relu=smoothing)

    def _scores(self, known: Sequence[Properties]) -> list[float]:
        return [score for score in map(self.score, known) if score is not None] or [0.0]


class OverallDesirability(Desirability):
    """The same score, sought as in its paper: one model of it, and improvement on the best."""

    @property
    def zone(self) -> dict[str, Bounds]:
        """The score of a hit."""
        return {SCORE: (self.hit_score, None)}

    def acquisition(self, model: Model, known: Sequence[Properties]) -> AcquisitionFunction:
        """Make the log expected improvement."""
        from botorch.acquisition import LogExpectedImprovement

        return LogExpectedImprovement(model, max(self._scores(known)))
