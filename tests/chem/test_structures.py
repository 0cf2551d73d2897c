from pathlib import Path

import numpy as np
import pytest

from jobflow_chromo.chem.elements import metal_atoms
from jobflow_chromo.chem.structures import read_structure
from jobflow_chromo.schemas.errors import InputError

COBALT = "[Co+3]123(<-NCCN->1)(<-NCCN->2)<-NCCN->3"


@pytest.mark.parametrize(
    ("smiles", "atoms", "charge", "multiplicity"),
    [
        ("O", 3, 0, 1),
        ("[H][H]", 2, 0, 1),
        ("[OH]", 2, 0, 2),
        ("[O][O]", 2, 0, 3),
        ("[C]", 1, 0, 3),
        ("[N]", 1, 0, 4),
        ("[CH]", 2, 0, 2),
        ("C[Sn](C)(C)C", 17, 0, 1),
        ("[NH4+]", 5, 1, 1),
        ("[Fe+3]", 1, 3, 2),
        ("Cn1ccn(C)[c]1", 15, 0, 1),
        ("c1cc[se]c1", 9, 0, 1),
        ("c1ccc2c(c1)ccc1ccc3ccc4ccc5ccccc5c4c3c12", 42, 0, 1),
        (COBALT, 37, 3, 1),
    ],
)
def test_smiles_give_their_charge_and_spin(smiles, atoms, charge, multiplicity):
    molecule = read_structure(smiles)
    assert (len(molecule), molecule.charge) == (atoms, charge)
    assert molecule.spin_multiplicity == multiplicity


@pytest.mark.parametrize(
    "spellings",
    [
        ("OCCc1ccccc1", "C1=CC=CC=C1CC[OH:3]", "[H]OCCc1ccccc1"),
        ("C[C@H](N)C=O", "O=C[C@@H](N)C"),
        (COBALT, "C1CN->[Co+3]23(<-N1)(<-NCCN->2)<-NCCN->3"),
    ],
)
def test_spelling_does_not_matter(spellings):
    first, *others = map(read_structure, spellings)
    for other in others:
        assert first.species == other.species
        assert np.array_equal(first.cart_coords, other.cart_coords)


def test_conformer_search_finds_anti_butane():
    assert abs(read_structure("CCCC").get_dihedral(0, 1, 2, 3)) == pytest.approx(180, abs=2)


def test_arguments_override_the_input():
    def state(*arguments):
        molecule = read_structure(*arguments)
        return molecule.charge, molecule.spin_multiplicity

    Path("oh.xyz").write_text("2\n\nO 0 0 0\nH 0 0 0.97\n")
    Path("stated").write_text("2\ncharge=1 multiplicity=3\nO 0 0 0\nH 0 0 0.97\n")
    assert state("O", 1) == (1, 2)
    assert state(COBALT, None, 5) == (3, 5)
    assert state("oh.xyz") == (0, 2)
    assert state(Path("oh.xyz"), -1) == (-1, 1)
    assert state("stated") == (1, 3)
    assert state("stated", 0) == (0, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["water.xyz"], "water.xyz: no such file"),
        (["C1CC"], "not a valid SMILES"),
        (["water"], "not a valid SMILES, and no file"),
        (["[Na+].[Cl-]"], "several fragments"),
        (["C" * 400], "1,202 atoms"),
        (["C" * 3000], "longer than the limit"),
        (["*C"], "not an element"),
        (["O", 0, 2], "impossible"),
        (["[Fe+2](<-O)(<-O)(<-O)(<-O)(<-O)<-O"], "give an xyz file"),
    ],
)
def test_bad_input_names_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        read_structure(*arguments)


def test_metal_atoms():
    assert metal_atoms(["C", "Fe", "Si", "Se", "Ir", "I"]) == [1, 4]
