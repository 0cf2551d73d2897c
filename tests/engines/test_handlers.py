"""Each remedy, on a real failure in a real engine."""

import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest
from molecules import WATER, hydrogen, octahedron, run
from pymatgen.core import Molecule

from jobflow_chromo.chem.structures import read_structure
from jobflow_chromo.engines.settings import Settings
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.jobs.ground_state import EnergyMaker, OptimizeMaker
from jobflow_chromo.jobs.tddft import TDDFTMaker
from jobflow_chromo.schemas.errors import InputError

GLYCOL = read_structure("OCCO")


@dataclass
class Afflicted(XTB):
    """The real xTB worker, with some code run ahead of it in each of its first runs."""

    code: str = ""
    runs: int = 1

    def command(self):
        with Path("runs").open("a") as tally:
            tally.write("|")
        if len(Path("runs").read_text()) > self.runs:
            return super().command()
        imports = "import os, resource, signal, psutil, tblite.interface as tblite"
        worker = "import jobflow_chromo.engines.xtb.worker as worker"
        return [
            sys.executable,
            "-c",
            f"{imports}\n{worker}\n{self.code}\nworker.serve(worker.calculate)",
        ]


KILL_AT_THIRD_STEP = """
solve, calls = worker.Calculation.solve, []
def fatal(*arguments):
    calls.append(1)
    if len(calls) == 4:
        os.kill(os.getpid(), signal.SIGKILL)
    return solve(*arguments)
worker.Calculation.solve = fatal
"""
LIMIT_MEMORY = """
room = psutil.Process().memory_info().vms + 12_000_000
resource.setrlimit(resource.RLIMIT_AS, (room, room))
"""


def starting(**attempt):
    return {"run_calculation_kwargs": {"attempt": attempt}}


def kinds(document):
    return [remedy.partition(":")[0] for remedy in document.remedies]


def stored_results(store):
    return [doc for doc in store.query() if doc["uuid"].startswith("calculation/")]


@pytest.fixture(scope="module")
def minimum():
    return pytest.approx(run(OptimizeMaker(engine="xtb").make(GLYCOL)).energy_hartree, abs=2e-5)


def test_unconverged_scf():
    plain = run(EnergyMaker(engine="xtb").make(WATER))
    document = run(EnergyMaker(engine="xtb", **starting(max_scf_cycles=2)).make(WATER))
    assert kinds(document) == ["scf_not_converged"]
    assert document.energy_hartree == pytest.approx(plain.energy_hartree, abs=1e-6)


def test_stuck_optimisation(minimum):
    document = run(OptimizeMaker(engine="xtb", **starting(max_optimization_steps=2)).make(GLYCOL))
    assert kinds(document) == ["optimization_not_converged"]
    assert document.energy_hartree == minimum


def test_out_of_time_is_continued_five_times_and_not_cached(monkeypatch, store):
    monkeypatch.setenv("CHROMO_WALL_TIME_S", "1e-9")
    document = run(OptimizeMaker(engine="xtb", accuracy="tight").make(GLYCOL), store)
    assert kinds(document) == ["out_of_time"] * 5
    assert (document.failure.kind, document.optimization_steps) == ("out_of_time", 6)
    assert document.molecule is None
    last = Molecule.from_str(document.xyz, "xyz")
    before, after = (run(EnergyMaker(engine="xtb").make(m)).energy_hartree for m in (GLYCOL, last))
    assert after < before
    assert stored_results(store) == []


def test_killed_worker_goes_on_from_its_last_step(minimum):
    document = run(OptimizeMaker(engine=Afflicted(code=KILL_AT_THIRD_STEP)).make(GLYCOL))
    assert kinds(document) == ["killed"]
    assert document.energy_hartree == minimum


def test_worker_that_is_always_killed_fails_and_is_not_cached(store):
    engine = Afflicted(code="os.kill(os.getpid(), signal.SIGKILL)", runs=99)
    document = run(EnergyMaker(engine=engine).make(WATER), store)
    assert kinds(document) == ["killed"] * 3
    assert "signal 9" in document.failure.message
    assert stored_results(store) == []


def test_out_of_memory():
    block = Molecule(["Ar"] * 36, 3.6 * np.indices((3, 3, 4)).reshape(3, -1).T)
    document = run(EnergyMaker(engine=Afflicted(code=LIMIT_MEMORY)).make(block))
    assert kinds(document) == ["out_of_memory"]
    assert document.failure is None


