"""The order of merit of a campaign's records."""

import math
from statistics import pstdev

from jobflow_chromo.report.quantities import is_known, objective_settings
from jobflow_chromo.schemas.campaign import SCORE, Campaign, Record


def ranked(campaign: Campaign) -> list[Record]:
    """Return the records that have a result, best first.

    Leads come before other hits, and those with a follow-up first of all. Then the score decides;
    without one, the distance from the target zone, and inside it the zone's properties in turn.
    """
    zone = campaign.header.zone
    records = [record for record in campaign.records if record.status in ("ok", "screened")]
    scales = {}
    for name in zone:
        values = [v for record in records if is_known(v := record.properties.get(name))]
        scales[name] = pstdev(values) or 1.0 if values else 1.0

    def distance(record: Record) -> float:
        total = 0.0
        for name, (low, high) in zone.items():
            if not is_known(value := record.properties.get(name)):
                return math.inf
            nearest = max(value, -math.inf if low is None else low)
            total += abs(value - min(nearest, math.inf if high is None else high)) / scales[name]
        return total

    def key(record: Record) -> tuple[float, ...]:
        standing = (not record.lead, not record.hit, not (record.lead and record.follow_up))
        score, penalties = record.properties.get(SCORE) or 0, _penalties(campaign, record, [*zone])
        return (*standing, -score, distance(record), *penalties)

    return sorted(records, key=key)


def preference(campaign: Campaign, name: str) -> tuple[int, float | None]:
    """Say what is better of a property: lower (1) or higher (−1), or else nearer to a target."""
    curve = objective_settings(campaign).get(name)
    if isinstance(curve, dict) and {"good", "bad"} <= curve.keys():
        return 1 if curve["good"] < curve["bad"] else -1, curve.get("target")
    return -1 if campaign.header.zone.get(name, (None, None))[1] is None else 1, None


def pareto_front(campaign: Campaign, records: list[Record], x: str, y: str) -> list[Record]:
    """Return those records that no other one betters in one property and equals in the other."""
    scored = [(_penalties(campaign, record, [x, y]), record) for record in records]
    front: list[Record] = []
    last = [math.inf, math.inf]
    for penalties, record in sorted(scored, key=lambda pair: pair[0]):
        if penalties[1] < last[1] or penalties == last:
            front.append(record)
            last = penalties
    return front


def _penalties(campaign: Campaign, record: Record, names: list[str]) -> list[float]:
    """Turn properties so that lower is better."""
    penalties = []
    for name in names:
        value, (sign, target) = record.properties.get(name), preference(campaign, name)
        if is_known(value):
            penalties.append(sign * value if target is None else abs(value - target))
        else:
            penalties.append(math.inf)
    return penalties
