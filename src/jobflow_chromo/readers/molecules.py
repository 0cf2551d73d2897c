"""Lists of molecules: a table, a ``.smi`` file or an SDF file, each read as a table."""

from collections.abc import Sequence
from pathlib import Path

from rdkit import Chem, rdBase

from jobflow_chromo.readers.tables import MAX_COLUMNS, MAX_ROWS, Row, Table, column_key, read_table
from jobflow_chromo.readers.text import read_text
from jobflow_chromo.schemas.errors import InputError

_UNREADABLE = "the record is not a valid structure"


def read_molecules(path: str | Path) -> Table:
    """Read a file into a table with a ``smiles`` column.

    A ``.smi`` file has a SMILES and an optional ``name`` on each line. In an SDF file a row is a
    record: its title is its ``name``, and its data items are further columns.
    """
    path = Path(path)
    if path.suffix.lower() in {".smi", ".smiles"}:
        return _table(path, ("smiles", "name"), _smi_rows(path))
    if path.suffix.lower() in {".sdf", ".sd"}:
        return _sdf(path)
    return read_table(path)


def _table(path: Path, headings: Sequence[str], rows: Sequence[Row]) -> Table:
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path}: more than the limit of {MAX_ROWS:,} rows")
    return Table(path, tuple(headings), tuple(rows), None)


def _smi_rows(path: Path) -> list[Row]:
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        smiles, *name = line.split() or ["#"]
        if not smiles.startswith("#") and smiles.lower() != "smiles":
            rows.append(Row(number, (smiles, " ".join(name))))
    return rows


def _sdf(path: Path) -> Table:
    supplier, records = Chem.SDMolSupplier(), []
    supplier.SetData("\n".join([*read_text(path).rstrip().splitlines(), "\n"]))
    headings = {"smiles": "smiles", "name": "name"}
    with rdBase.BlockLogs():
        for mol in supplier:
            cells = {}
            if mol is not None:
                items = {column_key(name): name for name in mol.GetPropNames()}
                headings |= {key: name for key, name in items.items() if key not in headings}
                cells = {"name": mol.GetProp("_Name").strip()}
                cells |= {key: mol.GetProp(name).strip() for key, name in items.items()}
                cells["smiles"] = Chem.MolToSmiles(mol)
            if len(headings) > MAX_COLUMNS:
                raise InputError(f"{path}: more than the limit of {MAX_COLUMNS:,} data items")
            records.append(cells)
    rows = [
        Row(number, tuple(cells.get(key, "") for key in headings), "" if cells else _UNREADABLE)
        for number, cells in enumerate(records, 1)
    ]
    return _table(path, list(headings.values()), rows)
