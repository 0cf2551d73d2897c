"""Tables of measured and of computed absorption maxima."""

import logging
from collections.abc import Iterator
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


def read_dyes(path: Path | str, with_solvent: bool = True) -> Table:
    """Read a table with a ``smiles`` column, and by default a ``solvent`` one."""
    return read_table(path, ("smiles", "solvent")[: 1 + with_solvent], _ALIASES)


def read_measured(path: Path | str) -> list[Peak]:
    """Read measured maxima. Rows that can't be learnt from are logged, and empty ones skipped."""
    return _peaks(read_dyes(path), _MEASURED, with_solvent=True)


def read_computed(path: Path | str) -> list[Peak]:
    """Read computed maxima likewise. Columns of measured ones are never read."""
    return _peaks(read_dyes(path, with_solvent=False), _COMPUTED, with_solvent=False)


def _peaks(table: Table, names: dict[str, tuple[str, ...]], with_solvent: bool) -> list[Peak]:
    if len(table.rows) > MAX_ROWS:
        raise InputError(f"{table.path}: more than the limit of {MAX_ROWS:,} rows")
    peaks, left_out = [], []
    solvents = table.text("solvent")
    for row, smiles, solvent, value in zip(
        table.rows, table.text("smiles"), solvents, _energies(table, names), strict=True
    ):
        try:
            if isinstance(value, str):
                raise InputError(value)
            if value is not None:
                solvent = solvent_smiles(solvent) if with_solvent else ""
                peaks.append(Peak(_canonical(smiles), solvent, value))
        except InputError as error:
            left_out.append(f"row {row.number}: {error}")
    more = "; …" * (len(left_out) > _MOST_SHOWN)
    reasons = f"{len(left_out)} left out ({'; '.join(left_out[:_MOST_SHOWN])}{more})"
    if not peaks:
        raise InputError(f"{table.path}: no usable row{f'; {reasons}' if left_out else ''}")
    if left_out:
        logging.getLogger(__name__).warning("%s: %s", table.path, reasons)
    return peaks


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
