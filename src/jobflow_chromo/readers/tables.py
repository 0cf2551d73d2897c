"""The one reader of tables: CSV, TSV and xlsx, as people and spreadsheets save them."""

import csv
import io
import math
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import cast

from jobflow_chromo.readers.text import read_bytes, read_text
from jobflow_chromo.schemas.errors import InputError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 100_000_000
MAX_UNPACKED_MB = 500
HEADER_WITHIN_ROWS = 50

MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}
"""What people write, in any case, for no value."""

_DECIMAL_COMMA = re.compile(r"[+−-]?\d+,\d+")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?\d{1,3}([.,'\s])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?")

_Records = Iterator[tuple[int, list[str]]]
_Readings = Mapping[str, Callable[[], _Records]]
"""For each delimiter or sheet: what yields its rows with their numbers, from the top."""


def column_key(heading: str) -> str:
    """Reduce a heading to lower-case letters and digits, so that case and spacing don't count."""
    return re.sub(r"[\W_]+", "", heading.casefold())


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a table.

    Attributes
    ----------
    number
        The row as an editor or a spreadsheet shows it, from 1.
    cells
        Its text, stripped, one item a column.
    problem
        Why its cells can't be matched to the columns, if they can't; they are then all empty.
    """

    number: int
    cells: tuple[str, ...]
    problem: str = ""


@dataclass(frozen=True)
class Table:
    """The rows below a header. Columns are looked up whatever their case and spacing."""

    path: Path
    headings: tuple[str, ...]
    rows: tuple[Row, ...]
    delimiter: str | None

    def __contains__(self, column: str) -> bool:
        return column_key(column) in map(column_key, self.headings)

    def text(self, *names: str) -> list[str]:
        """Return the column that has one of these names, or empty cells if there is none."""
        keys = set(map(column_key, names))
        places = [i for i, heading in enumerate(self.headings) if column_key(heading) in keys]
        if len(places) > 1:
            clash = " and ".join(repr(self.headings[place]) for place in places)
            raise InputError(f"{self.path}: columns {clash} mean the same; rename or remove one")
        return [row.cells[places[0]] if places else "" for row in self.rows]

    def numbers(self, column: str) -> list[float | None]:
        """Return a column as numbers, with None for an empty cell.

        One decimal mark, point or comma, holds for the whole column.

        Raises
        ------
        InputError
            If the column is missing, or a cell isn't a number or could be read in two ways.
        """
        values = self.numbers_or_reasons(column)
        for row, value in zip(self.rows, values, strict=True):
            if isinstance(value, str):
                raise InputError(f"{self.path}, row {row.number}: {value}")
        return cast("list[float | None]", values)

    def numbers_or_reasons(self, column: str) -> list[float | str | None]:
        """Return the same, but in place of a cell that is no number the reason."""
        if column not in self:
            raise InputError(_no_column(self.path, [column], self.headings))
        cells = [_ungrouped(cell.replace("−", "-")) for cell in self.text(column)]
        values = list(map(_number, cells))
        sure = "".join(
            cell
            for cell, value in zip(cells, values, strict=True)
            if value is not None and not _MAYBE_THOUSANDS.fullmatch(cell)
        )
        comma = sure.count(",") > sure.count(".")
        if self.delimiter == ";" and "." not in sure:
            everywhere = (cell for row in self.rows for cell in row.cells)
            comma = comma or any(map(_DECIMAL_COMMA.fullmatch, everywhere))
        numbers: list[float | str | None] = []
        for row, cell, value in zip(self.rows, cells, values, strict=True):
            if row.problem or cell.casefold() in MISSING:
                numbers.append(row.problem or None)
            elif value is None:
                numbers.append(f"{column} is {cell!r}, which is not a plain number")
            elif ("." if comma else ",") in cell:
                numbers.append(
                    f"{column} is {cell!r}, which is ambiguous; use one decimal mark in the "
                    "column, and no thousands separator"
                )
            else:
                numbers.append(value)
        return numbers


def read_table(
    path: str | Path,
    required: Sequence[str] = ("smiles",),
    aliases: Mapping[str, str] = {},
    max_rows: int = MAX_ROWS,
) -> Table:
    """Read a CSV, TSV or xlsx file.

    What stands above the header is skipped, and so are empty rows and repeats of the header.

    Parameters
    ----------
    path
        The file.
    required
        The columns by which the header is known.
    aliases
        Further names of a required column, by their `column_key`, for a table that lacks its own.
    max_rows
        Reading stops at the first row past this many, and the file is refused.

    Raises
    ------
    InputError
        If the file is unreadable, past a limit, or has no such header.
    """
    path = Path(path)
    if path.suffix.lower() in {".xls", ".ods", ".numbers"}:
        raise InputError(f"{path}: this format isn't read; save it as xlsx or CSV")
    workbook = path.suffix.lower() in {".xlsx", ".xlsm"}
    readings = _sheets(path) if workbook else _splittings(path)
    found = _headers(path, readings, required, aliases)
    if workbook and len(found) > 1:
        raise InputError(
            f"{path}: sheets {', '.join(map(repr, found))} each hold a table; keep one"
        )
    label = max(found, key=lambda label: len(found[label][1]))
    number, headings = found[label]
    check_shape(path, 0, len(headings))
    most = min(max_rows, MAX_CELLS // len(headings))
    names = headings
    for key, name in aliases.items():
        if name not in map(column_key, names):
            names = [name if column_key(heading) == key else heading for heading in names]
    marker = headings[list(map(column_key, names)).index(column_key(required[0]))]
    below = _rows(path, islice(readings[label](), number, None), headings, marker, workbook)
    rows = tuple(islice(below, most + 1))
    check_shape(path, len(rows), len(headings), max_rows)
    return Table(path, tuple(names), rows, None if workbook else label)


def check_shape(path: Path, rows: int, columns: int, max_rows: int = MAX_ROWS) -> None:
    """Refuse a table with too many rows, columns or cells."""
    for what, count, most in (
        ("rows", rows, max_rows),
        ("columns", columns, MAX_COLUMNS),
        ("cells", rows * columns, MAX_CELLS),
    ):
        if count > most:
            raise InputError(f"{path}: more than the limit of {most:,} {what}")


def _number(cell: str) -> float | None:
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) and "_" not in cell else None


def _ungrouped(cell: str) -> str:
    """Drop a thousands separator that can be nothing else, as in 1,250.5 or 1 250."""
    match = _GROUPED.fullmatch(cell)
    return cell.replace(match[1], "") if match and (match[2] or match[1] not in ".,") else cell


def _no_column(path: Path, required: Sequence[str], seen: Sequence[str]) -> str:
    if not seen:
        return f"{path}: the file is empty"
    shown = ", ".join(repr(cell[:30]) for cell in seen[:8])
    return f"{path}: no header with a {' and a '.join(required)} column (found {shown})"


def _headers(
    path: Path, readings: _Readings, required: Sequence[str], aliases: Mapping[str, str]
) -> dict[str, tuple[int, list[str]]]:
    """Find the header of each reading that has one."""
    wanted, found = set(map(column_key, required)), dict[str, tuple[int, list[str]]]()
    widest, faults = list[str](), []
    for label, records in readings.items():
        width = 0
        try:
            for number, cells in islice(records(), HEADER_WITHIN_ROWS):
                filled = list(filter(None, cells))
                present = set(map(column_key, filled[: MAX_COLUMNS + 1]))
                # A title may look like a header, but the header below it is then wider.
                if len(filled) > width and wanted <= present | set(map(aliases.get, present)):
                    found[label], width = (number, cells), len(filled)
                elif filled and width:
                    break
                widest = max(widest, filled, key=len)
        except InputError as fault:  # A wrong delimiter can leave a quotation mark open.
            faults.append(fault)
    if not found:
        raise faults[0] if faults else InputError(_no_column(path, required, widest))
    return found


def _rows(
    path: Path, records: _Records, headings: list[str], marker: str, workbook: bool
) -> Iterator[Row]:
    """Yield the rows with data. One with the `marker` and another heading is a header again."""
    width, keys = len(headings), list(map(column_key, headings))
    named = set(filter(None, headings))
    for number, cells in records:
        if number > MAX_ROWS + HEADER_WITHIN_ROWS:  # Of empty rows, mostly.
            check_shape(path, number, 1)
        if marker in cells and len(named.intersection(cells)) >= min(2, len(named)):
            if any(column_key(cell) != key for cell, key in zip(cells, keys, strict=False)):
                raise InputError(f"{path}, row {number}: a second table starts here; keep one")
        elif any(cells[width:]) and not workbook:
            problem = "more cells than the header has; quote any cell that holds the separator"
            yield Row(number, ("",) * width, problem)
        elif any(cells[:width]):
            yield Row(number, (*cells[:width], *[""] * (width - len(cells))))


def _splittings(path: Path) -> _Readings:
    """Split a text file at each delimiter that it might use."""
    # The marker line ends up inside a cell only if a quotation mark is left open.
    file = io.StringIO(read_text(path).rstrip() + "\n\0", newline="")

    def records(delimiter: str) -> _Records:
        file.seek(0)
        number = 1
        try:
            for cells in csv.reader(file, delimiter=delimiter, skipinitialspace=True):
                if cells == ["\0"]:
                    return
                if cells and "\0" in cells[-1]:
                    raise csv.Error("a quotation mark is never closed")
                yield number, [cell.strip() for cell in cells]
                number += 1
        except csv.Error as error:
            raise InputError(f"{path}, row {number}: {error}") from error

    return {delimiter: partial(records, delimiter) for delimiter in ",;\t|"}


def _sheets(path: Path) -> _Readings:
    """Read each visible sheet of a workbook as text."""
    from openpyxl import load_workbook

    data = io.BytesIO(read_bytes(path))
    damaged = f"{path}: not a readable xlsx workbook"
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MAX_UNPACKED_MB << 20:
            raise InputError(f"{path}: unpacks to more than the limit of {MAX_UNPACKED_MB} MB")
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(data, read_only=True, data_only=True)
    except InputError, MemoryError:
        raise
    except Exception as error:  # zip, zlib, the XML parser and openpyxl each have their own.
        raise InputError(damaged) from error

    def records(title: str) -> _Records:
        book[title].reset_dimensions()  # Some programs store a wrong size.
        try:
            for number, values in enumerate(book[title].iter_rows(values_only=True), 1):
                cells = ["" if value is None else str(value).strip() for value in values]
                while cells and not cells[-1]:  # Cells that have only a format.
                    cells.pop()
                yield number, cells
        except MemoryError:
            raise
        except Exception as error:
            raise InputError(damaged) from error

    visible = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return {title: partial(records, title) for title in visible}
