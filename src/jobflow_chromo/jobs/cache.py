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
from jobflow_chromo.schemas.calculation import Attempt, Request, Result

# Another run, or another machine, may well get past these.
_TRANSIENT = {"killed", "out_of_memory", "out_of_time", "engine_error"}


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
    uuid = f"calculation/{digest}"
    folder = files_dir.resolve() / f"orbitals-{digest[:8]}"
    if stored := store.query_one({"uuid": uuid}):
        result = Result.model_validate(stored["output"])
        if all((folder / name).exists() for name in result.files):
            return _with_paths(result, folder)
    result = run_request(engine, request, Attempt(**attempt or {}), folder, handlers)
    if not any(failure.kind in _TRANSIENT for failure in result.failures()):
        store.update({"uuid": uuid, "index": 1, "output": result.model_dump(mode="json")})
    return _with_paths(result, folder)


def _with_paths(result: Result, folder: Path) -> Result:
    return result.model_copy(update={"files": [str(folder / name) for name in result.files]})
