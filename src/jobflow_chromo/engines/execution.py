"""Run one request in an engine's subprocess, under custodian."""

import logging
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from custodian.custodian import Custodian, CustodianError, ErrorHandler, Job

from jobflow_chromo.chem.elements import ATOMIC_NUMBERS, covalent_radii_angstrom, metal_atoms
from jobflow_chromo.chem.geometry_checks import check_positions
from jobflow_chromo.engines.base import Engine
from jobflow_chromo.engines.handlers import LADDERS, LadderHandler
from jobflow_chromo.engines.settings import Settings
from jobflow_chromo.engines.worker import INPUT_FILE, read_result, write_result
from jobflow_chromo.schemas.calculation import (
    Attempt,
    Failure,
    Point,
    Request,
    Result,
    WorkerInput,
)
from jobflow_chromo.schemas.levels import basis_by_element, is_cartesian

MAX_SPIN_CONTAMINATION = 1.0
"""How far ⟨S²⟩ may be from S(S+1) (Duan et al., doi:10.1021/jacsau.2c00547)."""

_BONDED = 1.2  # Times the sum of two covalent radii.
_LOG_FILE = "worker.log"
# How Python, C++, Fortran, OpenBLAS and the loader say that an allocation failed.
_NO_MEMORY = re.compile(
    r"MemoryError|bad_alloc|(cannot|unable to|error) allocat|memory allocation|failed to map", re.I
)

# Remedies go into the result; without a handler, custodian would also print each as an error.
logging.getLogger("custodian").addHandler(logging.NullHandler())


def run_request(
    engine: Engine,
    request: Request,
    attempt: Attempt | None = None,
    files_dir: Path = Path(),
    handlers: Sequence[ErrorHandler] | None = None,
) -> Result:
    """Run a calculation, with remedies for what goes wrong.

    Parameters
    ----------
    engine, request
        The program and the calculation.
    attempt
        How to go about the first run. What it leaves unset comes from `Settings`.
    files_dir
        Where to put the orbital files that the request asks for.
    handlers
        Custodian's handlers; by default a `LadderHandler` for each kind of failure.

    Returns
    -------
    Result
        With the remedies tried and the CPU time of all runs. A failure is in it, not raised.
    """
    settings = Settings()
    job = worker_input(engine, request, attempt)
    if settings.scratch_dir:
        settings.scratch_dir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="chromo-", dir=settings.scratch_dir) as scratch:
        folder = Path(scratch).resolve()
        (folder / INPUT_FILE).write_text(job.model_dump_json(), encoding="utf-8")
        worker = _WorkerJob(engine)
        custodian = Custodian(
            [LadderHandler(kind) for kind in LADDERS] if handlers is None else list(handlers),
            [worker],
            max_errors=1 + sum(map(len, LADDERS.values())),
            directory=str(folder),
        )
        with suppress(CustodianError):  # A handler gave up, and the result still has its failure.
            custodian.run()
        result = read_result(folder)
        for name in result.files:
            files_dir.mkdir(parents=True, exist_ok=True)
            shutil.move(folder / name, files_dir / name)
    for fix in custodian.run_log[0]["corrections"]:
        result.remedies += [f"{fix['errors'][0]}: {action}" for action in fix["actions"] or ()]
    result.cpu_s = worker.cpu_s
    return result


def worker_input(engine: Engine, request: Request, attempt: Attempt | None = None) -> WorkerInput:
    """Return all that a worker is told. What `attempt` leaves unset comes from `Settings`."""
    resources = Settings().model_dump(include={"threads", "memory_gb", "wall_time_s"})
    chosen = attempt.model_dump(exclude_unset=True) if attempt else {}
    numbers = {symbol: ATOMIC_NUMBERS[symbol] for symbol in request.symbols}
    return WorkerInput(
        request=request,
        attempt=Attempt(**resources | chosen),
        basis_by_element=basis_by_element(request.basis, numbers) if request.basis else {},
        cartesian=is_cartesian(request.basis or ""),
        metal_bonds=_metal_bonds(request),
        engine_data=engine.engine_data(request),
    )


class _WorkerJob(Job):
    """One run of the worker, and the checks on its result that are the same for every engine."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.cpu_s = 0.0

    def as_dict(self) -> dict[str, str]:
        """Describe the job for custodian's log."""
        return {"engine": self.engine.name}

    def setup(self, directory: str = "./") -> None:
        """Do nothing: the input is already there."""

    def postprocess(self, directory: str = "./") -> None:
        """Do nothing: the handlers need the checks, so `run` makes them."""

    def run(self, directory: str = "./") -> None:
        """Run the worker to its end. Waiting here, not in custodian, gives its CPU time."""
        folder = Path(directory)
        job = WorkerInput.model_validate_json((folder / INPUT_FILE).read_bytes())
        write_result(folder, read_result(folder).model_copy(update={"finished": False}))
        with (
            (folder / _LOG_FILE).open("wb") as log,
            subprocess.Popen(
                self.engine.command(),
                cwd=folder,
                env=os.environ | self.engine.environment(job.attempt.threads),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            ) as process,
        ):
            try:
                _, status, usage = os.wait4(process.pid, 0)
            except BaseException:
                process.kill()
                raise
            process.returncode = os.waitstatus_to_exitcode(status)
        self.cpu_s += usage.ru_utime + usage.ru_stime

        result = read_result(folder)
        if not result.finished:
            result.failure = _crash(process.returncode, folder / _LOG_FILE)
        for point in result.points:
            point.failure = point.failure or _spin_contamination(point)
        result.failure = _lost_ligand(job.request, result) or result.failure
        write_result(folder, result)


def _crash(returncode: int, log: Path) -> Failure:
    tail = log.read_bytes()[-2000:].decode(errors="replace").strip()
    if _NO_MEMORY.search(tail):
        return Failure(kind="out_of_memory", message="The worker ran out of memory.")
    if returncode < 0:
        message = f"The worker was ended by signal {-returncode} ({signal.strsignal(-returncode)})."
        return Failure(kind="killed", message=message)
    last_line = tail.rpartition("\n")[2]
    message = f"The worker stopped with status {returncode}: {last_line}"
    return Failure(kind="engine_error", message=message)


def _spin_contamination(point: Point) -> Failure | None:
    pure = (point.state.multiplicity**2 - 1) / 4
    if point.s_squared is None or abs(point.s_squared - pure) <= MAX_SPIN_CONTAMINATION:
        return None
    message = f"⟨S²⟩ is {point.s_squared:.2f}, where a pure state has {pure:g}."
    return Failure(kind="spin_contamination", message=message)


def _metal_bonds(request: Request) -> list[tuple[int, int]]:
    positions = np.array(request.coordinates_angstrom)
    radii = covalent_radii_angstrom(request.symbols)
    bonds = []
    for metal in metal_atoms(request.symbols):
        stretch = np.linalg.norm(positions - positions[metal], axis=1) / (radii + radii[metal])
        bonds += [(metal, int(atom)) for atom in np.flatnonzero(stretch < _BONDED) if atom != metal]
    return bonds


def _lost_ligand(request: Request, result: Result) -> Failure | None:
    if result.coordinates_angstrom is None:
        return None
    start, end = np.array([request.coordinates_angstrom, result.coordinates_angstrom])
    reason = check_positions(request.symbols, start, end)
    # Other distortions may be just what the caller is after.
    if reason and "left the metal" in reason:
        return Failure(kind="bad_geometry", message=reason)
    return None
