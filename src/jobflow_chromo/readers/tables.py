"""The one reader of tables: CSV, TSV and xlsx, as people and spreadsheets save them."""

import csv
import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import cast

from jobflow_chromo.readers.text import read_bytes, read_text
from jobflow_chromo.schemas.errors import InputError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_UNPACKED_MB = 500
HEADER_WITHIN_ROWS = 50

MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}
"""What people write, in any case, for no value."""

_DECIMAL_COMMA = re.compile(r"[+−-]?\d+,\d+")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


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
        sure = "".join(
            cell for cell in filter(_is_number, cells) if not _MAYBE_THOUSANDS.fullmatch(cell)
        )
        comma = sure.count(",") > sure.count(".")
        if self.delimiter == ";" and "." not in sure:
            everywhere = (cell for row in self.rows for cell in row.cells)
            comma = comma or any(map(_DECIMAL_COMMA.fullmatch, everywhere))
        numbers: list[float | str | None] = []
        for row, cell in zip(self.rows, cells, strict=True):
            if row.problem or cell.casefold() in MISSING:
                numbers.append(row.problem or None)
            elif not _is_number(cell):
                numbers.append(f"{column} is {cell!r}, which is not a plain number")
            elif ("." if comma else ",") in cell:
                numbers.append(
                    f"{column} is {cell!r}, which is ambiguous; use one decimal mark in the "
                    "column, and no thousands separator"
                )
            else:
                numbers.append(float(cell.replace(",", ".")))
        return numbers


def read_table(
    path: str | Path, required: Sequence[str] = ("smiles",), aliases: Mapping[str, str] = {}
) -> Table:
    """Read a CSV, TSV or xlsx file.

    The header is the first row that has all the required columns. What stands above it is
    skipped, and so are empty rows and repeats of the header. `aliases` gives a required column
    further names, by their `column_key`, for a table that lacks its own.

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
    keys = set(map(column_key, required))
    found: dict[str, tuple[int, list[str]]] = {}
    widest: list[str] = []
    for label, records in readings.items():
        for number, cells in enumerate(islice(records, HEADER_WITHIN_ROWS), 1):
            present = set(map(column_key, cells))
            if keys <= present | {aliases.get(key) for key in present}:
                found[label] = number, cells
                break
            widest = max(widest, [cell for cell in cells if cell], key=len)
    if not found:
        raise InputError(_no_column(path, required, widest))
    if workbook and len(found) > 1:
        raise InputError(
            f"{path}: sheets {', '.join(map(repr, found))} each hold a table; keep one"
        )
    label = max(found, key=lambda label: len(found[label][1]))
    number, headings = found[label]
    if len(headings) > MAX_COLUMNS:
        raise InputError(f"{path}: more than the limit of {MAX_COLUMNS:,} columns")
    rows = tuple(_rows(path, readings[label], number, headings, workbook))
    for key, name in aliases.items():
        if name not in map(column_key, headings):
            headings = [name if column_key(heading) == key else heading for heading in headings]
    return Table(path, tuple(headings), rows, None if workbook else label)


def _is_number(cell: str) -> bool:
    try:
        return math.isfinite(float(cell.replace(",", ".")))
    except ValueError:
        return False


def _ungrouped(cell: str) -> str:
    """Drop a thousands separator that can be nothing else, as in 1,250.5 or 1 250."""
    match = re.fullmatch(r"[+-]?\d{1,3}([.,'\s])\d{3}(?:\1\d{3})*((?!\1)[.,]\d+)?", cell)
    return cell.replace(match[1], "") if match and (match[2] or match[1] not in ".,") else cell


def _no_column(path: Path, required: Sequence[str], seen: Sequence[str]) -> str:
    if not seen:
        return f"{path}: the file is empty"
    shown = ", ".join(repr(cell[:30]) for cell in seen[:8])
    return f"{path}: no header with a {' and a '.join(required)} column (found {shown})"


def _rows(
    path: Path, records: Iterable[list[str]], header_row: int, headings: list[str], workbook: bool
) -> Iterator[Row]:
    width = len(headings)
    for number, cells in enumerate(records, header_row + 1):
        if number > MAX_ROWS + header_row:
            raise InputError(f"{path}: more than the limit of {MAX_ROWS:,} rows")
        if any(cells[width:]) and not workbook:
            problem = "more cells than the header has; quote any cell that holds the separator"
            yield Row(number, ("",) * width, problem)
        elif any(cells[:width]) and cells != headings:
            yield Row(number, (*cells[:width], *[""] * (width - len(cells))))


def _splittings(path: Path) -> Mapping[str, Iterator[list[str]]]:
    """Split a text file, lazily, at each delimiter that it might use."""
    text = read_text(path)

    def records(delimiter: str) -> Iterator[list[str]]:
        # The marker line ends up inside a cell only if a quotation mark is left open.
        reader = csv.reader(
            io.StringIO(text.rstrip() + "\n\0", newline=""),
            delimiter=delimiter,
            skipinitialspace=True,
        )
        start = 1
        try:
            for cells in reader:
                if cells == ["\0"]:
                    return
                if cells and "\0" in cells[-1]:
                    raise csv.Error("a quotation mark is never closed")
                yield [cell.strip() for cell in cells]
                start += 1
        except csv.Error as error:
            raise InputError(f"{path}, row {start}: {error}") from error

    return {delimiter: records(delimiter) for delimiter in ",;\t|"}


def _sheets(path: Path) -> Mapping[str, Iterator[list[str]]]:
    """Read each visible sheet of a workbook, lazily, as text."""
    from openpyxl import load_workbook

    data = io.BytesIO(read_bytes(path))
    damaged = f"{path}: not a readable xlsx workbook"
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MAX_UNPACKED_MB << 20:
            raise InputError(f"{path}: unpacks to more than the limit of {MAX_UNPACKED_MB} MB")
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(data, read_only=True, data_only=True)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise InputError(damaged) from error

    def records(title: str) -> Iterator[list[str]]:
        book[title].reset_dimensions()  # Some programs store a wrong size.
        try:
            for values in book[title].iter_rows(values_only=True):
                yield ["" if value is None else str(value).strip() for value in values]
        except (zipfile.BadZipFile, SyntaxError, ValueError) as error:
            raise InputError(damaged) from error

    return {s.title: records(s.title) for s in book.worksheets if s.sheet_state == "visible"}
