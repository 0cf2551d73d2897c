"""Tables of what has been measured of emitters."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from jobflow_chromo.chem.dyes import Floats
from jobflow_chromo.chem.organic import canonical
from jobflow_chromo.chem.solvents import solvent_smiles
from jobflow_chromo.learn.absorption.tables import (
    POSSIBLE_NM,
    read_dyes,
    usable_rows,
)
from jobflow_chromo.readers.molecules import read_molecules
from jobflow_chromo.readers.tables import Table
from jobflow_chromo.schemas.errors import InputError

GRADED = ("emission_nm", "quantum_yield", "log_epsilon", "bandwidth_nm")

_COLUMNS = {
    "emission_nm": ("emission max (nm)", POSSIBLE_NM),
    "quantum_yield": ("plqy", (0, 1)),
    "log_epsilon": ("log(e/mol-1 dm3 cm-1)", (0, 7)),
    "bandwidth_nm": ("emi FWHM (nm)", (1, 1000)),
    "absorption_nm": ("absorption max (nm)", POSSIBLE_NM),
    "bandwidth_cm-1": ("emi FWHM (cm-1)", (10, 20_000)),
}
"""Each has another name, Deep4Chem's where that differs, and the values that are possible."""


class Measurement(NamedTuple):
    """A dye in a solvent, as canonical SMILES; then `GRADED` and the absorption, NaN if unknown."""

    dye: str
    solvent: str
    values: Floats


def read_measurements(path: Path | str) -> list[Measurement]:
    """Read a table with gaps. Bad rows are logged, and those of neat films are skipped."""
    table = read_dyes(path)
    columns = [_column(table, name) for name in _COLUMNS]

    def measurement(place: int, smiles: str, solvent: str) -> Measurement | None:
        cells = [column[place] for column in columns]
        for (name, (_, (low, high))), cell in zip(_COLUMNS.items(), cells, strict=True):
            if isinstance(cell, str):
                raise InputError(cell)
            if cell is not None and not low <= cell <= high:
                raise InputError(f"{name} is {cell:g}, but must be between {low} and {high}")
        values = np.array(cells, np.float32)
        if np.isnan(values[3]):
            values[3] = values[0] ** 2 * values[5] / 1e7
        if solvent == smiles or np.isnan(values[:5]).all():
            return None
        return Measurement(canonical(smiles), solvent_smiles(solvent), values[:5])

    return usable_rows(table, measurement)


def read_smiles(path: Path | str) -> list[str]:
    """Read the molecules of a table of dyes, a ``.smi`` file or an SDF file."""
    is_table = Path(path).suffix.lower() not in {".smi", ".smiles", ".sdf", ".sd"}
    return (read_dyes(path, with_solvent=False) if is_table else read_molecules(path)).text(
        "smiles"
    )


def _column(table: Table, name: str) -> list[float | str | None]:
    headings = [heading for heading in (name, _COLUMNS[name][0]) if heading in table]
    table.text(*headings)  # It refuses a table with both.
    return table.numbers_or_reasons(headings[0]) if headings else [None] * len(table.rows)
