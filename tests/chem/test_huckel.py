import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from jobflow_chromo.chem.huckel import SIZE, huckel_descriptors

HOMO, HOLE_STRAIN, GAP = 0, 9, SIZE - 10
ACENES = ["c1ccccc1", "c1ccc2ccccc2c1", "c1ccc2cc3ccccc3cc2c1", "c1ccc2cc3cc4ccccc4cc3cc2c1"]
VARIED = [
    "c1ccccc1",
    "c1ccc(N(c2ccccc2)c2ccccc2)cc1",
    "O=[N+]([O-])c1ccc(S(=O)(=O)C)[se]1",
    "C[n+]1ccccc1.[I-]",
    "C1=CC=C1",
    "[CH2]c1ccccc1C#N",
    "Cc1cc(C)n2c1C=C1C=CC=[N+]1[B-]2(F)F",
]


def describe(*smiles):
    return huckel_descriptors([Chem.MolFromSmiles(one) for one in smiles])


def test_benzene_and_naphthalene_have_their_textbook_levels():
    benzene, naphthalene = describe(*ACENES[:2])
    assert (benzene[HOMO], benzene[GAP]) == pytest.approx((-1, 2), abs=1e-4)
    assert naphthalene[HOMO] == pytest.approx(-0.618, abs=0.03)


def test_longer_acenes_have_smaller_gaps_and_reorganize_less():
    rows = describe(*ACENES[1:])
    assert (np.diff(rows[:, [GAP, HOLE_STRAIN]], axis=0) < 0).all()


def test_a_crowded_bond_conjugates_less():
    flat, crowded = describe("c1ccccc1-c1ccccc1", "Cc1cccc(C)c1-c1c(C)cccc1C")[:, GAP]
    assert crowded > flat + 0.2


@given(st.sampled_from(VARIED), st.randoms(use_true_random=False))
def test_neither_atom_order_nor_company_matters(smiles, random):
    mol = Chem.MolFromSmiles(smiles)
    order = random.sample(range(mol.GetNumAtoms()), mol.GetNumAtoms())
    [alone] = huckel_descriptors([Chem.RenumberAtoms(mol, order)])
    assert alone.any()
    assert alone == pytest.approx(describe(*VARIED)[VARIED.index(smiles)], abs=1e-4)


def test_a_molecule_without_a_pi_bond_gets_zeros():
    assert not describe("C", "CCO", "[Na+].[Cl-]", "OO", "[H][H]").any()
