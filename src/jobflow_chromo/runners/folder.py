"""A campaign's folder: it holds the embedded store, or points to a MongoDB."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from jobflow import JobStore

from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.runners.mongo import Pointer
from jobflow_chromo.runners.sqlite_store import SQLiteStore
from jobflow_chromo.schemas.campaign import Campaign
from jobflow_chromo.schemas.errors import InputError

STORE_FILE, LOCK_FILE = "campaign.sqlite", ".lock"
CAMPAIGN_ID = "local"
"""The embedded store holds one campaign, under this name."""


class FolderInUse(InputError):
    """Another process is changing the campaign."""


def open_store(folder: Path | str) -> JobStore:
    """Open, or create, the embedded jobflow store in a folder."""
    path = str(Path(folder, STORE_FILE))
    store = JobStore(SQLiteStore(path), additional_stores={"data": SQLiteStore(path, "data")})
    try:
        store.connect()
    except sqlite3.OperationalError as error:
        raise OSError(f"{path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error}") from error
    return store


@contextmanager
def open_ledger(folder: Path | str) -> Iterator[Ledger]:
    """Open the campaign that a folder holds or points to."""
    if pointer := Pointer.read(folder):
        with pointer.connect() as (_, ledger):
            yield ledger
    elif Path(folder, STORE_FILE).is_file():
        with open_store(folder) as store:
            yield Ledger(store, CAMPAIGN_ID)
    else:
        raise InputError(f"{folder}: no campaign here ({STORE_FILE} is missing)")


def load_campaign(folder: Path | str) -> Campaign:
    """Read the campaign that a folder holds or points to, finished or not."""
    with open_ledger(folder) as ledger:
        return ledger.campaign()


@contextmanager
def locked(folder: Path | str, create: bool = False) -> Iterator[Path]:
    """Keep other runs and commands from changing a folder's campaign; give its full path."""
    path = Path(folder).resolve()
    if path.exists() and not path.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    if not (create or path.exists()):
        raise InputError(f"{folder}: no campaign here (there is no such folder)")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise FolderInUse(f"{folder}: another run is using this campaign") from None
    with lock:
        yield path


@contextmanager
def about(folder: Path | str) -> Iterator[None]:
    """Name the folder in the block's complaints about input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None
