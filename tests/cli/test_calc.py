import json
from pathlib import Path

import pytest
from molecules import METHYLENE, WATER, octahedron

ENERGY = ["energy_hartree", "homo_ev", "lumo_ev", "s_squared"]
HALVES = ["reorganization_ev", "ion_half_ev", "neutral_half_ev", "rate_per_s"]


@pytest.fixture(autouse=True)
def _files(_in_empty_folder, monkeypatch):
    monkeypatch.setenv("CHROMO_THREADS", "1")  # So that what --threads sets is undone.
    WATER.to("water.xyz")
    METHYLENE.to("methylene.xyz")


@pytest.mark.parametrize(
    ("arguments", "keys"),
    [
        ("energy water.xyz --charge 1 --multiplicity 2 --threads 2", ENERGY[:3]),
        ("optimize O", [*ENERGY, "xyz"]),
        ("delta-scf water.xyz", ["gap_ev"]),
        ("r-nd water.xyz", ["r_nd"]),
        (
            "spin-splitting methylene.xyz --high-spin methylene.xyz",
            ["splitting_kcal_mol", "low_spin_votes", "votes"],
        ),
        (
            "reorganization N#N --electron --coupling-ev 0.1",
            [f"{carrier}_{key}" for carrier in ("hole", "electron") for key in HALVES],
        ),
        ("redox N#N --electrode SCE", ["adiabatic_oxidation_v", "koopmans_reduction_v"]),
    ],
)
def test_each_kind_prints_its_keys_and_nothing_else(chromo, arguments, keys):
    done = chromo("calc", *arguments.split(), "--engine", "xtb", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    document = json.loads(done.stdout)
    assert [key for key in keys if document[key] is None] == []
    assert document["charge"] == ("--charge" in arguments)


def test_an_optimised_geometry_keeps_its_state_when_read_back(chromo):
    options = ["--engine", "xtb", "--json"]
    first = json.loads(chromo("calc", "optimize", "water.xyz", "--charge", 1, *options).stdout)
    Path("cation.xyz").write_text(first["xyz"])
    again = json.loads(chromo("calc", "energy", "cation.xyz", *options).stdout)
    assert again["energy_hartree"] == pytest.approx(first["energy_hartree"], abs=1e-6)


def test_a_missing_psi4_does_not_hide_another_cause(chromo, monkeypatch):
    monkeypatch.setenv("CHROMO_PSI4_PYTHON", "nowhere")
    done = chromo("calc", "tddft", "water.xyz", "--engine", "xtb")
    assert done.stderr.endswith("no excited states; use the engine pyscf.\n")


def test_tddft(chromo):
    options = "--functional b3lyp --states 2 --orbitals molden --json"
    document = json.loads(chromo("calc", "tddft", "water.xyz", *options.split()).stdout)
    energies = [state["energy_ev"] for state in document["excitations"]]
    assert energies == pytest.approx([8.055, 10.082], abs=0.003)
    assert {"oscillator_strength", "mlct_fraction", "mc_fraction"} < set(document["excitations"][0])
    assert Path(document["files"][0]).read_text().startswith("[Molden Format]")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("delta-scf --functional pbe --functional B3LYP", ["gap_ev", "pbe", "b3lyp"]),
        ("energy --functional pbe --functional b3lyp --engine psi4", ["functional", "b3lyp"]),
        ("tddft --states 1 --solvent toluene --full", ["mlct_fraction", "toluene"]),
        ("s1-t1", ["s1_ev", "t1_ev"]),
    ],
)
def test_text_for_people(chromo, arguments, words):
    done = chromo("calc", *arguments.split(), "[H][H]", "--basis", "6-31g")
    assert done.returncode == 0
    assert set(words) <= set(done.stdout.split())
    assert "{" not in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("energy missing.xyz", "missing.xyz"),
        ("energy water.xyz --multiplicity 2", "impossible"),
        ("energy I --basis cc-pvdz", "for I"),
        ("r-nd water.xyz --engine psi4", "use the engine pyscf"),
        ("optimize water.xyz --functional pbe --functional b3lyp", "one --functional"),
        ("energy water.xyz --states 3", "--states has no meaning for energy"),
        ("energy water.xyz --high-spin water.xyz", "--high-spin has no meaning"),
        ("spin-splitting water.xyz --high-spin methylene.xyz", "geometries differ"),
    ],
)
def test_bad_input_gives_one_message(chromo, arguments, message):
    done = chromo("calc", *arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_a_failed_calculation_exits_with_1(chromo):
    octahedron("Na", -5, ("F", 2.2)).to("salt.xyz")
    done = chromo("calc", "optimize", "salt.xyz", "--charge=-5", "--engine", "xtb")
    assert (done.returncode, done.stdout) == (1, "")
    assert "left the metal" in done.stderr
