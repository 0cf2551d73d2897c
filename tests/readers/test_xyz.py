from pathlib import Path

import pytest

from jobflow_chromo.readers.xyz import read_xyz
from jobflow_chromo.schemas.errors import InputError

ATOMS = "Cl 0 0 0\nH 0 0 -1.27\n"


def xyz(text):
    Path("m.xyz").write_bytes(text.encode())
    return read_xyz("m.xyz")


@pytest.mark.parametrize(
    "text",
    [
        "2\nhydrogen chloride\n" + ATOMS,
        "2\n\n" + ATOMS + "\n\n",
        "2\n0 1\n" + ATOMS,
        "2\n-460.1\n" + ATOMS,
        "2\n" + ATOMS,
        ATOMS,
        "\ufeff 2 \r\n\r\nCL\t0\t0\t0\t0.3\r\nh 0 0 −1,27",
        "2\n\n17 0 0 0\n1 0 0 -0.127D1\n",
        "2;;;\n;;;\nCl;0;0;0\nH;0;0;-1,27\n",
        "2\n\nCl 0.0 0.0 0.0 -0.2\nH 0.0 0.0 -1.27 0.2\n",
        "2\n\nCl1 0 0 0\nH2 0 0 -1.27\n",
    ],
)
def test_saved_forms_give_the_same_structure(text):
    file = xyz(text)
    assert file.symbols == ["Cl", "H"]
    assert file.coordinates_angstrom == [(0, 0, 0), (0, 0, -1.27)]
    assert (file.charge, file.multiplicity) == (None, None)


@pytest.mark.parametrize("charge", ["-1", "−1", "1-", '"-1.0"'])
def test_comment_line_can_state_the_charge_and_multiplicity(charge):
    file = xyz(f"2\nCharge = {charge}, multiplicity=2.\n" + ATOMS)
    assert (file.charge, file.multiplicity) == (-1, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("2\ncomment\n", "no atoms"),
        ("3\n\n" + ATOMS, "says 3 atoms, but there are 2"),
        ("1\n\n" + ATOMS, "says 1 atoms, but there are 2"),
        ("1\n" + ATOMS, "line 2: the comment line holds an atom"),
        ("2\n\nCl 0 0 0\nXx 0 0 1\n", "line 4: expected an element"),
        ("2\n\nCl 0 0 0\nH 0 1\n", "line 4: expected an element"),
        ("2\n\nCl 0 0 0\nH 0 0 nan\n", "line 4: expected an element"),
        ("Cl 17.0 0 0 0\nH 1.0 0 0 1.27\n", "line 1: it is ambiguous"),
        ("1 17 0 0.0 0.0 0.0\n2 1 0 0.0 0.0 1.27\n", "line 1: it is ambiguous"),
        (("2\n\n" + ATOMS) * 2, "line 5: a second structure"),
    ],
)
def test_bad_files_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        xyz(text)
