import zipfile
from pathlib import Path

import pytest
from openpyxl import Workbook

from jobflow_chromo.readers import tables
from jobflow_chromo.readers.tables import read_table
from jobflow_chromo.readers.text import read_text
from jobflow_chromo.schemas.errors import InputError

CLEAN = 'smiles,name,gap_ev\nCCO,"1,2-é",1.5\nC#N,=1+1,-2.25\n'


def table(text, name="t.csv", encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return read_table(name)


def workbook(**sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return read_table("t.xlsx")


@pytest.mark.parametrize(
    ("text", "encoding", "numbers"),
    [
        (CLEAN, "utf-8", [2, 3]),
        (CLEAN, "utf-8-sig", [2, 3]),
        (CLEAN, "utf-16", [2, 3]),
        (CLEAN, "cp1252", [2, 3]),
        (CLEAN.replace("\n", "\r\n"), "utf-8", [2, 3]),
        (CLEAN.replace("\n", "\r").rstrip(), "utf-8", [2, 3]),
        ("Dyes; mine, 2024\n\n" + CLEAN, "utf-8", [4, 5]),
        ('"Best" dyes, as SMILES\n' + CLEAN, "utf-8", [3, 4]),
        ("SMILES,,\n\n" + CLEAN, "utf-8", [4, 5]),
        (CLEAN.replace("1.5\n", "1.5\nsmiles,name,gap_ev\n"), "utf-8", [2, 4]),
        ('smiles;name;gap_ev;note\nCCO;1,2-é;1,5;"a,"\nC#N;=1+1;-2,25\n', "utf-8", [2, 3]),
        ("sep=;\nSMILES;Name;Gap eV\nCCO;1,2-é;1,5\n;;\nC#N;=1+1;−2,25\n", "utf-8", [3, 5]),
        (
            "x\t Smiles \tname\tgap-ev\t\n1\tCCO\t1,2-é\t1.5\n\n2\tC#N \t=1+1\t-2.25",
            "utf-8",
            [2, 4],
        ),
    ],
)
def test_saved_forms_give_the_same_table(text, encoding, numbers):
    read = table(text, encoding=encoding)
    assert read.text("smiles") == ["CCO", "C#N"]
    assert read.text("name") == ["1,2-é", "=1+1"]
    assert read.numbers("gap_ev") == [1.5, -2.25]
    assert [row.number for row in read.rows] == numbers


def test_workbook_with_notes_and_a_title():
    read = workbook(
        notes=[["Read me"]], data=[["Title"], [], [None, "SMILES", "x"], [1, "CCO", 0.5]]
    )
    assert (read.text("smiles"), read.numbers("x"), read.rows[0].number) == (["CCO"], [0.5], 4)


def test_cells_with_only_a_format_are_no_columns():
    book = Workbook()
    book.active.append(["smiles"])
    book.active.append(["CCO"])
    book.active.cell(1, 2000).number_format = "0.0"
    book.save("t.xlsx")
    assert read_table("t.xlsx").headings == ("smiles",)


def test_a_damaged_sheet_is_bad_input():
    workbook(data=[["smiles"], ["CCO"]])
    part = zipfile.ZipFile("t.xlsx").getinfo("xl/worksheets/sheet2.xml")
    with Path("t.xlsx").open("r+b") as file:
        file.seek(part.header_offset + len(part.FileHeader()))
        file.write(b"\xff")
    with pytest.raises(InputError, match="not a readable xlsx"):
        read_table("t.xlsx")


def test_cells_that_equal_headings_are_data():
    assert table("smiles,0,1\nC,1,0\n").numbers("0") == [1]


def test_two_sheets_with_tables_are_ambiguous():
    with pytest.raises(InputError, match="'a', 'b' each hold"):
        workbook(a=[["smiles"], ["C"]], b=[["smiles"], ["N"]])


@pytest.mark.parametrize("cell", ["1,250.5", "1.250,5", "1\xa0250,5", "1'250.5"])
def test_unambiguous_thousands_separators(cell):
    assert table(f"smiles;x\nC;{cell}\n").numbers("x") == [1250.5]


def test_missing_values_and_columns():
    read = table("smiles,x\nC,\nN,NA\nO\nS,1e-3\n")
    assert read.numbers("x") == [None, None, None, 0.001]
    assert read.text("name") == [""] * 4
    with pytest.raises(InputError, match="no header with a y column"):
        read.numbers("y")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('smiles,x\nC,"1,234"\n', "row 2: x is '1,234', which is ambiguous"),
        ("smiles;x\nC;1,5\nN;1.234\n", "row 3: x is '1.234', which is ambiguous"),
        ("smiles;x;y\nC;1.234;0,5\n", "row 2: x is '1.234', which is ambiguous"),
        ("smiles,x\nC,high\n", "row 2: x is 'high', which is not"),
        ("smiles,x\nC,inf\n", "not a plain number"),
        ("smiles,x\nC,4_1\n", "not a plain number"),
        ("smiles,x,y\nC,1,2\n\nsmiles,y,x\nN,2,1\n", "row 4: a second table"),
        ("smiles,x\nC,1,5\n", "row 2: more cells than the header"),
        ("smiles,x,X\nC,1,2\n", "'x' and 'X' mean the same"),
        ('smiles,x\nC,1\nN,"2\nO,3\n', "row 3: a quotation mark is never closed"),
        ("structure,x\nC,1\n", "no header with a smiles column .found 'structure', 'x'"),
        ("\n", "empty"),
        ("", "empty"),
        ("smiles\0\0", "not a text file"),
    ],
)
def test_bad_tables_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        table(text).numbers("x")


def test_unreadable_files():
    with pytest.raises(InputError, match="no such file"):
        read_table("absent.csv")
    with pytest.raises(InputError, match="save it as xlsx or CSV"):
        table(CLEAN, "old.xls")
    with pytest.raises(InputError, match="not a readable xlsx"):
        table(CLEAN, "renamed.xlsx")


def test_limits(monkeypatch):
    with pytest.raises(InputError, match="1,000 columns"):
        table("smiles" + ",x" * 1000)
    Path("t.csv").write_text("smiles\nC\n\nN\nO\n" + "C" * 200_000)
    with pytest.raises(InputError, match="row 6: field larger"):
        read_table("t.csv", max_rows=3)
    with pytest.raises(InputError, match="limit of 2 rows"):  # Before it reaches that row.
        read_table("t.csv", max_rows=2)
    monkeypatch.setattr(tables, "MAX_CELLS", 6)
    assert len(table(CLEAN).rows) == 2
    with pytest.raises(InputError, match="6 cells"):
        table(CLEAN + "N\n")
    Path("big.csv").write_text("C" * (2**20 + 1))
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_text(Path("big.csv"), max_mb=1)
    monkeypatch.setattr(tables, "MAX_UNPACKED_MB", 1)
    with zipfile.ZipFile("big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("big.csv")
    with pytest.raises(InputError, match="unpacks to more"):
        read_table("big.xlsx")
