"""One suite for every DFT engine, run through custodian as the Makers run it."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from pyscf.tools import molden
from scipy.spatial.transform import Rotation

from jobflow_chromo.engines.execution import run_request
from jobflow_chromo.engines.psi4 import Psi4
from jobflow_chromo.engines.pyscf import PySCF
from jobflow_chromo.engines.worker import read_result
from jobflow_chromo.schemas.calculation import Attempt, Request, Solvent, State
from jobflow_chromo.schemas.levels import CONSENSUS_23

ENGINES = PySCF(), Psi4()
HARTREE_EV = 27.211386
WATER = "O 0 0 0.1173; H 0 0.7572 -0.4692; H 0 -0.7572 -0.4692"
BENT_WATER = "O 0 0 0.2; H 0 0.85 -0.4; H 0 -0.8 -0.4"
AMINO = "N 0 0 0.14; H 0 0.80 -0.49; H 0 -0.80 -0.49"
IRIDIUM_HYDRIDE = "Ir 0 0 0; H 1.53 0 0; H 0 1.54 0; H 0 0 1.55"
IN_WATER = Solvent(name="water", static_dielectric=78.3553, optical_dielectric=1.78)


@pytest.fixture(params=ENGINES, ids=lambda engine: engine.name)
def engine(request):
    return request.param


@pytest.fixture(autouse=True)
def _one_thread(monkeypatch):
    monkeypatch.setenv("CHROMO_THREADS", "1")


def ask(atoms, *states, **fields):
    rows = [atom.split() for atom in atoms.split(";")]
    return Request(
        symbols=[row[0] for row in rows],
        coordinates_angstrom=[row[1:] for row in rows],
        states=[State(charge=q, multiplicity=m) for q, m in states or [(0, 1)]],
        **fields,
    )


def succeed(engine, request, **attempt):
    assert engine.unsupported(request) is None
    result = run_request(engine, request, Attempt(**attempt))
    assert result.finished
    assert result.failures() == []
    return result


def on_both(request):
    return [succeed(engine, request) for engine in ENGINES]


def values(items, name):
    return np.array([getattr(item, name) for item in items])


def remedied(result):
    return {remedy.partition(":")[0] for remedy in result.remedies}


def water_shape(result):
    oxygen, *hydrogens = np.array(result.coordinates_angstrom)
    bonds = np.array(hydrogens) - oxygen
    lengths = np.linalg.norm(bonds, axis=1)
    return lengths, np.degrees(np.arccos(bonds[0] @ bonds[1] / lengths.prod()))


def test_b3lyp_has_vwn_rpa_and_lacvp_has_cartesian_d(engine):
    result = succeed(engine, ask(WATER))
    # Stock Psi4 without density fitting. Spherical d is 2 mEh higher, and VWN5 37 mEh.
    assert result.points[0].energy_hartree == pytest.approx(-76.40873, abs=1e-4)
    assert result.points[0].s_squared == pytest.approx(0, abs=1e-6)
    assert engine.name in result.version.lower()
    assert result.remedies == []


def test_lacvp_brings_its_core_potential(engine):
    (point,) = succeed(engine, ask("Fe 0 0 0", (3, 6))).points
    assert point.energy_hartree == pytest.approx(-121.29933, abs=1e-4)
    assert point.s_squared == pytest.approx(8.75, abs=0.01)


def test_engines_agree_on_all_functionals_for_closed_and_open_shells():
    functionals = [*CONSENSUS_23, "wb97x-d"]
    first, second = on_both(ask(WATER, (0, 1), (1, 2), functionals=functionals))
    order = [(charge, name) for charge in (0, 1) for name in functionals]
    for result in first, second:
        assert [(point.state.charge, point.functional) for point in result.points] == order
        assert all(point.state_check.reference_overlap > 0.99 for point in result.points)
    # SCAN needs a finer grid than the default.
    limits = np.array([1e-3 if "scan" in name else 1.5e-4 for _, name in order])
    difference = values(first.points, "energy_hartree") - values(second.points, "energy_hartree")
    assert [key for key, off in zip(order, abs(difference) > limits, strict=True) if off] == []
    for name, limit in ("homo_ev", 0.02), ("lumo_ev", 0.02), ("s_squared", 1e-3):
        assert values(first.points, name) == pytest.approx(values(second.points, name), abs=limit)


@pytest.mark.parametrize(
    "request_",
    [
        pytest.param(ask("Ru 0 0 0; C 0 0 1.61"), id="ruthenium"),
        pytest.param(ask(IRIDIUM_HYDRIDE, basis="def2-svp", functionals=["pbe0"]), id="iridium"),
        pytest.param(
            ask("I 0 0 0; I 0 0 3.8", functionals=["wb97x-d", "dsd-pbep86-d3bj"]),
            id="dispersion and PT2 under a core potential",
        ),
        pytest.param(ask("I 0 0 0; H 0 0 1.61", basis="3-21g"), id="all-electron iodine"),
        pytest.param(ask(WATER, basis="pcseg-1", functionals=["cam-b3lyp", "hf"]), id="other"),
        pytest.param(ask("H 0 0 0", (0, 2), functionals=["b3lyp", "b2gpplyp"]), id="one electron"),
    ],
)
def test_engines_agree_on_other_elements_bases_and_functionals(request_):
    first, second = (values(result.points, "energy_hartree") for result in on_both(request_))
    assert first == pytest.approx(second, abs=2e-4, rel=1e-7)


def test_a_point_does_not_depend_on_those_before_it(engine):
    mixed = ask(WATER, (0, 1), (1, 2), functionals=["pbe", "wb97x"], state_control=False)
    alone = ask(WATER, (1, 2), functionals=["wb97x"], accuracy="tight")
    first, second = (succeed(engine, each).points[-1] for each in (mixed, alone))
    assert first.energy_hartree == pytest.approx(second.energy_hartree, abs=2e-5)


def test_engines_agree_on_solvation():
    gas = succeed(PySCF(), ask(WATER)).points[0].energy_hartree
    first, second = (
        r.points[0].energy_hartree - gas for r in on_both(ask(WATER, solvent=IN_WATER))
    )
    assert first < -0.008
    assert first == pytest.approx(second, abs=2e-4)


def test_atom_order_and_orientation_do_not_matter(engine):
    request = ask(AMINO, (0, 2))
    moved = Rotation.from_rotvec([0.3, 1.1, -0.7]).apply(request.coordinates_angstrom) + 5
    other = Request(
        symbols=request.symbols[::-1],
        coordinates_angstrom=moved[::-1].tolist(),
        states=request.states,
    )
    first, second = (succeed(engine, each).points[0] for each in (request, other))
    assert first.energy_hartree == pytest.approx(second.energy_hartree, abs=1e-5)


def test_engines_find_the_same_lowest_d_occupation_and_hold_it():
    request = ask("Fe 0 0 0; F 0.5 0 1.69; F 0.5 0 -1.69", (0, 5), functionals=["b3lyp", "pbe"])
    first, second = on_both(request)
    for result in first, second:
        check = result.points[0].state_check
        reached = [energy for energy in check.guesses.values() if energy is not None]
        assert len(reached) > 2
        assert result.points[0].energy_hartree == pytest.approx(min(reached), abs=2e-3)
        assert check.stable
        assert result.points[1].state_check.reference_overlap > 0.95
        assert values(result.points, "s_squared") == pytest.approx(6, abs=0.05)
    energies = values(first.points, "energy_hartree")
    assert energies == pytest.approx(values(second.points, "energy_hartree"), abs=2e-4)


def test_state_control_leaves_a_saddle_that_a_plain_scf_stops_on(engine):
    # Beside a far hydrogen atom, stretched H2 is lower with its spins apart than paired.
    atoms = "H 0 0 0; H 0 0 1.9; H 8 0 0.95"
    plain = succeed(engine, ask(atoms, (0, 2), state_control=False)).points[0]
    controlled = succeed(engine, ask(atoms, (0, 2))).points[0]
    assert plain.state_check is None
    assert controlled.state_check.stable
    assert controlled.energy_hartree < plain.energy_hartree - 0.005


@pytest.mark.parametrize(
    "attempt",
    [
        {"scf": "damped"},
        {"scf": "second_order"},
        {"hold_occupation": True, "restricted_guess": True},
    ],
    ids=str,
)
def test_no_way_of_converging_changes_orbital_energies_or_pt2(engine, attempt):
    result = succeed(engine, ask(WATER, (1, 2), functionals=["dsd-blyp-d3bj"]), **attempt)
    assert result.remedies == []
    # Stock Psi4, without density fitting in the SCF.
    assert result.points[0].energy_hartree == pytest.approx(-75.85033, abs=1e-4)
    assert result.points[0].lumo_ev == pytest.approx(-11.666, abs=0.01)


def test_optimization_reaches_the_known_minimum(engine):
    result = succeed(engine, ask(BENT_WATER, task="optimize"))
    lengths, angle = water_shape(result)
    # B3LYP/6-31G*
    assert lengths == pytest.approx(0.9687, abs=1e-3)
    assert angle == pytest.approx(103.6, abs=0.2)
    assert result.points[0].energy_hartree == pytest.approx(-76.40896, abs=1e-4)
    assert result.optimization_steps > 1
    assert result.remedies == []


def test_engines_reach_the_same_open_shell_minimum_with_a_core_potential():
    request = ask("I 0 0 0; H 0 0 1.7", (1, 2), task="optimize", functionals=["wb97x-d"])
    first, second = on_both(request)
    lengths = [np.linalg.norm(np.subtract(*r.coordinates_angstrom)) for r in (first, second)]
    assert lengths[0] == pytest.approx(lengths[1], abs=2e-3)
    assert abs(lengths[0] - 1.7) > 0.02
    assert first.points[0].state_check.guesses
    assert second.points[0].state_check.guesses


def test_optimization_out_of_steps_is_continued(engine):
    request = ask(BENT_WATER, task="optimize")
    result = succeed(engine, request, max_optimization_steps=1, coordinate_system="cartesian")
    assert remedied(result) == {"optimization_not_converged"}
    assert water_shape(result)[0] == pytest.approx(0.9687, abs=1e-3)


def test_optimization_out_of_time_goes_on_from_its_last_geometry(engine):
    # A run makes one step, too short for six runs to arrive.
    request = ask("H 0 0 0; H 0 0 1.2", task="optimize")
    result = run_request(engine, request, Attempt(wall_time_s=1e-3, trust_radius_angstrom=0.01))
    assert result.failure.kind == "out_of_time"
    assert result.optimization_steps == len(result.remedies) + 1 == 6
    assert 0.9 < np.linalg.norm(np.subtract(*result.coordinates_angstrom)) < 1.15


@pytest.mark.parametrize(
    ("solvent", "expected_ev"),
    [(None, [8.632, 10.671, 11.174]), (IN_WATER, [9.288, 11.348, 11.733])],
    ids=["gas", "non-equilibrium PCM"],
)
def test_tddft_reference_values(engine, solvent, expected_ev):
    request = ask(
        WATER, task="excite", functionals=["wb97x-d"], solvent=solvent, excitations={"states": 3}
    )
    states = succeed(engine, request).excitations
    assert values(states, "energy_ev") == pytest.approx(expected_ev, abs=0.005)
    assert list(values(states, "oscillator_strength") > 0.01) == [True, False, True]


def test_no_root_is_skipped(engine):
    result = succeed(engine, ask(WATER, task="excite", excitations={"states": 2}))
    assert values(result.excitations, "energy_ev") == pytest.approx([8.055, 10.082], abs=0.003)


TOLUENE = Solvent(name="toluene", static_dielectric=2.3741, optical_dielectric=2.24)


@pytest.mark.parametrize(
    ("atoms", "multiplicity", "settings", "fields"),
    [
        pytest.param(WATER, 1, {"tamm_dancoff": False}, {"solvent": TOLUENE}, id="full, toluene"),
        pytest.param(WATER, 1, {"triplets": True}, {"solvent": IN_WATER}, id="triplets"),
        pytest.param(AMINO, 2, {"tamm_dancoff": False}, {"solvent": IN_WATER}, id="open shell"),
        pytest.param(IRIDIUM_HYDRIDE, 1, {}, {"functionals": ["wb97x-d"]}, id="iridium"),
    ],
)
def test_engines_agree_on_excitations(atoms, multiplicity, settings, fields):
    settings = {"states": 3, "metal_atoms": [0]} | settings
    request = ask(atoms, (0, multiplicity), task="excite", excitations=settings, **fields)
    first, second = (result.excitations for result in on_both(request))
    assert len(first) == 3
    for ours, theirs in zip(first, second, strict=True):
        assert ours.energy_ev == pytest.approx(theirs.energy_ev, abs=0.01)
        assert ours.oscillator_strength == pytest.approx(theirs.oscillator_strength, abs=1e-3)
        assert sum(ours.nto_weights) == pytest.approx(1) == sum(theirs.nto_weights)
        for name in "hole_metal_shares", "electron_metal_shares":
            shares = [np.dot(state.nto_weights, getattr(state, name)) for state in (ours, theirs)]
            assert 0.05 < shares[0] == pytest.approx(shares[1], abs=0.01)


def cube_norm(path):
    lines = Path(path).read_text().splitlines()
    voxel = np.linalg.det(np.array([line.split()[1:] for line in lines[3:6]], dtype=float))
    numbers = np.array(" ".join(lines[6 + int(lines[2].split()[0]) :]).split(), dtype=float)
    return voxel * np.sum(numbers**2)


@pytest.mark.parametrize("basis", ["6-31g*", "def2-svp"])
def test_orbital_files_hold_the_orbitals(engine, basis):
    result = succeed(engine, ask(WATER, basis=basis, orbital_files=["molden", "cube"]))
    assert set(result.files) == {"orbitals.molden", "homo.cube", "lumo.cube"}
    mol, levels, orbitals, occupations, *_ = molden.load("orbitals.molden")
    assert occupations.sum() == pytest.approx(10)
    assert levels[4] * HARTREE_EV == pytest.approx(result.points[0].homo_ev, abs=1e-3)
    overlap = orbitals.T @ mol.intor("int1e_ovlp") @ orbitals
    assert overlap == pytest.approx(np.eye(len(overlap)), abs=1e-5)
    assert [cube_norm("homo.cube"), cube_norm("lumo.cube")] == pytest.approx([1, 1], abs=0.03)


def test_transition_orbitals_are_saved(engine):
    request = ask(WATER, task="excite", excitations={"states": 1}, orbital_files=["molden", "cube"])
    cubes = ["nto_1_hole.cube", "nto_1_electron.cube"]
    assert set(succeed(engine, request).files) == {"orbitals.molden", "nto_1.molden", *cubes}
    assert [cube_norm(name) for name in cubes] == pytest.approx([1, 1], abs=0.03)
    assert molden.load("nto_1.molden")[3].sum() == pytest.approx(2, abs=1e-3)


def test_unconverged_scf_is_remedied(engine):
    result = succeed(engine, ask(WATER), max_scf_cycles=1)
    assert remedied(result) == {"scf_not_converged"}
    assert result.points[0].energy_hartree == pytest.approx(-76.40873, abs=1e-4)


def test_unconverged_tddft_is_remedied(engine):
    request = ask(WATER, task="excite", excitations={"states": 1})
    result = succeed(engine, request, max_davidson_cycles=1)
    assert remedied(result) == {"tddft_not_converged"}
    assert result.excitations[0].energy_ev == pytest.approx(8.055, abs=0.003)


def test_spin_contamination_is_never_reported_as_a_result(engine):
    # Five nearly free atoms: the lowest doublet has three spins up and two down.
    chain = "; ".join(f"H 0 0 {2.8 * atom}" for atom in range(5))
    result = run_request(engine, ask(chain, (0, 2), basis="6-31g"))
    assert "spin_contamination" in remedied(result)
    (point,) = result.points
    assert point.failure is not None or point.s_squared <= 1.75


def test_leaving_the_reference_state_is_caught(engine):
    # B3LYP spreads the hole over six atoms; Hartree-Fock puts it on the neon.
    atoms = "Ne 0 0 0; He 0 0 4; He 0 4.2 0; He 4.4 0 0; He -4.1 0 0; He 0 -4.3 0"
    request = ask(atoms, (1, 2), basis="6-31g", functionals=["hf", "b3lyp"])
    result = run_request(engine, request, Attempt(scf="second_order"))
    assert "wrong_state" in remedied(result)
    slid, reference = result.points
    assert reference.failure is None
    assert (slid.failure is None) == (slid.state_check.reference_overlap >= 0.7)


def busy_worker(parent):
    """Wait until a child process has saved a point."""
    for _ in range(6000):
        for child in parent.children():
            try:
                if saved := read_result(Path(child.cwd())).points:
                    return child, saved
            except psutil.NoSuchProcess:
                continue
        time.sleep(0.02)
    raise AssertionError("No worker saved a point.")


def test_killed_worker_resumes_from_its_saved_points(engine):
    request = ask(WATER, functionals=["b3lyp", "tpss", "m06", "wb97x", "mn15"])
    with ThreadPoolExecutor() as pool:
        running = pool.submit(succeed, engine, request)
        worker, saved = busy_worker(psutil.Process())
        worker.suspend()
        # A mark shows whether the point is kept or computed again.
        output = Path(worker.cwd(), "output.json")
        marked = read_result(output.parent)
        marked.points[0].homo_ev = 123.0
        output.write_text(marked.model_dump_json())
        worker.kill()
        result = running.result()
    assert remedied(result) == {"killed"}
    assert [point.functional for point in result.points] == request.functionals
    assert result.points[0] == saved[0].model_copy(update={"homo_ev": 123.0})


def test_worker_dies_with_its_parent(engine, monkeypatch, tmp_path):
    monkeypatch.setenv("CHROMO_SCRATCH_DIR", str(tmp_path))
    request = ask(WATER, (0, 1), (1, 2), (-1, 2), functionals=CONSENSUS_23, accuracy="tight")
    script = (
        f"import sys; from {type(engine).__module__} import {type(engine).__name__} as Engine;"
        "from jobflow_chromo.engines.execution import Request, run_request;"
        "run_request(Engine(), Request.model_validate_json(sys.argv[1]))"
    )
    with subprocess.Popen([sys.executable, "-c", script, request.model_dump_json()]) as parent:
        try:
            worker, _ = busy_worker(psutil.Process(parent.pid))
            folder = Path(worker.cwd())
        finally:
            parent.kill()
    try:
        while worker.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        pass
    assert not read_result(folder).finished


def test_small_memory_budget_gives_the_same_energies(engine):
    request = ask(WATER, basis="def2-tzvp", functionals=["wb97x", "pbe", "b2gpplyp"])
    ample, small = (succeed(engine, request, memory_gb=size).points for size in (4, 0.004))
    assert values(small, "energy_hartree") == pytest.approx(
        values(ample, "energy_hartree"), abs=2e-5
    )


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        (ask(WATER, functionals=["b3lyp", "b4lyp"]), "b4lyp"),
        (ask(WATER, basis="no-such-basis"), "no-such-basis"),
        (ask(IRIDIUM_HYDRIDE, basis="6-31g*"), "Ir"),
        (ask(IRIDIUM_HYDRIDE, functionals=["wb97x-d"]), "Ir"),
        (ask(WATER, task="optimize", functionals=["b2gpplyp"]), "b2gpplyp"),
        (ask(WATER, task="excite", functionals=["pbe0-dh"]), "pbe0-dh"),
    ],
)
def test_refusal_names_its_cause(engine, request_, named):
    assert named in engine.unsupported(request_)
