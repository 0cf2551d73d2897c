"""What a campaign's failures came of, and where its CPU time went."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from jobflow_chromo.schemas.campaign import Campaign, Record
from jobflow_chromo.schemas.records import Evaluation

# A number, or an atom's label such as N12; but not the digits in a name such as b3lyp.
_PARTICULARS = re.compile(r"\b[A-Z][a-z]?\d+\b|-?\b\d[\d.,]*(?:e[-+]?\d+)?")


def failure_rows(campaign: Campaign, status: str = "failed") -> list[dict[str, Any]]:
    """Return a row a cause, commonest first: its ``step``, a ``reason``, and the ``ids``.

    Reasons that differ only in numbers, atoms or the SMILES are one cause; the first stands for it.

    Parameters
    ----------
    campaign
        Finished or not.
    status
        ``"screened"`` gives the causes for which a funnel stopped candidates.
    """
    causes: dict[tuple[str, str], dict[str, Any]] = {}
    for step, record, evaluation in _steps(campaign):
        if evaluation.status == status:
            general = evaluation.reason.removeprefix(f"{record.pick.smiles}: ")
            first = {"step": step, "reason": evaluation.reason, "ids": []}
            cause = causes.setdefault((step, _PARTICULARS.sub("", general)), first)
            cause["ids"].append(record.pick.id)
    return sorted(causes.values(), key=lambda cause: -len(cause["ids"]))


def cost_rows(campaign: Campaign) -> list[dict[str, Any]]:
    """Return a row a step, dearest first: the ``step``, its ``candidates`` and ``cpu_hours``.

    An evaluation is split by its ``details["cpu_s_by_step"]``, if it has that.
    """
    seconds: Counter[str] = Counter()
    candidates: Counter[str] = Counter()
    for step, _, evaluation in _steps(campaign):
        whole = f"{step} ({evaluation.level})" if evaluation.level else step
        parts = evaluation.details.get("cpu_s_by_step") or {whole: evaluation.cpu_s}
        seconds.update(parts)
        candidates.update(parts.keys())
    return [
        {"step": step, "candidates": candidates[step], "cpu_hours": spent / 3600}
        for step, spent in seconds.most_common()
        if spent
    ]


def _steps(campaign: Campaign) -> Iterator[tuple[str, Record, Evaluation]]:
    for record in campaign.previews:
        if record.evaluation:
            yield "preview", record, record.evaluation
    for record in campaign.records:
        if record.evaluation:
            yield "evaluation", record, record.evaluation
        if record.follow_up:
            yield "follow-up", record, record.follow_up
