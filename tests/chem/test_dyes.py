import numpy as np
import pytest
from pyscf.solvent.smd import solvent_db

from jobflow_chromo.chem.dyes import DESCRIPTOR_NAMES, describe_dyes
from jobflow_chromo.chem.jung_features import smiles_matrix
from jobflow_chromo.chem.solvents import listed, plain


def first_band_ev(*smiles):
    column = DESCRIPTOR_NAMES.index("PPP: energy of S1")
    return np.exp(describe_dyes(smiles).descriptors[:, column])


def test_the_pi_model_is_near_measured_bands():
    found = first_band_ev("c1ccccc1", "c1ccc2cc3ccccc3cc2c1", "CN(C)C=CC=CC=[N+](C)C")
    assert found == pytest.approx([4.9, 3.3, 3.0], abs=0.3)


def test_a_cyanine_is_the_same_wherever_its_charge_is_written():
    one, other = first_band_ev("CN(C)C=CC=CC=[NH2+]", "C[N+](C)=CC=CC=CN")
    assert one == pytest.approx(other, abs=0.05)


def test_long_chains_are_cut_and_odd_molecules_get_numbers():
    dyes = describe_dyes(["CCCCCCc1ccccc1", "CCCCCCCCCCCCc1ccccc1", "C", "[Na+].[Cl-]", "CCCCCCC"])
    assert dyes.sizes[0] == dyes.sizes[1] < 12
    assert dyes.descriptors[0] == pytest.approx(dyes.descriptors[1], abs=1e-5)
    assert np.isfinite(dyes.descriptors).all()
    assert len(dyes.neighbours) == len(dyes.orders) == dyes.degrees.sum()


def test_the_solvents_agree_with_the_minnesota_database():
    pairs = [(listed().get(plain(name)), values) for name, values in solvent_db.items()]
    pairs = [(row, values) for row, values in pairs if row]
    assert len(pairs) > 40
    for row, values in pairs:
        ours = float(row["refractive_index"]), float(row["dielectric"])
        assert ours == pytest.approx((values[0], values[5]), rel=0.03), row["name"]


def test_the_papers_matrix_has_a_column_for_each_symbol():
    matrix = smiles_matrix("C1CC1[O-]", 12)
    assert matrix.shape == (44, 12)
    assert matrix.any(axis=0).tolist() == [True] * 9 + [False] * 3
    assert matrix[19:21].argmax(axis=1).tolist() == [1, 4]  # The ring opens, and closes.
