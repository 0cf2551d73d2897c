"""Run a campaign on this machine's cores."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, cast

import psutil
from jobflow import Flow, Job
from loky import ProcessPoolExecutor
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from jobflow_chromo.engines.allocation import engine_memory_gb, usable_cores
from jobflow_chromo.engines.settings import Settings
from jobflow_chromo.flows.campaign import CampaignMaker
from jobflow_chromo.jobs.evaluation import EvaluationMaker
from jobflow_chromo.jobs.interruption import GRACE_S, interrupt
from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.runners.folder import CAMPAIGN_ID, about, locked, open_store
from jobflow_chromo.runners.mongo import Pointer
from jobflow_chromo.schemas.campaign import Campaign
from jobflow_chromo.schemas.errors import InputError

MOST_WORKERS = 1024

_dismissed = threading.Event()


def run_campaign(
    maker: CampaignMaker, folder: Path | str, workers: int | None = None, progress: bool = True
) -> Campaign:
    """Run a campaign in a folder, or resume the one that is there.

    Parameters
    ----------
    maker
        The campaign. Against a stored one, only its `generations` and its packing may differ.
    folder
        Where the store is kept; created if need be.
    workers
        How many jobs run side by side. By default one a core; fewer share the cores as threads.
    progress
        Whether to show a bar on standard error.
    """
    workers, share = share_machine(workers)
    maker = replace(maker, campaign_id=CAMPAIGN_ID, pack=max(maker.pack, 1))
    bar = _bar(progress)
    with locked(folder, create=True) as path:
        if Pointer.read(path):
            raise InputError(f"{folder}: the campaign is on FireWorks; chromo fetch moves it here")
        with open_store(path) as store:
            ledger, header = Ledger(store, CAMPAIGN_ID), maker.header()
            with about(path):
                ledger.open(header)
            done = sum(record.evaluation is not None for record in ledger.campaign().records)
            task = bar.add_task("evaluating", total=max(header.planned, done), completed=done)

            def advance(output: Any) -> None:
                bar.advance(task, output.get(EvaluationMaker.name, 0))

            with bar:
                _run_all(_jobs(maker.make()), path, workers, share, advance)
                bar.update(task, total=len((campaign := ledger.campaign()).records))
            return campaign


def run_flow(flow: Flow, folder: Path, workers: int | None = None, progress: bool = True) -> None:
    """Run any Flow's jobs side by side, on the embedded store of a folder that is `locked`."""
    with _bar(progress) as bar:
        task = bar.add_task(flow.name, total=len(flow.jobs))
        _run_all(_jobs(flow), folder, *share_machine(workers), lambda _: bar.advance(task))


def _bar(shown: bool) -> Progress:
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), disable=not shown)


def share_machine(workers: int | None) -> tuple[int, dict[str, str]]:
    """Decide the number of workers, and each one's settings where the user has left them open."""
    settings = Settings()
    given = settings.model_fields_set
    if workers is None:
        workers = max(usable_cores() // (settings.threads if "threads" in given else 1), 1)
    if not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"workers is {workers}, but must be between 1 and {MOST_WORKERS}")
    memory_gb = engine_memory_gb() or 0.8e-9 * psutil.virtual_memory().total
    share = {
        "threads": max(usable_cores() // workers, 1),
        "memory_gb": min(settings.memory_gb, memory_gb / workers),
    }
    return workers, {f"CHROMO_{k.upper()}": str(v) for k, v in share.items() if k not in given}


def _run_all(
    waiting: list[Job],
    folder: Path,
    workers: int,
    settings: dict[str, str],
    advance: Callable[[Any], None],
) -> None:
    """Run each job once its parents have run, and likewise every job that it adds."""
    theirs, ours = Pipe(duplex=False)
    env = settings | {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}  # Or importing PyTorch counts as one.
    pool = ProcessPoolExecutor(workers, initializer=_follow, initargs=[theirs], env=env)
    parents = {job.uuid: set(job.input_uuids) for job in waiting}
    running: dict[Future[tuple[list[Job], Any]], str] = {}
    try:
        while waiting or running:
            ready = [job for job in waiting if not parents[job.uuid]]
            running |= {pool.submit(_run, job, folder): job.uuid for job in ready}
            waiting = [job for job in waiting if parents[job.uuid]]
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                added, output = future.result()
                parents.pop(uuid := running.pop(future))
                parents |= {job.uuid: set(job.input_uuids) for job in added}
                for job in () if uuid in parents else waiting:  # Unless it has replaced itself.
                    parents[job.uuid].discard(uuid)
                waiting += added
                if not added:
                    advance(output)
    except BrokenExecutor:
        raise OSError("a worker was killed, perhaps for memory; run again to resume") from None
    finally:
        ours.close()
        wait([future for future in running if not future.cancel()], GRACE_S)
        pool.shutdown(kill_workers=True)


def _run(job: Job, folder: Path) -> tuple[list[Job], Any]:
    """Run one job; return the jobs that it adds, and its output."""
    if _dismissed.is_set():
        return [], None
    os.chdir(folder)
    with open_store(folder) as store:
        response = job.run(store)
    added = response.addition or response.replace
    return _jobs(cast("Flow", added)) if added else [], response.output


def _jobs(flow: Flow) -> list[Job]:
    return [job for job, _ in flow.iterflow()]


def _follow(line: Connection) -> None:
    """Make this worker save its work and end once the runner hangs up, however that comes."""
    runner = os.getppid()

    def watch() -> None:
        line.poll(None)
        _dismissed.set()
        interrupt()
        # To end at once would make the pool kill the workers that are still saving.
        end = time.monotonic() + GRACE_S
        while os.getppid() == runner and time.monotonic() < end:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
