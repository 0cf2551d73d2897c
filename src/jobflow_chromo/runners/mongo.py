"""How a folder finds its campaign in MongoDB. Credentials stay in the files that it names."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pymongo
from jobflow import JobStore
from maggma.stores import GridFSStore, MemoryStore, MongoStore
from pydantic import BaseModel, Field, ValidationError
from pymongo.errors import PyMongoError

from jobflow_chromo.jobs.blobs import data_store
from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.readers.atomic import replacing
from jobflow_chromo.readers.text import read_bytes
from jobflow_chromo.readers.yaml import read_yaml
from jobflow_chromo.runners.jobflow_file import jobflow_settings
from jobflow_chromo.schemas.campaign import FORMAT_VERSION
from jobflow_chromo.schemas.errors import InputError, require_known_format

if TYPE_CHECKING:
    from fireworks import LaunchPad

POINTER_FILE = "cluster.json"
INSTALL_COMMAND = "micromamba create -p ./.mongodb -c conda-forge mongodb"
_ANSWER_S = 15


class _Versioned(BaseModel):
    format_version: int = FORMAT_VERSION


class Pointer(_Versioned):
    """The contents of `POINTER_FILE`."""

    campaign_id: str
    launchpad: Path
    jobflow: Path | None = Field(description="None if the store is in the LaunchPad's database.")

    @classmethod
    def read(cls, folder: Path | str) -> Self | None:
        """Return a folder's pointer, if it has one."""
        if not (path := Path(folder, POINTER_FILE)).exists():
            return None
        try:
            text = read_bytes(path, 1)
            version = _Versioned.model_validate_json(text).format_version
            require_known_format(version, FORMAT_VERSION, str(path))
            return cls.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(": ".join(map(str, [path, *first["loc"], first["msg"]]))) from None

    def write(self, folder: Path) -> None:
        """Replace the folder's pointer atomically."""
        with replacing(folder / POINTER_FILE) as file:
            file.write(f"{self.model_dump_json(indent=2)}\n".encode())

    @contextmanager
    def connect(self, new: bool = False) -> Iterator[tuple[LaunchPad, Ledger]]:
        """Open the LaunchPad and the campaign. A fault of the server is an `OSError`."""
        launchpad = _launchpad(self.launchpad)
        store = _store_of(self.jobflow) if self.jobflow else store_beside(launchpad)
        source = self.launchpad
        try:
            with launchpad.connection, store:
                ledger = Ledger(store, self.campaign_id)
                # Workers may be set to wait out a restart, but a person should get an answer.
                with pymongo.timeout(_ANSWER_S):
                    launchpad.fw_id_assigner.find_one()
                    source = self.jobflow or source
                    header = ledger.header()
                if header is None and not new:
                    raise InputError(f"{source}: its database has no campaign {self.campaign_id}")
                yield launchpad, ledger
        except PyMongoError as error:
            raise OSError(f"the MongoDB of {source}: {_cause(error)}") from None


def _cause(error: PyMongoError) -> str:
    """Shorten the driver's message, and add the remedy if no server answers on this machine."""
    cause = re.split(r", Timeout: |, full error| \(conf", str(error))[0]
    if not re.match(r"(localhost|127\.0\.0\.1):.*Connection refused", cause):
        return cause
    if shutil.which("mongod") or shutil.which("mongod", path=Path(sys.executable).parent):
        return f"{cause}; start mongod"
    return f"{cause}; install MongoDB with `{INSTALL_COMMAND}` and start .mongodb/bin/mongod"


def configured_store() -> Path | None:
    """Return jobflow's settings file, if that names a MongoDB."""
    settings = jobflow_settings()
    return Path(settings.CONFIG_FILE).resolve() if _is_mongodb(settings.JOB_STORE) else None


def store_beside(launchpad: LaunchPad) -> JobStore:
    """Make a store in a LaunchPad's own database."""
    login: dict[str, Any] = {"uri": launchpad.host}
    if not launchpad.uri_mode:
        login = {name: getattr(launchpad, name) or "" for name in ("username", "password")}
        login |= {"host": launchpad.host, "port": launchpad.port}
        login |= {"auth_source": launchpad.authsource}
    options = {"journal": True} | launchpad.mongoclient_kwargs
    login |= {"database": launchpad.name, "mongoclient_kwargs": options}
    data = GridFSStore(collection_name="chromo_blobs", **login)
    return JobStore(MongoStore(collection_name="chromo_outputs", **login), {"data": data})


def _is_mongodb(store: JobStore) -> bool:
    docs = store.docs_store
    return isinstance(docs, MongoStore) and not isinstance(docs, MemoryStore)


def _store_of(path: Path) -> JobStore:
    store = jobflow_settings(path).JOB_STORE
    if not _is_mongodb(store):
        raise InputError(f"{path}: it is missing, or its JOB_STORE is no MongoDB")
    if data_store(store) is None:
        raise InputError(f"{path}: JOB_STORE needs a GridFSStore as additional_stores.data")
    return store


def _launchpad(path: Path) -> LaunchPad:
    from fireworks import LaunchPad

    settings = read_yaml(path, secret=True) | {"logdir": None, "strm_lvl": "ERROR"}
    if "host" not in settings:
        raise InputError(f"{path}: the key 'host' is missing, so it is no LaunchPad file")
    try:
        return LaunchPad.from_dict(settings)
    except TypeError, ValueError, PyMongoError:  # Their messages may quote the password.
        raise InputError(f"{path}: MongoDB can't use its host, port, name or login") from None
