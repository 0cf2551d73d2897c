"""A campaign as rows: one a candidate, or one a generation."""

import csv
from collections import Counter
from itertools import groupby
from typing import Any, TextIO

from jobflow_chromo.schemas.campaign import Campaign, Record

COLUMNS = ("id", "smiles", "generation", "status", "reason", "level", "hit", "lead", "cpu_s")
STATUSES = ("ok", "screened", "failed", "pending")


def candidate_rows(campaign: Campaign) -> list[dict[str, Any]]:
    """Return a row a candidate: `COLUMNS`, its properties, then those of its follow-up.

    ``pandas.DataFrame(candidate_rows(campaign))`` makes a frame of them.
    """
    return [_row(record) for record in campaign.records]


def generation_rows(campaign: Campaign) -> list[dict[str, Any]]:
    """Return a row a generation, and a last one for all of them."""
    groups = groupby(campaign.records, key=lambda record: record.generation)
    return [
        {"generation": name, **_tally(list(records))}
        for name, records in [*((n, list(group)) for n, group in groups), ("all", campaign.records)]
    ]


def write_csv(campaign: Campaign, file: TextIO) -> None:
    """Write `candidate_rows` as CSV."""
    rows = candidate_rows(campaign)
    names = dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)])
    ordered = sorted(names, key=lambda name: name.startswith("follow_up_"))
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, ordered))
    writer.writerows([_cell(row.get(name)) for name in ordered] for row in rows)


def _row(record: Record) -> dict[str, Any]:
    done = record.evaluation
    row = {
        "id": record.pick.id,
        "smiles": record.pick.smiles,
        "generation": record.generation,
        "status": record.status,
        "reason": done.reason if done else "",
        "level": done.level if done else "",
        "hit": record.hit,
        "lead": record.lead,
        "cpu_s": round(_cpu_s(record), 2),
    }
    row |= {name: value for name, value in record.properties.items() if name not in row}
    if record.follow_up is not None:
        further = record.follow_up.model_dump(include={"status", "reason", "level"})
        row |= {f"follow_up_{k}": v for k, v in (further | record.follow_up.properties).items()}
    return row


def _cpu_s(record: Record) -> float:
    return sum(step.cpu_s for step in (record.evaluation, record.follow_up) if step)


def _tally(records: list[Record]) -> dict[str, Any]:
    statuses = Counter(record.status for record in records)
    return {
        "picked": len(records),
        **{status: statuses[status] for status in STATUSES},
        "hits": sum(record.hit for record in records),
        "leads": sum(record.lead for record in records),
        "cpu_hours": round(sum(map(_cpu_s, records)) / 3600, 3),
    }


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    # A spreadsheet would run these as formulas.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
