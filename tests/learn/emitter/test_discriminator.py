from itertools import product
from pathlib import Path

import numpy as np
import pytest
from dyes import ENDS, TAILS, maximum_nm

from jobflow_chromo import Discriminator, InputError, load_model
from jobflow_chromo.learn.emitter.measurements import read_measurements

BODIPY = "CC1=CC(C)=[N+]2C1=C(C)c1c(C)cc(C)n1[B-]2(F)F"
COUMARIN_153 = "O=c1cc(C(F)(F)F)c2cc3c4c(c2o1)CCCN4CCC3"


def test_the_packaged_discriminator_knows_the_textbook_dyes():
    bodipy, apolar, polar = Discriminator.load().predict(
        [BODIPY, COUMARIN_153, COUMARIN_153], ["CO", "C1CCCCC1", "CO"]
    )
    assert bodipy["emission_nm"] == pytest.approx(505, abs=20)
    assert bodipy["quantum_yield"] > 0.7
    assert bodipy["bandwidth_nm"] < 40 < polar["bandwidth_nm"]
    assert polar["emission_nm"] > apolar["emission_nm"] + 40
    assert polar["emission_nm_least"] < polar["emission_nm"] < polar["emission_nm_most"]


def test_a_table_has_gaps_wavenumbers_films_and_mistakes(caplog):
    Path("t.csv").write_text(
        "Chromophore;Solvent;Emission max (nm);Quantum yield;emi FWHM (cm-1)\n"
        "OCC;water;500;0,5;2000\nCCN;hexane;;45;\nCCS;CCS;400;;\nCCF;water;NaN;;\n"
    )
    (row,) = read_measurements("t.csv")
    assert row[:2] == ("CCO", "O")
    np.testing.assert_allclose(row.values, [500, 0.5, np.nan, 50, np.nan])
    assert "row 3: quantum_yield is 45, but must be between 0 and 1" in caplog.text


def test_training_learns_through_gaps(chromo):
    lines = ["smiles,solvent,emission_nm,quantum_yield,log_epsilon,bandwidth_nm"]
    for place, (end, length, tail) in enumerate(product(ENDS, range(1, 5), TAILS)):
        cells = [maximum_nm(end, length, tail), length / 5, 3 + length / 4, 80 - 10 * length]
        cells[place % 4] = ""
        lines.append(",".join(map(str, [f"{end}{'C=C' * length}{tail}", "hexane", *cells])))
    Path("t.csv").write_text("\n".join(lines))
    sizes = [f"--setting={size}" for size in ("networks=2", "width=16", "depth=1", "epochs=100")]
    done = chromo("train", "discriminator", "t.csv", "--out", "d.zip", "--workers", 1, *sizes)
    assert done.stdout.startswith("d.zip: 120 rows")
    card = Discriminator.load("d.zip").card
    assert card["member_mae"]["emission_nm"] < 15
    assert card["member_mae"]["quantum_yield"] < 0.1
    with pytest.raises(InputError, match="not an absorption model"):
        load_model("d.zip")

    Path("t.csv").write_text("\n".join(line.rpartition(",")[0] for line in lines))
    refused = chromo("train", "discriminator", "t.csv", "--out", "d.zip")
    assert "bandwidth_nm is known for 0 dyes" in refused.stderr
    assert Discriminator.load("d.zip").card == card
