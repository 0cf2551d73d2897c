"""Which of a campaign's properties matter most, and how each is written with its spread."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeGuard

from jobflow_chromo.jobs.consensus import mean_and_spread
from jobflow_chromo.schemas.campaign import SCORE, Campaign
from jobflow_chromo.schemas.records import Evaluation

_SPREAD = "_spread"


class Quantity(NamedTuple):
    """A value, with its spread and its extremes over functionals or models where it has them."""

    value: float
    spread: float | None
    extremes: tuple[float, float] | None


def is_known(value: float | None) -> TypeGuard[float]:
    """Say whether a property has a value that can be plotted or ranked."""
    return value is not None and math.isfinite(value)


def by_functional(evaluation: Evaluation | None, name: str) -> dict[str, float | None]:
    """Return each functional's value of a property; nothing unless several were asked."""
    found = evaluation.details.get(name) if evaluation else None
    return found if isinstance(found, dict) and len(found) > 1 else {}


def quantities(evaluation: Evaluation) -> dict[str, Quantity]:
    """Return an evaluation's known properties, each joined with those that only qualify it."""
    known = {name: value for name, value in evaluation.properties.items() if is_known(value)}
    spreads = {name.replace(_SPREAD, ""): name for name in known if _SPREAD in name}
    joined, used = {}, set()
    for name, value in known.items():
        spread = mean_and_spread(by_functional(evaluation, name).values())[1]
        if name in spreads:
            spread = known[spreads[name]]
            used.add(spreads[name])
        least, most, extremes = f"{name}_least", f"{name}_most", None
        if least in known and most in known:
            extremes = known[least], known[most]
            used |= {least, most}
        joined[name] = Quantity(value, spread or None, extremes)
    return {name: quantity for name, quantity in joined.items() if name not in used}


def headline(campaign: Campaign) -> list[str]:
    """Name the objective's properties, then others that have a spread, then the score."""
    held = dict.fromkeys(name for record in campaign.records for name in record.properties)
    aims = [*campaign.header.zone, *objective_settings(campaign)]
    with_spread = [name.replace(_SPREAD, "") for name in held if _SPREAD in name]
    names = dict.fromkeys(name for name in (*aims, *with_spread, SCORE) if name in held)
    return sorted(names, key=lambda name: name == SCORE)


def levels(evaluations: Iterable[Evaluation | None]) -> list[str]:
    """List the levels of theory of those evaluations that gave a whole result."""
    return sorted({one.level for one in evaluations if one and one.status == "ok" and one.level})


def written(value: Any, beside: float = 0.0) -> str:
    """Write a value for a reader; a spread has no more decimals than the value it is `beside`."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if not is_known(value):
            return ""
        if 0 < abs(value) < 0.01:
            return f"{value:.2g}"
        return f"{value:.3f}" if max(abs(value), abs(beside)) < 10 else f"{value:.1f}"
    return "" if value is None else str(value)


def objective_settings(campaign: Campaign) -> dict[str, Any]:
    """Return the objective as it was serialised."""
    return campaign.header.recipe.get("objective") or {}


def wanted(campaign: Campaign) -> str:
    """Put what makes a hit into words: the target zone, and what the objective adds to it."""

    def window(name: str, low: float | None, high: float | None) -> str:
        if low is None:
            return name if high is None else f"{name} up to {high:.4g}"
        return f"{name} from {low:.4g}" + ("" if high is None else f" to {high:.4g}")

    zone, settings = campaign.header.zone, objective_settings(campaign)
    windows = ", ".join(window(name, *bounds) for name, bounds in zone.items())
    if isinstance(needed := settings.get("needed"), int) and needed < len(zone):
        required = "".join(f", always with {name}" for name in settings.get("required", ()))
        return f"at least {needed} of {windows}{required}"
    if isinstance(least := settings.get("hit_score"), float) and SCORE not in zone:
        return f"{window(SCORE, least, None)}, which needs {windows}"
    return windows


def counted(count: int, noun: str) -> str:
    """Write a count with its noun."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
