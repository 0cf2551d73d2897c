"""Results from before a campaign, which its model and its funnel learn from."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jobflow_chromo.readers.tables import MISSING, read_table
from jobflow_chromo.schemas.campaign import Pick, Record
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.records import Evaluation

MAX_EARLIER = 30_000
"""They travel in the acquisition job, which MongoDB must be able to hold."""

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_STATUSES = ("ok", "screened", "failed", "pending")


def read_results(
    path: Path | str,
    numbers: Sequence[str],
    flags: Sequence[str] = (),
    check: Callable[[str], object] = str,
) -> list[dict[str, Any]]:
    """Read a table with a ``smiles`` column, such as an export, for `CampaignMaker.earlier`.

    Parameters
    ----------
    path
        A CSV, TSV or xlsx file. Its ``status`` and ``level`` columns are read if it has them.
    numbers, flags
        The numeric and the true-or-false columns to read. It needs at least one of the former.
    check
        Raises `InputError` for a SMILES that can't be a candidate.
    """
    table = read_table(path, max_rows=MAX_EARLIER)
    columns = {name: table.numbers(name) for name in numbers if name in table}
    if all(value is None for column in columns.values() for value in column):
        raise InputError(f"{path}: no number in a column named {' or '.join(numbers)}")
    texts = {name: table.text(name) for name in ("smiles", "level", "status", *flags)}

    def result(place: int) -> dict[str, Any]:
        row: dict[str, Any] = {name: column[place] for name, column in texts.items()}
        row["status"] = row["status"].casefold() or "ok"
        if row["status"] not in _STATUSES:
            raise InputError(f"status is {row['status']!r}, not one of {', '.join(_STATUSES)}")
        for name in flags:
            if (word := row[name].casefold()) not in {*_TRUTHS, *MISSING}:
                raise InputError(f"{name} is {row[name]!r}, not true or false")
            row[name] = _TRUTHS.get(word)
        check(row["smiles"])
        row |= {name: column[place] for name, column in columns.items()}
        return {name: value for name, value in row.items() if value not in (None, "")}

    results = []
    for place, row in enumerate(table.rows):
        try:
            results.append(result(place))
        except InputError as error:
            raise InputError(f"{path}, row {row.number}: {error}") from None
    return results


def check_results(rows: Sequence[Mapping[str, Any]], level: str | None) -> None:
    """Raise `InputError` for too many rows, or for a finished one at another level of theory."""
    if len(rows) > MAX_EARLIER:
        raise InputError(f"more than the limit of {MAX_EARLIER:,} earlier results")
    for row in rows:
        if "smiles" not in row:
            raise InputError("an earlier result has no smiles")
        other = row.get("level") if row.get("status", "ok") == "ok" else None
        if level and other and other.casefold() != level.casefold():
            raise InputError(f"an earlier result is at {other}, and the campaign at {level}")


def as_records(rows: Sequence[Mapping[str, Any]]) -> list[Record]:
    """Make records of generation −1. They count as screened: what they lack is merely unknown."""
    return [
        Record(
            pick=Pick(index=-1, id=row["smiles"], smiles=row["smiles"]),
            generation=-1,
            evaluation=Evaluation(
                status="failed" if row.get("status") == "failed" else "screened",
                properties={k: v for k, v in row.items() if isinstance(v, int | float)},
            ),
        )
        for row in rows
        if row.get("status") != "pending"
    ]
