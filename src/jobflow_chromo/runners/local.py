"""Run a campaign on this machine's cores."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from pathlib import Path
from typing import cast

import psutil
from filelock import FileLock, Timeout
from jobflow import Flow, Job
from loky import ProcessPoolExecutor
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from jobflow_chromo.engines.settings import Settings, usable_cores
from jobflow_chromo.flows.campaign import CampaignMaker
from jobflow_chromo.jobs.evaluation import EvaluationMaker
from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.runners.folder import CAMPAIGN_ID, open_store
from jobflow_chromo.schemas.campaign import Campaign
from jobflow_chromo.schemas.errors import InputError

MOST_WORKERS = 1024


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
    workers, share = _share_machine(workers)
    folder = Path(folder).resolve()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    maker = replace(maker, campaign_id=CAMPAIGN_ID, pack=max(maker.pack, 1))
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another run is using this campaign") from None

    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), disable=not progress)
    with lock, open_store(folder) as store:
        ledger, header = Ledger(store, CAMPAIGN_ID), maker.header()
        try:
            ledger.open(header)
        except InputError as error:
            raise InputError(f"{folder}: {error}") from None
        done = sum(record.evaluation is not None for record in ledger.records())
        task = bar.add_task("evaluating", total=max(header.planned, done), completed=done)
        share["LOKY_MAX_MEMORY_LEAK_SIZE"] = "4e9"  # Or it takes importing PyTorch for a leak.
        pool = ProcessPoolExecutor(workers, initializer=_follow, initargs=[os.getpid()], env=share)
        try:
            with bar:
                _drain(pool, _jobs(maker.make()), folder, lambda n: bar.advance(task, n))
        finally:
            pool.shutdown(kill_workers=True)
        return ledger.campaign()


def _share_machine(workers: int | None) -> tuple[int, dict[str, str]]:
    """Decide the number of workers, and each one's settings where the user has left them open."""
    settings = Settings()
    given = settings.model_fields_set
    if workers is None:
        workers = max(usable_cores() // (settings.threads if "threads" in given else 1), 1)
    if not 1 <= workers <= MOST_WORKERS:
        raise InputError(f"workers is {workers}, but must be between 1 and {MOST_WORKERS}")
    share = {
        "threads": max(usable_cores() // workers, 1),
        "memory_gb": min(settings.memory_gb, 0.8e-9 * psutil.virtual_memory().total / workers),
    }
    return workers, {f"CHROMO_{k.upper()}": str(v) for k, v in share.items() if k not in given}


def _drain(
    pool: ProcessPoolExecutor, waiting: list[Job], folder: Path, advance: Callable[[int], None]
) -> None:
    """Run each job once its parents have run, and likewise every job that it adds."""
    parents = {job.uuid: set(job.input_uuids) for job in waiting}
    running: dict[Future[tuple[list[Job], int]], str] = {}
    while waiting or running:
        running |= {pool.submit(_run, j, folder): j.uuid for j in waiting if not parents[j.uuid]}
        waiting = [job for job in waiting if parents[job.uuid]]
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            added, evaluated = future.result()
            uuid = running.pop(future)
            for job in waiting:
                parents[job.uuid].discard(uuid)
            parents |= {job.uuid: set(job.input_uuids) for job in added}
            waiting += added
            advance(evaluated)


def _run(job: Job, folder: Path) -> tuple[list[Job], int]:
    """Run one job; return the jobs that it adds, and how many candidates it evaluated."""
    os.chdir(folder)
    with open_store(folder) as store:
        response = job.run(store)
    if response.addition is not None:
        return _jobs(cast("Flow", response.addition)), 0
    return [], response.output.get(EvaluationMaker.name, 0)


def _jobs(flow: Flow) -> list[Job]:
    return [job for job, _ in flow.iterflow()]


def _follow(runner: int) -> None:
    """Make this worker end when the runner does, however that ends."""

    def watch() -> None:
        while os.getppid() == runner:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()
