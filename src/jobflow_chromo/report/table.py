"""A campaign as rows: one a candidate, or one a generation."""

import csv
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

from jobflow_chromo.schemas.campaign import INTERVAL_SPREADS, Campaign, Generation, Record

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("id", "smiles", "generation", "status", "reason", "level", "hit", "lead", "cpu_s")
STATUSES = ("ok", "screened", "failed", "pending")


class Prediction(NamedTuple):
    """A measured value, and what the model that picked its record expected."""

    record: Record
    value: float
    mean: float
    spread: float

    @property
    def error(self) -> float:
        """The distance between the two."""
        return abs(self.value - self.mean)

    def within(self, spreads: float) -> bool:
        """Say whether an interval of that many spreads to each side holds the value."""
        return self.error <= spreads * self.spread


def candidate_rows(campaign: Campaign) -> list[dict[str, Any]]:
    """Return a row a candidate: `COLUMNS`, its properties, then those of its follow-up."""
    return [candidate_row(record) for record in campaign.records]


def candidate_frame(campaign: Campaign) -> pd.DataFrame:
    """Return `candidate_rows` as a pandas DataFrame, with the export's columns in its order."""
    import pandas as pd

    rows = candidate_rows(campaign)
    return pd.DataFrame(rows, columns=column_names(rows, COLUMNS))


def generation_rows(campaign: Campaign) -> list[dict[str, Any]]:
    """Return a row a generation, and a last one for all of them.

    Beside the counts are the hit rate, the share of the space that the generation's model found
    promising, and that model's mean error and the coverage of its 90% intervals on the picks.
    A campaign with a generator also has its statistics and ``elite_share``, and no empty column.
    """
    generations: dict[Any, Generation] = {one.number: one for one in campaign.generations}
    groups: dict[Any, list[Record]] = {number: [] for number in generations}
    for record in campaign.records:
        groups.setdefault(record.generation, []).append(record)
    reported = statistic_names(campaign)
    rows = []
    for name, records in [*groups.items(), ("all", campaign.records)]:
        generation = generations.get(name)
        row = {"generation": name, **_tally(records)}
        row["promising"] = _significant(generation.promising_share if generation else None, 2)
        row |= _accuracy(records, list(campaign.header.zone))
        if reported:
            statistics = generation.statistics if generation else {}
            row |= {key: _statistic(statistics.get(key)) for key in reported}
            row["elite_share"] = _significant(_hit_share(records), 3)
        rows.append(row)
    if not reported:
        return rows
    filled = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    return [{name: row[name] for name in filled} for row in rows]


def statistic_names(campaign: Campaign) -> list[str]:
    """Name what a generator has said of its samples; nothing if the campaign has none."""
    return list(dict.fromkeys(name for one in campaign.generations for name in one.statistics))


def predictions(records: Sequence[Record], name: str) -> list[Prediction]:
    """List a property's values that a model predicted before they were measured."""
    return [
        Prediction(record, value, *expected)
        for record in records
        if (expected := record.pick.predicted.get(name))
        and (value := record.properties.get(name)) is not None
    ]


def write_csv(campaign: Campaign, file: TextIO) -> None:
    """Write `candidate_rows` as CSV."""
    write_rows(candidate_rows(campaign), file, COLUMNS)


def write_rows(rows: Sequence[dict[str, Any]], file: TextIO, first: Sequence[str]) -> None:
    """Write rows as CSV, with those columns first and a follow-up's last."""
    ordered = column_names(rows, first)
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, ordered))
    writer.writerows([_cell(row.get(name)) for name in ordered] for row in rows)


def column_names(rows: Sequence[dict[str, Any]], first: Sequence[str]) -> list[str]:
    """Name every column that a row has, with those first and a follow-up's last."""
    names = dict.fromkeys([*first, *(name for row in rows for name in row)])
    return sorted(names, key=lambda name: name.startswith("follow_up_"))


def candidate_row(record: Record) -> dict[str, Any]:
    """Return one record's row."""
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


def _hit_share(records: list[Record]) -> float | None:
    hits = [record.hit for record in records if record.evaluation]
    return fmean(hits) if hits else None


def _tally(records: list[Record]) -> dict[str, Any]:
    statuses = Counter(record.status for record in records)
    return {
        "picked": len(records),
        **{status: statuses[status] for status in STATUSES},
        "hits": sum(record.hit for record in records),
        "leads": sum(record.lead for record in records),
        "cpu_hours": round(sum(map(_cpu_s, records)) / 3600, 3),
        "hit_rate": (share := _hit_share(records)) and round(share, 2),
    }


def _accuracy(records: list[Record], names: list[str]) -> dict[str, float | None]:
    columns: dict[str, float | None] = {}
    for name in names:
        found = predictions(records, name)
        error = round(fmean(one.error for one in found), 3) if found else None
        coverage = round(fmean(one.within(INTERVAL_SPREADS) for one in found), 2) if found else None
        columns |= {f"{name}_error": error, f"{name}_coverage": coverage}
    return columns


def _significant(value: float | None, digits: int) -> float | None:
    return value and float(f"{value:.{digits}g}")


def _statistic(value: float | None) -> float | None:
    """Keep a count whole, and round a share or a mean."""
    return int(value) if value is not None and value.is_integer() else _significant(value, 3)


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    # A spreadsheet would run these as formulas.
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return value
