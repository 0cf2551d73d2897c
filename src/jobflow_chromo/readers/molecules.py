"""Lists of molecules: a table, a ``.smi`` file or an SDF file, each read as a table."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from rdkit import Chem, rdBase

from jobflow_chromo.readers.tables import MAX_ROWS, Row, Table, check_shape, column_key, read_table
from jobflow_chromo.readers.text import read_text
from jobflow_chromo.schemas.errors import InputError

_UNREADABLE = "the record is not a valid structure"
# A record's title may be empty, so only the line of counts, its fourth, shows where it starts.
_GAP = re.compile(r"(\A|\n\${4}\n)\n+(?=(?:.*\n){3}.*V[23]000)")


def read_molecules(path: str | Path, max_rows: int = MAX_ROWS) -> Table:
    """Read a file of at most `max_rows` molecules into a table with a ``smiles`` column.

    A ``.smi`` file has a SMILES and an optional ``name`` on each line. In an SDF file a row is a
    record: its title is its ``name``, and its data items are further columns.
    """
    path = Path(path)
    if path.suffix.lower() in {".smi", ".smiles"}:
        rows = tuple(islice(_smi_rows(path), max_rows + 1))
        check_shape(path, len(rows), 2, max_rows)
        return Table(path, ("smiles", "name"), rows, None)
    return _sdf(path, max_rows) if is_sdf(path) else read_table(path, max_rows=max_rows)


def is_sdf(path: Path) -> bool:
    """Say whether a file is read as SDF, and so gets its SMILES from its structures."""
    return path.suffix.lower() in {".sdf", ".sd", ".mol"}


def _lines(path: Path) -> list[str]:
    if not (lines := read_text(path).rstrip().splitlines()):
        raise InputError(f"{path}: the file is empty")
    return lines


def _smi_rows(path: Path) -> Iterator[Row]:
    for number, line in enumerate(_lines(path), 1):
        smiles, *name = line.split() or ["#"]
        if not smiles.startswith("#") and smiles.lower() != "smiles":
            yield Row(number, (smiles, " ".join(name)))


def _sdf(path: Path, max_rows: int) -> Table:
    text = _GAP.sub(r"\1", "\n".join([*_lines(path), "\n"]))
    supplier, records = Chem.SDMolSupplier(), []
    headings = {"smiles": "smiles", "name": "name"}
    check_shape(path, count := text.count("\n$$$$"), 2, max_rows)
    supplier.SetData(text)
    with rdBase.BlockLogs():
        for mol in supplier:
            cells = {}
            if mol is not None:
                items: dict[str, str] = {}
                for name in mol.GetPropNames():
                    # Two of one meaning stay two columns, which the table refuses to choose from.
                    items[f"_{name}" if column_key(name) in items else column_key(name)] = name
                headings |= {key: name for key, name in items.items() if key not in headings}
                cells = {"name": mol.GetProp("_Name").strip()}
                cells |= {key: mol.GetProp(name).strip() for key, name in items.items()}
                cells["smiles"] = Chem.MolToSmiles(mol)
            check_shape(path, count, len(headings))
            records.append(cells)
    rows = tuple(
        Row(number, tuple(cells.get(key, "") for key in headings), "" if cells else _UNREADABLE)
        for number, cells in enumerate(records, 1)
    )
    return Table(path, tuple(headings.values()), rows, None)
