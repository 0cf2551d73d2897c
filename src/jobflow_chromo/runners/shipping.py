"""Jobs as text for workers that share no disk: the files that they name travel in the store."""

import hashlib
import json
from pathlib import Path
from typing import Any

from jobflow import JobStore
from monty.json import MontyDecoder, jsanitize
from platformdirs import user_cache_path

from jobflow_chromo.jobs.blobs import Blob
from jobflow_chromo.readers.atomic import replacing

_STORED = "stored:"


def pack(thing: Any, store: JobStore) -> str:
    """Serialise a Job or a Maker, and store each file that a part names as its ``location``."""

    def stored(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(stored, part))
        if not isinstance(part, dict):
            return part
        part = {key: stored(value) for key, value in part.items()}
        if not (location := _location(part)) or not (path := Path(location)).is_file():
            return part
        if path.parent.parent == _files():
            digest = path.parent.name
        else:
            digest = hashlib.sha256(content := path.read_bytes()).hexdigest()
            if not (blob := Blob(store, f"file/{digest}")).exists():
                blob.write(content)
        return part | {"location": f"{_STORED}{digest}/{path.name}"}

    return json.dumps(stored(jsanitize(thing, strict=True, enum_values=True)))


def unpack(text: str, store: JobStore) -> Any:
    """Rebuild what was packed, with its files in this machine's cache."""

    def fetched(part: dict[str, Any]) -> dict[str, Any]:
        if not (location := _location(part)).startswith(_STORED):
            return part
        digest, name = Path(location.removeprefix(_STORED)).parts
        if not (path := _files() / digest / name).exists():
            if (content := Blob(store, f"file/{digest}").read()) is None:
                raise OSError(f"{name} is missing from this worker's data store")
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(content)
        return part | {"location": str(path)}

    return MontyDecoder().process_decoded(json.loads(text, object_hook=fetched))


def _location(part: dict[str, Any]) -> str:
    location = part.get("location")
    return location if "@class" in part and isinstance(location, str) else ""


def _files() -> Path:
    return user_cache_path("jobflow-chromo").resolve() / "files"
