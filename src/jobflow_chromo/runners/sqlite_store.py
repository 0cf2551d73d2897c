"""The embedded store: maggma's interface on one SQLite file."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import bson
import pydash
from maggma.core import Sort, Store
from mongomock_ng.filtering import filter_applies, resolve_sort_key

from jobflow_chromo.schemas.campaign import FORMAT_VERSION
from jobflow_chromo.schemas.errors import require_known_format

Document = dict[str, Any]
Fields = dict[str, Any] | list[str] | None
Order = dict[str, Sort | int] | None

_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS documents (
    collection TEXT, key, identity TEXT, document BLOB, PRIMARY KEY (collection, key, identity)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class SQLiteStore(Store):
    """A store that several processes can share, and that a kill can't damage.

    Documents are BSON, as in MongoDB. A query on `key`, by value or with ``$in``, uses an index;
    any other reads the whole collection.

    Parameters
    ----------
    path
        The database file, created if need be. Its ``user_version`` is the format version.
    collection
        The name under which this store's documents are kept in the file.
    """

    def __init__(self, path: str, collection: str = "jobs", key: str = "uuid") -> None:
        self.path = str(Path(path).resolve())
        self.collection = collection
        self._database: sqlite3.Connection | None = None
        super().__init__(key=key)

    @property
    def name(self) -> str:
        """The file and the collection."""
        return f"sqlite://{self.path}/{self.collection}"

    @property
    def _collection(self) -> sqlite3.Connection:
        if self._database is None:
            # The default journal, since a write-ahead log is unsafe on network file systems.
            database = sqlite3.connect(self.path, timeout=600, check_same_thread=False)
            (version,) = database.execute("PRAGMA user_version").fetchone()
            require_known_format(version, FORMAT_VERSION, self.path)
            if not version:
                database.executescript(_SCHEMA)
            self._database = database
        return self._database

    def connect(self, force_reset: bool = False) -> None:
        """Open the file, and check its format version."""
        if force_reset:
            self.close()
        _ = self._collection

    def close(self) -> None:
        """Close the file."""
        if self._database is not None:
            self._database.close()
            self._database = None

    def count(self, criteria: Document | None = None) -> int:
        """Count the documents that match."""
        return len(self._matching(criteria))

    def query(
        self,
        criteria: Document | None = None,
        properties: Fields = None,
        sort: Order = None,
        skip: int = 0,
        limit: int = 0,
    ) -> Iterator[Document]:
        """Yield the documents that match a MongoDB query, cut down to `properties`."""
        documents = list(self._matching(criteria).values())
        for name, way in reversed((sort or {}).items()):
            descending = Sort(way) == Sort.Descending
            documents.sort(key=lambda d: resolve_sort_key(name, d), reverse=descending)
        if isinstance(properties, dict):
            properties = [name for name, wanted in properties.items() if wanted]
        for document in documents[skip : skip + limit if limit else None]:
            if not properties:
                yield document
            elif any("." in name for name in properties):
                yield pydash.pick(document, *properties)
            else:  # Several times as fast.
                yield {name: document[name] for name in properties if name in document}

    def update(self, docs: list[Document] | Document, key: list[str] | str | None = None) -> None:
        """Insert documents, or replace those equal in the `key` fields, in one transaction."""
        fields = sorted({*pydash.to_list(key or [], split_strings=False)} - {self.key})
        rows = [
            (self.collection, doc[self.key], repr([doc[f] for f in fields]), bson.encode(doc))
            for doc in (docs if isinstance(docs, list) else [docs])
        ]
        with self._writing() as database:
            database.executemany("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)", rows)

    def remove_docs(self, criteria: Document) -> None:
        """Delete the documents that match."""
        rows = [(rowid,) for rowid in self._matching(criteria)]
        with self._writing() as database:
            database.executemany("DELETE FROM documents WHERE rowid = ?", rows)

    def ensure_index(self, key: str, unique: bool = False) -> bool:
        """Say whether the field is indexed: only the store's key is."""
        return key == self.key

    def groupby(
        self,
        keys: list[str] | str,
        criteria: Document | None = None,
        properties: Fields = None,
        sort: Order = None,
        skip: int = 0,
        limit: int = 0,
    ) -> Iterator[tuple[Document, list[Document]]]:
        """Yield the values of `keys`, and the matching documents that have them."""
        names = [keys] if isinstance(keys, str) else keys
        fields = [*properties, *names] if properties else None
        found = self.query(criteria, fields, sort, skip, limit)
        ordered = sorted(found, key=lambda d: [resolve_sort_key(name, d) for name in names])
        for values, group in groupby(ordered, key=lambda d: pydash.pick(d, *names)):
            yield values, list(group)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._collection as database:
                yield database
        except sqlite3.OperationalError as error:  # A full disk, say.
            raise OSError(f"{self.path}: {error}") from error

    def _matching(self, criteria: Document | None) -> dict[int, Document]:
        rest = dict(criteria or {})
        select = "SELECT rowid, document FROM documents WHERE collection = ?"
        arguments = [self.collection]
        wanted = rest.get(self.key)
        if isinstance(wanted, str) or (isinstance(wanted, dict) and wanted.keys() == {"$in"}):
            del rest[self.key]
            select += " AND key IN (SELECT value FROM json_each(?))"
            arguments.append(json.dumps([wanted] if isinstance(wanted, str) else wanted["$in"]))
        rows = self._collection.execute(select, arguments).fetchall()
        documents = ((rowid, bson.decode(blob)) for rowid, blob in rows)
        return {rowid: d for rowid, d in documents if not rest or filter_applies(rest, d)}
