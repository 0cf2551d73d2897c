import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from jobflow_chromo.engines.pyscf import PySCF
from jobflow_chromo.engines.pyscf.functionals import functional

WATER = "O 0 0 0.1173; H 0 0.7572 -0.4692; H 0 -0.7572 -0.4692"


def test_a_users_configuration_does_not_change_b3lyp():
    Path("conf.py").write_text("B3LYP_WITH_VWN5 = True\n")
    script = (
        "from pyscf.dft.libxc import parse_xc;"
        "from jobflow_chromo.engines.pyscf.functionals import functional;"
        "names = 'b3lyp', functional('b3lyp').xc, functional('b3lyp-d3bj').xc;"
        "print([parse_xc(name) == parse_xc('b3lyp5') for name in names])"
    )
    environment = os.environ | {"PYSCF_CONFIG_FILE": "conf.py"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == "[True, False, False]"


def test_the_adapter_imports_no_pyscf():
    script = "import sys, jobflow_chromo.engines.pyscf; sys.exit('pyscf' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ["wb97x-d", "b3lyp-d3bj", "wb97x-d3", "dsd-blyp-d3bj"])
def test_dispersion_attracts_and_its_gradient_is_its_slope(name):
    dispersion, symbols = functional(name).dispersion, ["Fe", "I", "C", "H"]
    generator = np.random.default_rng(0)
    bohr, shift = 7 * np.eye(4, 3) + generator.normal(size=(4, 3)), generator.normal(size=(4, 3))
    energy, gradient = dispersion(symbols, bohr)
    ahead, behind = (dispersion(symbols, bohr + step * shift)[0] for step in (1e-4, -1e-4))
    assert energy < 0
    assert np.vdot(gradient, shift) == pytest.approx((ahead - behind) / 2e-4, rel=1e-5)


def test_wb97x_d_has_its_dispersion():
    # Two neon atoms 3 Å apart: C6 = 0.63 J nm^6/mol and R0 = 2 × 1.243 Å.
    expected = -0.63 / 0.3**6 / (1 + 6 * (2.486 / 3) ** 12) / 2625500
    energy, _ = functional("wb97xd").dispersion(["Ne", "Ne"], np.eye(2, 3, 2) * 3 / 0.529177)
    assert energy == pytest.approx(expected, rel=1e-4)


def test_a_suffix_adds_its_dispersion_to_the_energy(answer):
    plain, corrected = answer(WATER, functionals=["b3lyp", "b3lyp-d3bj"]).points
    assert corrected.energy_hartree - plain.energy_hartree == pytest.approx(-5.74e-4, abs=1e-5)


def test_wb97x_d_past_xenon_excites_but_gives_no_total_energy(answer, job):
    fields = {"task": "excite", "functionals": ["wb97x-d"], "excitations": {"states": 1}}
    assert PySCF().unsupported(job("Au 0 0 0; H 0 0 1.52", **fields).request) is None
    result = answer("Au 0 0 0; H 0 0 1.52", **fields)
    assert result.points[0].energy_hartree is None
    assert 2.5 < result.excitations[0].energy_ev < 4.5


@pytest.mark.parametrize(
    "name",
    [
        *["", ",", "*", "1.2.3*hf", "gfn2-xtb", "b3lyp(", "rsh(1)"],
        *["b97-d", "hyb_gga_xc_wb97x_d", "r2scan-3c", "pbe-d4", "svwn-d3bj"],
        *["scanl", "camy-b3lyp"],
    ],
)
def test_what_would_be_incomplete_or_is_unknown_is_refused(job, name):
    assert "PySCF" in PySCF().unsupported(job(WATER, functionals=[name]).request)


def test_other_refusals(job):
    smeared = job(WATER, task="smear", functionals=["pbe0-dh"])
    assert "smearing" in PySCF().unsupported(smeared.request)
    triplets = job(WATER, (1, 2), task="excite", excitations={"triplets": True})
    assert "singlet" in PySCF().unsupported(triplets.request)
