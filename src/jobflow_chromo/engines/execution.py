"""Run one request in an engine's subprocess, under custodian."""

import errno
import logging
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import psutil
from custodian.custodian import Custodian, CustodianError, ErrorHandler, Job

from jobflow_chromo.chem.bonding import Geometry
from jobflow_chromo.chem.elements import ATOMIC_NUMBERS
from jobflow_chromo.chem.geometry_checks import check_positions
from jobflow_chromo.engines.base import Engine
from jobflow_chromo.engines.handlers import LADDERS, LadderHandler, applied
from jobflow_chromo.engines.periodic import every
from jobflow_chromo.engines.scratch import Keeper, scratch_folder, tail, unzip, zip_logs, zip_state
from jobflow_chromo.engines.settings import Settings
from jobflow_chromo.engines.worker import (
    INPUT_FILE,
    MAX_SPIN_CONTAMINATION,
    OUTPUT_FILE,
    read_result,
    write_result,
)
from jobflow_chromo.schemas.calculation import (
    TRANSIENT,
    Attempt,
    Failure,
    Point,
    Request,
    Result,
    WorkerInput,
)
from jobflow_chromo.schemas.levels import basis_by_element, is_cartesian

_LOG_FILE = "worker.log"
# How Python, C++, Fortran, OpenBLAS and the loader say that an allocation failed.
_NO_MEMORY = re.compile(
    r"MemoryError|bad_alloc|(cannot|unable to|error) allocat|memory allocation|failed to map", re.I
)
_NO_SPACE = re.compile(r"no space left on device|disk quota exceeded|error writing to file", re.I)
_NO_START = re.compile(r"^(ImportError|ModuleNotFoundError): .*", re.M)

# Remedies go into the result; without a handler, custodian would also print each as an error.
logging.getLogger("custodian").addHandler(logging.NullHandler())


