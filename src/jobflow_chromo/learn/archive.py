"""Named arrays and lists of text in a zip file. Nothing in it is pickled."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

Part = dict[str, Any]
"""Arrays, and anything that JSON can hold."""

_MOST_BYTES = 2**32


def to_bytes(parts: Mapping[str, Part]) -> bytes:
    """Pack some parts. The same parts give the same bytes."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            for key, value in part.items():
                is_array = isinstance(value, np.ndarray)
                entry = zipfile.ZipInfo(f"{name}/{key}.{'npy' if is_array else 'json'}")
                entry.compress_type = zipfile.ZIP_DEFLATED
                with archive.open(entry, "w") as file:
                    if is_array:
                        np.save(file, value, allow_pickle=False)
                    else:
                        file.write(json.dumps(value).encode())
    return buffer.getvalue()


def from_bytes(content: bytes) -> dict[str, Part]:
    """Unpack them."""
    parts: dict[str, Part] = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
            raise ValueError(f"it unpacks to more than {_MOST_BYTES >> 30} GB")
        for entry in archive.namelist():
            name, _, key = entry.rpartition(".")[0].partition("/")
            data = archive.read(entry)
            value = np.load(io.BytesIO(data)) if entry.endswith(".npy") else json.loads(data)
            parts.setdefault(name, {})[key] = value
    return parts
