"""Tables of measured and of computed absorption maxima."""

import logging
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from jobflow_chromo.chem.organic import canonical
from jobflow_chromo.chem.solvents import solvent_smiles
from jobflow_chromo.readers.tables import Table, column_key, read_table
from jobflow_chromo.schemas.errors import InputError

EV_NM = 1239.841984
POSSIBLE_NM = (150, 2500)
"""Below this no solvent transmits, and above it a band is no dye's."""
MAX_ROWS = 200_000

_ALIASES = {"smi": "smiles", "chromophore": "smiles", "dye": "smiles"}
_MEASURED = {
    "nm": ("absorption_nm", "peakwavs_max", "absorption max (nm)", "lambda_max", "wavelength_nm"),
    "eV": ("absorption_ev", "energy_ev"),
}
_COMPUTED = {
    "nm": ("computed_nm", "lambda1 (sTDA, nm)"),
    "eV": ("computed_ev", "energy_max_osc", "brightest_ev", "follow_up_brightest_ev"),
}
_MOST_SHOWN = 10

_canonical = lru_cache(maxsize=MAX_ROWS)(canonical)


class Peak(NamedTuple):
    """An absorption maximum, with canonical SMILES. A computed one has no solvent."""

    dye: str
    solvent: str
    energy_ev: float


def read_dyes(path: Path | str, with_solvent: bool = True, max_rows: int = MAX_ROWS) -> Table:
    """Read a table with a ``smiles`` column, and by default a ``solvent`` one."""
    return read_table(path, ("smiles", "solvent")[: 1 + with_solvent], _ALIASES, max_rows)


def read_measured(path: Path | str) -> list[Peak]:
    """Read measured maxima. Rows that can't be learnt from are logged, and empty ones skipped."""
    return _peaks(read_dyes(path), _MEASURED, with_solvent=True)


def read_computed(path: Path | str) -> list[Peak]:
    """Read computed maxima likewise. Columns of measured ones are never read."""
    return _peaks(read_dyes(path, with_solvent=False), _COMPUTED, with_solvent=False)


def _peaks(table: Table, names: dict[str, tuple[str, ...]], with_solvent: bool) -> list[Peak]:
    energies = list(_energies(table, names))

    def peak(place: int, smiles: str, solvent: str) -> Peak | None:
        if isinstance(value := energies[place], str):
            raise InputError(value)
        if value is None:
            return None
        solvent = solvent_smiles(solvent) if with_solvent else ""
        return Peak(_canonical(smiles), solvent, value)

    return usable_rows(table, peak)


def usable_rows[Found](table: Table, read: Callable[[int, str, str], Found | None]) -> list[Found]:
    """Gather what a function makes of each row's place, SMILES and solvent; log what it refuses."""
    found, left_out = [], []
    cells = zip(table.rows, table.text("smiles"), table.text("solvent"), strict=True)
    for place, (row, smiles, solvent) in enumerate(cells):
        try:
            if (one := read(place, smiles, solvent)) is not None:
                found.append(one)
        except InputError as error:
            left_out.append(f"row {row.number}: {error}")
    more = "; …" * (len(left_out) > _MOST_SHOWN)
    reasons = f"{len(left_out)} left out ({'; '.join(left_out[:_MOST_SHOWN])}{more})"
    if not found:
        raise InputError(f"{table.path}: no usable row{f'; {reasons}' if left_out else ''}")
    if left_out:
        logging.getLogger(__name__).warning("%s: %s", table.path, reasons)
    return found


def _energies(table: Table, names: dict[str, tuple[str, ...]]) -> Iterator[float | str | None]:
    """Yield each row's energy in eV, or why it has none, or None for an empty cell."""
    units = {column_key(name): unit for unit, some in names.items() for name in some}
    columns = [heading for heading in table.headings if column_key(heading) in units]
    columns = [heading for heading in columns if units[column_key(heading)] == "nm"] or columns
    if len(columns) != 1:
        raise InputError(
            f"{table.path}: it needs one column named {names['nm'][0]} or {names['eV'][0]}, "
            f"and has {' and '.join(columns) or 'none'}"
        )
    unit, (low, high) = units[column_key(columns[0])], POSSIBLE_NM
    for value in table.numbers_or_reasons(columns[0]):
        if value is None or isinstance(value, str):
            yield value
        elif not (value > 0 and low <= (value if unit == "nm" else EV_NM / value) <= high):
            yield f"{value:g} {unit} is impossible"
        else:
            yield EV_NM / value if unit == "nm" else value
