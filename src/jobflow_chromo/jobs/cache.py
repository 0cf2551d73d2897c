"""Engine results, addressed by their content."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from custodian.custodian import ErrorHandler
from jobflow import JobStore
from monty.json import jsanitize

from jobflow_chromo.engines.base import Engine
from jobflow_chromo.engines.execution import run_request
from jobflow_chromo.jobs.blobs import Blob
from jobflow_chromo.jobs.stint import CURRENT_STINT
from jobflow_chromo.schemas.calculation import Attempt, Request, Result
from jobflow_chromo.schemas.campaign import Log


def run_cached(
    store: JobStore,
    engine: Engine,
    request: Request,
    files_dir: Path,
    handlers: Sequence[ErrorHandler] | None = None,
    attempt: dict[str, Any] | None = None,
) -> Result:
    """Return the stored result of a request, or run it and store that.

    Orbital files go to a folder of their own in `files_dir`, and the result has their full paths.
    If they have gone, the request is run again. Other `handlers`, or another first `attempt`, may
    fail where the usual ones don't, so their results are kept apart.
    """
    parts = jsanitize([engine, *(handlers or ())], strict=True)
    content = [
        [{key: value for key, value in part.items() if key != "@version"} for part in parts],
        handlers is None,
        request.model_dump(mode="json"),
        *([attempt] if attempt else []),
    ]
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    uuid = calculation_name(digest)
    folder = files_dir.resolve() / f"orbitals-{digest[:8]}"
    keeper = _StoreKeeper(store, digest, request.task)
    if stored := store.query_one({"uuid": uuid}):
        result = Result.model_validate(stored["output"])
        if all((folder / name).exists() for name in result.files):
            keeper.note_use()
            return _with_paths(result, folder)
    result = run_request(engine, request, Attempt(**attempt or {}), folder, handlers, keeper)
    if result.is_final():
        store.update({"uuid": uuid, "index": 1, "output": result.model_dump(mode="json")})
        keeper.forget_state()
    return _with_paths(result, folder)


def forget_failure(store: JobStore, digest: str) -> None:
    """Remove a stored result if it gave nothing, so that its request is run again."""
    if stored := store.query_one(query := {"uuid": calculation_name(digest)}):
        result = Result.model_validate(stored["output"])
        if result.failure or all(point.failure for point in result.points):
            store.docs_store.remove_docs(query)


def calculation_name(digest: str) -> str:
    """Name a request's result in the store and, while it is unfinished, its state's `Blob`."""
    return f"calculation/{digest}"


class _StoreKeeper:
    """Keeps a calculation's state, and its logs: with its candidate's, if it is in a campaign."""

    def __init__(self, store: JobStore, digest: str, task: str) -> None:
        self._store, self._digest, self._task = store, digest, task
        self._blob, self._has_state = Blob(store, calculation_name(digest)), False
        self._stint = CURRENT_STINT.get()

    def state(self) -> bytes | None:
        archive = self._blob.read()
        self._has_state = archive is not None
        return archive

    def keep_state(self, archive: bytes, is_further: bool) -> None:
        self._has_state = True
        self._blob.write(archive)
        if self._stint and is_further:
            self._stint.note_headway()

    def forget_state(self) -> None:
        if self._has_state:
            self._blob.remove()

    def note_use(self) -> None:
        """List a stored result among the candidate's, so that it is moved and retried with it."""
        if self._stint and not self._stint.ledger.logs(self._stint.candidate_id, self._digest):
            self.keep_logs(b"")

    def keep_logs(self, archive: bytes) -> None:
        if self._stint:
            log = Log(calculation=self._digest, task=self._task, archive=archive)
            self._stint.ledger.add_log(self._stint.candidate_id, log)
        else:
            self._store.update({"uuid": f"log/{self._digest}", "index": 1, "output": archive})


def _with_paths(result: Result, folder: Path) -> Result:
    return result.model_copy(update={"files": [str(folder / name) for name in result.files]})
