import subprocess
import sys

import pytest

from jobflow_chromo.engines.execution import run_request
from jobflow_chromo.engines.psi4 import Psi4
from jobflow_chromo.engines.psi4.engine import INSTALL_COMMAND, find_python
from jobflow_chromo.schemas.calculation import Attempt, Request
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.levels import CONSENSUS_23

SOLVENT = {"name": "water", "static_dielectric": 78.36, "optical_dielectric": 1.78}


def water(**fields):
    defaults = {
        "symbols": ["O", "H", "H"],
        "coordinates_angstrom": [(0, 0, 0.1173), (0, 0.7572, -0.4692), (0, -0.7572, -0.4692)],
        "states": [{"charge": 0, "multiplicity": 1}],
    }
    return Request(**defaults | fields)


@pytest.fixture
def installed(monkeypatch, tmp_path):
    """Hide Psi4 from every place where it is looked for, and return its Python."""
    python = find_python()
    monkeypatch.delenv("CHROMO_PSI4_PYTHON", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "on_path"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "beside" / "python"))
    return python


@pytest.mark.parametrize("folder", ["on_path", "beside"])
def test_a_link_to_psi4_leads_to_the_python_of_its_prefix(installed, tmp_path, folder):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "psi4").symlink_to(installed.with_name("psi4"))
    assert find_python().samefile(installed)


def test_the_setting_is_enough_to_run_with_dispersion(installed, monkeypatch, tmp_path):
    monkeypatch.setenv("CHROMO_PSI4_PYTHON", str(installed))
    monkeypatch.setenv("PYTHONHOME", "/nowhere")
    result = run_request(Psi4(), water(functionals=["dsd-blyp-d3bj"]), Attempt(threads=2))
    assert result.points[0].energy_hartree == pytest.approx(-76.29877, abs=1e-4)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("setting", ["", "no/such/python"])
def test_missing_psi4_gives_the_command_that_installs_it(installed, monkeypatch, setting):
    monkeypatch.setenv("CHROMO_PSI4_PYTHON", setting)
    with pytest.raises(InputError, match=INSTALL_COMMAND):
        Psi4().command()


def test_a_python_without_psi4_gives_that_command_too(monkeypatch):
    monkeypatch.setenv("CHROMO_PSI4_PYTHON", sys.executable)
    with pytest.raises(InputError, match=INSTALL_COMMAND):
        Psi4().unsupported(water(functionals=["r2scan"]))


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"task": "smear"}, "smearing"),
        ({"task": "excite", "functionals": ["m06"]}, "meta-GGAs"),
        ({"task": "excite", "functionals": ["r2scan"]}, "meta-GGAs"),
        ({"task": "optimize", "solvent": SOLVENT}, "solvent"),
        ({"task": "optimize", "functionals": ["wb97x-v"]}, "VV10"),
        ({"functionals": ["pbeh3c"]}, "correction"),
        ({"basis": "def2-ecp"}, "def2-ecp"),
        (
            {
                "task": "excite",
                "states": [{"charge": 1, "multiplicity": 2}],
                "excitations": {"triplets": True},
            },
            "only from a singlet",
        ),
    ],
)
def test_what_psi4_cannot_do_is_refused(fields, reason):
    assert reason in Psi4().unsupported(water(**fields))


def test_usual_requests_are_checked_without_starting_psi4(monkeypatch):
    monkeypatch.delattr(subprocess, "run")
    assert Psi4().unsupported(water(functionals=[*CONSENSUS_23, "wb97x-d"])) is None


def test_a_basis_that_only_psi4s_library_names():
    request = water(basis="6-31g(d)")
    assert Psi4().unsupported(request) is None
    (point,) = run_request(Psi4(), request, Attempt(threads=1)).points
    assert point.energy_hartree == pytest.approx(-76.40873, abs=1e-4)


def test_too_little_memory_is_classed():
    result = run_request(Psi4(), water(), Attempt(memory_gb=1e-5, threads=1))
    assert [failure.kind for failure in result.failures()] == ["out_of_memory"]
    assert result.remedies
