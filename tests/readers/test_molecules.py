from pathlib import Path

import pytest
from rdkit import Chem

from jobflow_chromo.chem.ligands import read_ligands
from jobflow_chromo.readers.molecules import read_molecules
from jobflow_chromo.schemas.errors import InputError


def record(smiles, title="", **items):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles(smiles))
    data = "".join(f">  <{name}>\n{value}\n\n" for name, value in items.items())
    return f"{title}{block}{data}$$$$\n"


SDF = record("OCC", "éthanol", homo="-5.25") + record("N#C", HOMO="-6.5")


def molecules(text, name="m.sdf", encoding="utf-8", **limits):
    Path(name).write_bytes(text.encode(encoding))
    return read_molecules(name, **limits)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SDF.replace("\n", "\r\n"), "utf-8-sig"),
        (SDF.removesuffix("$$$$\n"), "cp1252"),
        ("\n" + SDF.replace("$$$$\n", "$$$$\n\n\n"), "utf-8"),
        (SDF.replace("-5.25", "-5,25").replace("-6.5", "-6,5"), "utf-16"),
    ],
    ids=["windows", "unended", "empty lines", "decimal commas"],
)
def test_saved_forms_give_the_same_table(text, encoding):
    table = molecules(text, encoding=encoding)
    assert (table.text("smiles"), table.text("name")) == (["CCO", "C#N"], ["éthanol", ""])
    assert table.numbers("homo") == [-5.25, -6.5]


def test_two_data_items_of_one_meaning_are_ambiguous():
    with pytest.raises(InputError, match="'homo' and 'HOMO' mean the same"):
        molecules(record("C", homo=1, HOMO=2)).numbers("homo")


@pytest.mark.parametrize(
    ("name", "text"), [("m.sdf", SDF), ("m.smi", "CCO\n\nC#N\n")], ids=["sdf", "smi"]
)
def test_empty_and_long_files_are_refused(name, text):
    assert len(molecules(text, name, max_rows=2).rows) == 2
    with pytest.raises(InputError, match="limit of 1 rows"):
        molecules(text, name, max_rows=1)
    with pytest.raises(InputError, match="the file is empty"):
        molecules("\n", name)


def test_a_structure_has_no_smiles_for_donor_indices_to_count():
    Path("l.sdf").write_text(record("C(N)CN", donors="1 3") + record("C([NH2:1])C[NH2:2]"))
    ligands = read_ligands("l.sdf")
    assert [ligand.family for ligand in ligands] == ["N,N"]
    assert [(one.row, "atom maps" in one.reason) for one in ligands.rejected] == [(1, True)]
