"""A campaign's folder on disk."""

import sqlite3
from pathlib import Path

from jobflow import JobStore

from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.runners.sqlite_store import SQLiteStore
from jobflow_chromo.schemas.campaign import Campaign
from jobflow_chromo.schemas.errors import InputError

STORE_FILE = "campaign.sqlite"
CAMPAIGN_ID = "local"
"""A folder holds one campaign, under this name."""


def open_store(folder: Path | str) -> JobStore:
    """Open, or create, the jobflow store in a folder."""
    path = str(Path(folder, STORE_FILE))
    store = JobStore(SQLiteStore(path), additional_stores={"data": SQLiteStore(path, "data")})
    try:
        store.connect()
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error}") from error
    return store


def load_campaign(folder: Path | str) -> Campaign:
    """Read the campaign in a folder, finished or not."""
    if not Path(folder, STORE_FILE).is_file():
        raise InputError(f"{folder}: no campaign here ({STORE_FILE} is missing)")
    with open_store(folder) as store:
        return Ledger(store, CAMPAIGN_ID).campaign()