def run_request(
    engine: Engine,
    request: Request,
    attempt: Attempt | None = None,
    files_dir: Path = Path(),
    handlers: Sequence[ErrorHandler] | None = None,
    keeper: Keeper | None = None,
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
    keeper
        Gets the logs and, at intervals and on an interruption, the state from which a later call
        goes on.

    Returns
    -------
    Result
        With the remedies tried and the CPU time of all runs. A failure is in it, not raised.
    """
    job = worker_input(engine, request, attempt)
    # A semi-empirical run is short, and started afresh it gives the very same numbers.
    saver = None if engine.method else keeper
    state = saver.state() if saver else None
    with scratch_folder(Settings().scratch_dir) as folder:
        if state:
            unzip(state, folder)
        earlier = read_result(folder)
        remedies = [name for name in earlier.remedies if not name.startswith(TRANSIENT)]
        job.attempt = applied(remedies, job.attempt)
        (folder / INPUT_FILE).write_text(job.model_dump_json(), encoding="utf-8")
        if handlers is None:
            kinds = [name.partition(":")[0] for name in remedies]
            handlers = [LadderHandler(kind, kinds.count(kind)) for kind in LADDERS]

        def so_far() -> Result:
            fixes = [fix for run in custodian.run_log for fix in run["corrections"]]
            new = [f"{fix['errors'][0]}: {one}" for fix in fixes for one in fix["actions"] or ()]
            totals = {"remedies": remedies + new, "cpu_s": earlier.cpu_s + worker.cpu_s}
            return read_result(folder).model_copy(update=totals)

        def save() -> None:
            if saver:
                saver.keep_logs(zip_logs(folder))
                result = so_far()
                saver.keep_state(zip_state(folder, result), result.headway() > earlier.headway())

        worker = _WorkerJob(engine, save)
        most = 1 + sum(map(len, LADDERS.values()))
        custodian = Custodian(list(handlers), [worker], max_errors=most, directory=str(folder))
        try:
            with suppress(CustodianError):  # A handler gave up, and the result has its failure.
                custodian.run()
        except BaseException:
            with suppress(Exception):  # The first error is the one to tell of.
                save()
            raise
        result = so_far()
        if saver and not result.is_final():
            save()
        elif keeper:
            keeper.keep_logs(zip_logs(folder))
        for name in result.files:
            files_dir.mkdir(parents=True, exist_ok=True)
            shutil.move(folder / name, files_dir / name)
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
        metal_bonds=Geometry(request.symbols, np.array(request.coordinates_angstrom)).metal_bonds(),
        engine_data=engine.engine_data(request),
    )


class _WorkerJob(Job):
    """One run of the worker, and the checks on its result that are the same for every engine."""

    def __init__(self, engine: Engine, save: Callable[[], None]) -> None:
        self.engine, self._save = engine, save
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
        write_result(folder, start := read_result(folder).model_copy(update={"finished": False}))
        with (folder / _LOG_FILE).open("ab") as log:
            begin = log.tell()
            returncode = self._wait(folder, job.attempt.threads, log)
            words = tail(folder / _LOG_FILE, min(log.tell() - begin, 2000)).decode(errors="replace")

        result = read_result(folder)
        if not result.finished and (missing := _NO_START.search(words)):
            raise OSError(f"{self.engine.name} can't start on this machine: {missing[0]}")
        if not result.finished:
            result = start if self.engine.method else result
            result.failure = _crash(returncode, words.strip())
        if result.failures() and _NO_SPACE.search(f"{words} {result.failures()}"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        for point in result.points:
            point.failure = point.failure or _spin_contamination(point)
        result.failure = _lost_ligand(job.request, result) or result.failure
        write_result(folder, result)

    def _wait(self, folder: Path, threads: int, log: BinaryIO) -> int:
        spent_s, saved = self.cpu_s, (folder / OUTPUT_FILE).stat().st_mtime_ns

        def checkpoint() -> None:
            nonlocal saved
            if (stamp := (folder / OUTPUT_FILE).stat().st_mtime_ns) != saved:
                with suppress(psutil.NoSuchProcess):
                    self.cpu_s = spent_s + sum(psutil.Process(process.pid).cpu_times()[:4])
                self._save()
                saved = stamp

        with subprocess.Popen(
            self.engine.command(),
            cwd=folder,
            env=os.environ | self.engine.environment(threads),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        ) as process:
            try:
                with every(Settings().checkpoint_s, checkpoint):
                    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
            finally:
                os.kill(process.pid, signal.SIGKILL)  # Nothing to one that has ended.
                _, status, usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(status)
                self.cpu_s = spent_s + usage.ru_utime + usage.ru_stime
        return process.returncode


def _crash(returncode: int, last_words: str) -> Failure:
    if _NO_MEMORY.search(last_words):
        return Failure(kind="out_of_memory", message="The worker ran out of memory.")
    if returncode < 0:
        message = f"The worker was ended by signal {-returncode} ({signal.strsignal(-returncode)})."
        return Failure(kind="killed", message=message)
    last_line = last_words.rpartition("\n")[2]
    message = f"The worker stopped with status {returncode}: {last_line}"
    return Failure(kind="engine_error", message=message)


def _spin_contamination(point: Point) -> Failure | None:
    pure = (point.state.multiplicity**2 - 1) / 4
    if point.s_squared is None or abs(point.s_squared - pure) <= MAX_SPIN_CONTAMINATION:
        return None
    message = f"⟨S²⟩ is {point.s_squared:.2f}, where a pure state has {pure:g}."
    return Failure(kind="spin_contamination", message=message)


def _lost_ligand(request: Request, result: Result) -> Failure | None:
    if result.coordinates_angstrom is None:
        return None
    start, end = np.array([request.coordinates_angstrom, result.coordinates_angstrom])
    reason = check_positions(request.symbols, start, end)
    # Other distortions may be just what the caller is after.
    if reason and "left the metal" in reason:
        return Failure(kind="bad_geometry", message=reason)
    return None
