import pytest
from pymatgen.core import Molecule

from jobflow_chromo.chem.builder import build_complex
from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.descriptors import complex_eracs, structure_eracs
from jobflow_chromo.chem.eracs import ERAC_NAMES
from jobflow_chromo.chem.ligands import builtin_ligands
from jobflow_chromo.schemas.errors import InputError

NAMED = {ligand.name: ligand for ligand in builtin_ligands()}


def carbonyl(count, *others):
    """Iron with that many CO along the axes, and other atoms as given."""
    axes = [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)][:count]
    atoms = [(s, [r * x for x in axis]) for axis in axes for s, r in (("C", 1.9), ("O", 3.04))]
    return Molecule(*zip(("Fe", [0, 0, 0]), *atoms, *others, strict=True), charge=1)


def test_a_structure_gives_what_its_smiles_does():
    mixed = Complex("Co(III)", (NAMED["bpy"], NAMED["OAc"], NAMED["aep"]))
    assert structure_eracs(build_complex(mixed), "Co(III)") == pytest.approx(complex_eracs(mixed))


def test_monodentate_ligands_by_hand():
    found = structure_eracs(carbonyl(5, ("Cl", [0, 0, -2.3])), "Fe(II)")
    row = dict(zip(ERAC_NAMES, found, strict=True))
    assert [row[f"complex_product_identity_{d}"] for d in range(5)] == [12, 22, 40, 50, 20]
    assert [row[f"metal_product_z_{d}"] for d in range(4)] == [676, 26 * 47, 26 * 40, 0]
    assert row["donor_product_z_1"] == pytest.approx(5 * 48 / 6)
    assert (row["oxidation_state"], row["ligand_charge"]) == (2, -1)


@pytest.mark.parametrize(
    ("molecule", "metal", "message"),
    [
        (carbonyl(5), "Fe(II)", "5 donor atoms"),
        (carbonyl(6), "Co(III)", "one metal atom"),
        (carbonyl(6, ("Cl", [5, 5, 5])), "Fe(II)", "Cl14 is not part"),
    ],
)
def test_what_is_no_octahedral_complex_is_refused(molecule, metal, message):
    with pytest.raises(InputError, match=message):
        structure_eracs(molecule, metal)
