"""Submit a campaign to FireWorks, and look after it there."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from jobflow_chromo.engines.settings import Settings
from jobflow_chromo.flows.campaign import CampaignMaker
from jobflow_chromo.jobs.blobs import data_store
from jobflow_chromo.jobs.ledger import Ledger, require_same_recipe
from jobflow_chromo.runners.firetask import Submission
from jobflow_chromo.runners.folder import (
    CAMPAIGN_ID,
    STORE_FILE,
    FolderInUse,
    about,
    locked,
    open_store,
)
from jobflow_chromo.runners.mongo import POINTER_FILE, Pointer, configured_store
from jobflow_chromo.runners.moving import copy_campaign
from jobflow_chromo.runners.queue_state import Queue
from jobflow_chromo.runners.shipping import pack
from jobflow_chromo.schemas.campaign import CampaignHeader, Turn
from jobflow_chromo.schemas.defaults import SILENT_MINUTES
from jobflow_chromo.schemas.errors import InputError

_PATIENCE_BEATS = 4


def submit_campaign(maker: CampaignMaker, folder: Path | str, launchpad: Path | str) -> str:
    """Add a campaign to a LaunchPad, or resume or extend the one there. Return its name there.

    Parameters
    ----------
    maker
        The campaign. Against a stored one, the same may differ as for `run_campaign`.
    folder
        It then points to the campaign. One that was run in it is moved to MongoDB.
    launchpad
        The LaunchPad's file. Results go to jobflow's ``JOB_STORE`` if that is a MongoDB, and
        otherwise to the LaunchPad's own database.
    """
    header = maker.header()
    with locked(folder, create=True) as path:
        file = Path(launchpad).resolve()
        if old := Pointer.read(path):
            # Once made, the choice of store holds: the settings file may merely have moved.
            jobflow = old.jobflow and (configured_store() or old.jobflow)
            pointer = old.model_copy(update={"launchpad": file, "jobflow": jobflow})
        else:
            name = f"{re.sub(r'[^A-Za-z0-9]+', '-', path.name)[:40]}-{uuid4().hex[:8]}"
            pointer = Pointer(campaign_id=name, launchpad=file, jobflow=configured_store())
        with pointer.connect(new=not old) as (pad, ledger), about(folder):
            submission = Submission(pad, ledger, beside=pointer.jobflow is None)
            if not old:
                _move_in(path, ledger, header)
            _open(submission, replace(maker, campaign_id=ledger.campaign_id), header, pointer, path)
    return pointer.campaign_id


def _move_in(folder: Path, ledger: Ledger, header: CampaignHeader) -> None:
    if (folder / STORE_FILE).exists():
        with open_store(folder) as store:
            if stored := (local := Ledger(store, CAMPAIGN_ID)).header():
                require_same_recipe(stored.recipe, header.recipe)
                copy_campaign(local, ledger)
    ledger.set_turn(Turn())


def _open(
    submission: Submission,
    maker: CampaignMaker,
    header: CampaignHeader,
    pointer: Pointer,
    folder: Path,
) -> None:
    ledger, queue = submission.ledger, Queue(submission)
    if stored := ledger.header():
        require_same_recipe(stored.recipe, header.recipe)
    queue.prepare()
    if (data := data_store(ledger.store)) is not None:
        data.ensure_index("blob_uuid")
    packed = pack(maker, ledger.store).encode()
    is_same = submission.maker.read() == packed
    is_done = is_same and stored and stored.finished
    if not is_done:
        submission.maker.write(packed)
        ledger.open(header)
    pointer.write(folder)
    turn = ledger.turn()
    goes_on = queue.is_under_way(turn) if is_same else queue.is_evaluating(turn)
    if not is_done and (queue.is_paused(turn) or not goes_on):
        queue.restart()


def recover_campaign(folder: Path | str, silent_minutes: float = SILENT_MINUTES) -> list[str]:
    """Put back a submitted campaign's lost and fizzled Fireworks, and say what was done.

    It does nothing to a campaign that is well, paused or finished, or while another command is at
    work on the folder.
    """
    if not 0 < silent_minutes <= 1e6:
        raise InputError(f"the minutes of silence are {silent_minutes}, but must be above 0")
    try:
        with locked(folder), queue_of(folder) as (queue, ledger):
            done = queue.mend(60 * silent_minutes)
            if queue.is_under_way(turn := ledger.turn()) or queue.is_paused(turn):
                return done
            if (header := ledger.header()) and not header.finished:
                queue.restart()
                done.append("started the campaign again, since none of its Fireworks could run")
            return done
    except FolderInUse:
        return []


def pause_campaign(folder: Path | str) -> int:
    """Stop a submitted campaign until it is submitted again. Its jobs save their work first.

    Returns the number of Fireworks that still count as running after four heartbeats.
    """
    with locked(folder), queue_of(folder) as (queue, _):
        return queue.pause(_PATIENCE_BEATS * Settings().heartbeat_s)


def fetch_campaign(folder: Path | str) -> None:
    """Pause a submitted campaign, and move it into its folder. MongoDB keeps its copy."""
    with locked(folder) as path, queue_of(folder) as (queue, ledger), open_store(path) as store:
        queue.pause(_PATIENCE_BEATS * Settings().heartbeat_s)
        local = Ledger(store, CAMPAIGN_ID)
        if (here := local.header()) and (there := ledger.header()):
            with about(path / STORE_FILE):
                require_same_recipe(here.recipe, there.recipe)
        copy_campaign(ledger, local)
        local.set_turn(Turn())
        (path / POINTER_FILE).unlink()


@contextmanager
def queue_of(folder: Path | str) -> Iterator[tuple[Queue, Ledger]]:
    """Open the Fireworks and the ledger of the campaign that a folder points to."""
    if (pointer := Pointer.read(folder)) is None:
        raise InputError(f"{folder}: no submitted campaign here ({POINTER_FILE} is missing)")
    with pointer.connect() as (pad, ledger):
        yield Queue(Submission(pad, ledger, beside=pointer.jobflow is None)), ledger
