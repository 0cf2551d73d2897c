"""Bytes of any size, kept under a name in a jobflow store's ``data`` store."""

from base64 import b64decode, b64encode
from dataclasses import dataclass

from jobflow import JobStore
from maggma.core import Store


def data_store(store: JobStore) -> Store | None:
    """Return the store for large things, if there is one."""
    try:
        # Not with get: jobflow's default makes it on demand.
        return store.additional_stores["data"]  # type: ignore[has-type]
    except KeyError:
        return None


@dataclass
class Blob:
    """One of them. Without a data store it is never there."""

    store: JobStore
    name: str

    def exists(self) -> bool:
        """Say whether it is stored."""
        data = data_store(self.store)
        return data is not None and data.count({"blob_uuid": self.name}) > 0

    def read(self) -> bytes | None:
        """Return the content, if it is stored."""
        data = data_store(self.store)
        found = None if data is None else data.query_one({"blob_uuid": self.name})
        return b64decode(found["data"]) if found else None

    def write(self, content: bytes) -> None:
        """Store the content, as text, since maggma's GridFS holds JSON."""
        if (data := data_store(self.store)) is not None:
            data.update({"blob_uuid": self.name, "data": b64encode(content).decode()})

    def remove(self) -> None:
        """Delete it."""
        if (data := data_store(self.store)) is not None:
            data.remove_docs({"blob_uuid": self.name})
