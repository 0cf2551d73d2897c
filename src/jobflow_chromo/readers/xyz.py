"""Read a structure from an xyz file."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from rdkit import Chem

from jobflow_chromo.readers.text import read_text
from jobflow_chromo.schemas.calculation import Coordinates
from jobflow_chromo.schemas.errors import InputError

MAX_XYZ_MB = 5

_SYMBOLS = {str(z): Chem.GetPeriodicTable().GetElementSymbol(z) for z in range(1, 104)}
_SYMBOLS |= {symbol.lower(): symbol for symbol in _SYMBOLS.values()}


@dataclass(frozen=True)
class XyzFile:
    """One structure, with the charge and multiplicity that its comment line states, if any."""

    symbols: list[str]
    coordinates_angstrom: Coordinates
    charge: int | None
    multiplicity: int | None


def read_xyz(path: str | Path) -> XyzFile:
    """Read a file that holds one structure, in ångström.

    Elements may be symbols in any case, labels such as ``C12``, or atomic numbers. Blank lines
    and columns after the coordinates are ignored. The comment line may be missing, or the count
    and the comment both. It may say ``charge=2 multiplicity=1``.

    Raises
    ------
    InputError
        If the file is unreadable or a line is wrong; the message names the line.
    """
    text = read_text(Path(path), MAX_XYZ_MB).translate(str.maketrans(";−", " -"))
    lines = [(n, line.strip()) for n, line in enumerate(re.split(r"\r\n?|\n", text), 1)]
    lines = [(number, line) for number, line in lines if line]
    if not lines:
        raise InputError(f"{path}: the file is empty")
    count, comment = None, ""
    if re.fullmatch(r"[0-9]{1,9}", lines[0][1]):
        count_line, count = lines[0][0], int(lines.pop(0)[1])
        if lines and (
            _atom(lines[0][1]) is None or (lines[0][0] == count_line + 1 and len(lines) > count)
        ):
            comment = lines.pop(0)[1]
            if _atom(comment):
                raise InputError(
                    f"{path}, line {count_line + 1}: the comment line holds an atom, beyond the "
                    f"count of {count}; correct the count or the comment"
                )
    atoms: list[tuple[str, tuple[float, float, float]]] = []
    for number, line in lines:
        if len(atoms) == count and line.isdecimal():
            raise InputError(f"{path}, line {number}: a second structure starts here; keep one")
        if (atom := _atom(line)) is None:
            raise InputError(
                f"{path}, line {number}: expected an element and three coordinates, "
                f"found {line[:60]!r}"
            )
        atoms.append(atom)
    if not atoms:
        raise InputError(f"{path}: the file holds no atoms")
    if count not in (None, len(atoms)):
        raise InputError(f"{path}: the first line says {count} atoms, but there are {len(atoms)}")
    if all(_has_column_before_coordinates(line) for _, line in lines):
        raise InputError(
            f"{path}, line {lines[0][0]}: it is ambiguous which three numbers are the coordinates; "
            "keep only the element and those"
        )
    return XyzFile(
        [symbol for symbol, _ in atoms],
        [position for _, position in atoms],
        _stated(comment, "charge"),
        _stated(comment, "(?:spin_)?mult(?:iplicity)?"),
    )


def _atom(line: str) -> tuple[str, tuple[float, float, float]] | None:
    label, *fields = line.split()
    symbol = _SYMBOLS.get(re.sub(r"(?<=[a-z])\d+$", "", label.lower()))
    plain = str.maketrans(",dD", ".ee")
    try:
        x, y, z = (float(field.translate(plain)) for field in fields[:3])
    except ValueError:
        return None
    return (symbol, (x, y, z)) if symbol and math.isfinite(x + y + z) else None


def _has_column_before_coordinates(line: str) -> bool:
    """Say whether a flag or a nuclear charge may stand there, as in Gaussian's or GAMESS's text."""
    return bool(re.match(r"\S+\s+(-?\d+|[1-9]\d*\.0)(\s+[-+.\d]\S*){3}", line))


def _stated(comment: str, key: str) -> int | None:
    """Find a whole number, written as -1, "-1", -1.0 or 1-."""
    number = r"([+-]?\d{1,3})(?:\.0*)?([+-]?)(?![\w.+-])"
    match = re.search(rf"""\b{key}\s*[=:]\s*["']?{number}""", comment, re.I)
    if not match:
        return None
    return -abs(int(match[1])) if match[2] == "-" else int(match[1])
