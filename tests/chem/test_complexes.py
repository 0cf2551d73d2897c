import pytest
from hypothesis import given
from hypothesis import strategies as st
from monty.json import MontyDecoder
from rdkit import Chem

from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.ligands import Ligand, builtin_ligands
from jobflow_chromo.schemas.errors import InputError

BUILTIN = builtin_ligands()
NAMED = {ligand.name: ligand for ligand in BUILTIN}
STEREO = [
    Ligand.from_smiles(smiles)
    for smiles in (
        "CC[P@:1](C)CC[NH2:1]",
        "CC[P@@:1](C)CC[NH2:1]",
        "C/C=C/C([NH2:1])C[NH2:1]",
        "C/C=[N:1]/CC[NH2:1]",
        "C/C=[N:1]\\CC[NH2:1]",
    )
]


def test_every_ligand_survives_a_complex_s_smiles():
    for ligand in [*BUILTIN, *STEREO]:
        complex_ = Complex("Co(III)", (ligand, ligand, NAMED["acac"]))
        assert Complex.from_smiles(complex_.smiles) == complex_


@given(st.lists(st.sampled_from([*BUILTIN, *STEREO]), min_size=3, max_size=3), st.integers(1, 999))
def test_order_and_spelling_do_not_matter(ligands, seed):
    complex_ = Complex("Ru(II)", tuple(ligands))
    assert Complex("ru(ii)", tuple(ligands[::-1])).smiles == complex_.smiles
    [spelling] = Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(complex_.smiles), 1, seed)
    assert Complex.from_smiles(spelling).smiles == complex_.smiles
    assert Chem.GetFormalCharge(Chem.MolFromSmiles(spelling)) == complex_.charge


def test_covalent_bonds_raise_the_oxidation_state():
    complex_ = Complex.from_smiles("[Co]123(OC(=O)CN->1)(OC(=O)CN->2)OC(=O)CN->3")
    assert complex_ == Complex("Co(III)", (NAMED["gly"],) * 3)
    assert complex_.charge == 0


def test_serialisation():
    complex_ = Complex("Fe(II)", (NAMED["ppy"], NAMED["bpy"], NAMED["bpy"]))
    assert MontyDecoder().decode(complex_.to_json()) == complex_
    assert [ligand.name for ligand in complex_.ligands] == ["bpy", "bpy", "ppy"]


@pytest.mark.parametrize(
    ("smiles", "message"),
    [
        ("NCCN", "0 metal atoms"),
        ("O->[Fe+2](<-O)(<-O)(<-O)(<-O)<-O", "give an xyz file"),
        ("[Cl-].[Co+3]123(<-NCCN->1)(<-NCCN->2)<-NCCN->3", "no counter-ion"),
    ],
)
def test_other_structures_are_refused(smiles, message):
    with pytest.raises(InputError, match=message):
        Complex.from_smiles(smiles)


@pytest.mark.parametrize("metal", ["Fe", "Fe(2)", "C(IV)", "Xx(II)"])
def test_bad_metals_are_refused(metal):
    with pytest.raises(InputError, match="such as 'Fe"):
        Complex(metal, (NAMED["en"],) * 3)