def test_a_crash_gives_its_last_words():
    document = run(EnergyMaker(engine=Afflicted(code="no_such_name")).make(WATER))
    assert document.failure.kind == "engine_error"
    assert "no_such_name" in document.failure.message


def test_an_engine_that_cannot_start_is_the_machines_fault():
    with pytest.raises(OSError, match="xtb can't start on this machine: ModuleNotFoundError"):
        run(EnergyMaker(engine=Afflicted(code="import no_such_module")).make(WATER))


def test_ligand_that_comes_off_is_tried_again_and_its_failure_cached(store):
    document = run(OptimizeMaker(engine=XTB(True)).make(octahedron("Na", -5, ("F", 2.2))), store)
    assert kinds(document).count("bad_geometry") == 1
    assert document.failure.kind == "bad_geometry"
    assert "left the metal" in document.failure.message
    assert len(stored_results(store)) == 1


def test_holding_the_metal_bonds_ends_at_the_free_minimum():
    start = octahedron("Fe", 2, ("C", 2.1), ("O", 3.3))
    free, held = (
        run(OptimizeMaker(engine="xtb", **starting(hold_metal_bonds=hold)).make(start))
        for hold in (False, True)
    )
    assert held.optimization_steps > free.optimization_steps
    assert held.energy_hartree == pytest.approx(free.energy_hartree, abs=2e-5)


def test_unconverged_tddft():
    maker = TDDFTMaker(functional="b3lyp", states=1, **starting(max_davidson_cycles=1))
    document = run(maker.make(WATER))
    assert kinds(document) == ["tddft_not_converged"]
    assert document.excitations[0].energy_ev == pytest.approx(8.055, abs=0.003)


def test_a_contaminated_state_is_never_the_result():
    # Five nearly free atoms: the lowest doublet has three spins up and two down.
    chain = Molecule("HHHHH", [[0, 0, 1.9 * atom + 0.3 * (atom % 2)] for atom in range(5)])
    chain.append("He", [0, 0.0, -1.0])
    level = {"basis": "sto-3g", "functional": "hf"}
    document = run(EnergyMaker(**level).make(chain))
    assert set(kinds(document)) == {"spin_contamination"}
    assert document.energy_hartree is None or document.s_squared <= 1.75
    unaided = {"handlers": []}
    document = run(EnergyMaker(**level, run_calculation_kwargs=unaided).make(chain))
    assert (document.failure.kind, document.energy_hartree) == ("spin_contamination", None)
    assert document.points[0].s_squared > 1.75


def test_a_functional_in_the_wrong_state_leaves_a_hole():
    # B3LYP spreads the missing electron over four atoms, and Hartree-Fock takes it from one.
    atoms = Molecule(["He"] * 4, [[0, 0, 0], [0, 0, 2.9], [0, 3.1, 0], [3.3, 0, 0]], charge=1)
    level = {"engine": "psi4", "basis": "6-31g", "functionals": ["b3lyp", "hf"]}
    maker = EnergyMaker(**level, **starting(scf="second_order"))
    document = run(maker.make(atoms))
    assert set(kinds(document)) == {"wrong_state"}
    assert document.failure is None
    assert document.energy("b3lyp") == document.energy_hartree < 0
    assert document.energy("hf") is None
    assert document.points[1].state_check.reference_overlap < 0.7


def test_an_interrupt_ends_the_worker_and_removes_its_folder(monkeypatch, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setenv("CHROMO_SCRATCH_DIR", str(tmp_path / "scratch"))
    code = f"open({str(tmp_path / 'pid')!r}, 'w').write(str(os.getpid()))\n"
    code += f"import time; time.sleep(0.2); os.kill({os.getpid()}, signal.SIGUSR1); signal.pause()"
    previous = signal.signal(signal.SIGUSR1, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(EnergyMaker(engine=Afflicted(code=code)).make(hydrogen()))
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert not psutil.pid_exists(int(Path("pid").read_text()))
    assert list(Path("scratch").iterdir()) == []


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("CHROMO_THREADS", "many")
    with pytest.raises(InputError, match="CHROMO_THREADS is 'many'"):
        Settings()
