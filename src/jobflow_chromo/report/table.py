"""A campaign as rows: one a candidate, or one a generation."""

import csv
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean
from typing import Any, TextIO

from jobflow_chromo.schemas.campaign import INTERVAL_SPREADS, Campaign, Record

COLUMNS = ("id", "smiles", "generation", "status", "reason", "level", "hit", "lead", "cpu_s")
STATUSES = ("ok", "screened", "failed", "pending")


def candidate_rows(campaign: Campaign) -> list[dict[str, Any]]:
    """Return a row a candidate: `COLUMNS`, its properties, then those of its follow-up.

    ``pandas.DataFrame(candidate_rows(campaign))`` makes a frame of them.
    """
    return [_row(record) for record in campaign.records]


def generation_rows(campaign: Campaign) -> list[dict[str, Any]]:
    """Return a row a generation, and a last one for all of them.

    Beside the counts are the hit rate, the share of the space that the generation's model found
    promising, and that model's mean error and the coverage of its 90% intervals on the picks.
    """
    shares: dict[Any, float | None] = {g.number: g.promising_share for g in campaign.generations}
    groups = groupby(campaign.records, key=lambda record: record.generation)
    return [
        {
            "generation": name,
            **_tally(records),
            "promising": (share := shares.get(name)) and float(f"{share:.2g}"),
            **_accuracy(records, list(campaign.header.zone)),
        }
        for name, records in [*((n, list(group)) for n, group in groups), ("all", campaign.records)]
    ]


def write_csv(campaign: Campaign, file: TextIO) -> None:
    """Write `candidate_rows` as CSV."""
    write_rows(candidate_rows(campaign), file, COLUMNS)


def write_rows(rows: Sequence[dict[str, Any]], file: TextIO, first: Sequence[str]) -> None:
    """Write rows as CSV, with those columns first and a follow-up's last."""
    names = dict.fromkeys([*first, *(name for row in rows for name in row)])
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
    hits, done = sum(record.hit for record in records), len(records) - statuses["pending"]
    return {
        "picked": len(records),
        **{status: statuses[status] for status in STATUSES},
        "hits": hits,
        "leads": sum(record.lead for record in records),
        "cpu_hours": round(sum(map(_cpu_s, records)) / 3600, 3),
        "hit_rate": round(hits / done, 2) if done else None,
    }


def _accuracy(records: list[Record], names: list[str]) -> dict[str, float | None]:
    columns: dict[str, float | None] = {}
    for name in names:
        misses = [
            (abs(value - expected[0]), INTERVAL_SPREADS * expected[1])
            for record in records
            if (expected := record.pick.predicted.get(name))
            and (value := record.properties.get(name)) is not None
        ]
        error = round(fmean(miss for miss, _ in misses), 3) if misses else None
        coverage = round(fmean(miss <= reach for miss, reach in misses), 2) if misses else None
        columns |= {f"{name}_error": error, f"{name}_coverage": coverage}
    return columns


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    # A spreadsheet would run these as formulas.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
