import numpy as np
import pytest

from jobflow_chromo.chem.sanity import check_structure
from jobflow_chromo.chem.structures import read_structure
from jobflow_chromo.schemas.errors import InputError

WATER = np.array([[0, 0, 0.1173], [0, 0.7572, -0.4692], [0, -0.7572, -0.4692]])


@pytest.mark.parametrize(
    ("symbols", "positions", "charge", "multiplicity"),
    [
        ("OHH", WATER, 0, 1),
        ("OHH", WATER, 1, 4),
        ("OHH", WATER * 1.3, 0, 1),
        ("HH", [[0, 0, 0], [0, 0, 2.5]], 0, 1),
        ("HH", [[0, 0, 0], [0, 0, 1.4]], 0, 3),
        ("HHHH", [[0, 0, 1.4 * i] for i in range(4)], 0, 1),
        (["Fe"], [[0, 0, 0]], 3, 6),
    ],
)
def test_sound_and_stretched_structures_pass(symbols, positions, charge, multiplicity):
    assert check_structure(list(symbols), positions, charge, multiplicity) is None


@pytest.mark.parametrize(
    ("symbols", "positions", "charge", "multiplicity", "message"),
    [
        ("OHH", WATER, 0, 2, "10 electrons need an odd multiplicity"),
        ("OHH", WATER, 1, 1, "9 electrons need an even multiplicity"),
        ("OHH", WATER, 0, 13, "impossible"),
        ("OHH", WATER, 0, -1, "impossible"),
        ("OHH", WATER, 10, 1, "no electrons"),
        ("OHH", WATER[[0, 1, 1]], 0, 1, r"atoms 2 \(H\) and 3 \(H\) overlap"),
        ("OHH", WATER / 10, 0, 1, "overlap"),
        ("OHH", WATER * np.nan, 0, 1, "finite"),
        ("OHX", WATER, 0, 1, "'X' is not an element"),
        ("H" * 1002, WATER, 0, 1, "1,002 atoms"),
    ],
)
def test_impossible_structures_are_refused(symbols, positions, charge, multiplicity, message):
    with pytest.raises(InputError, match=message):
        check_structure(list(symbols), positions, charge, multiplicity)


@pytest.mark.parametrize(
    "smiles", ["O", "O=C=O", "CC#N", "c1ccsc1", "[Co+3]123(<-NCCN->1)(<-NCCN->2)<-NCCN->3"]
)
def test_bohr_is_refused(smiles):
    molecule = read_structure(smiles)
    symbols = [site.species_string for site in molecule]
    with pytest.raises(InputError, match="in bohr"):
        check_structure(symbols, molecule.cart_coords / 0.529177, int(molecule.charge), 1)
