"""What is computed of each molecule of a long list: in parallel, once, and kept on disk."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from platformdirs import user_cache_path
from rdkit import rdBase

from jobflow_chromo.readers.atomic import replacing

Compute = Callable[[Sequence[str]], NDArray[Any]]

_CHUNK = 512


class ChunkCache:
    """The rows that a function of the `chem` package gives for a list of texts.

    A chunk's file is named for its texts, for that package's source and for RDKit's version, so it
    is never stale. Files may be deleted at any time.
    """

    def __init__(self, compute: Compute, texts: Sequence[str]) -> None:
        self._compute, self._texts = compute, texts
        folder = user_cache_path("jobflow-chromo") / f"{compute.__name__}-{_version()}"
        self._paths = [
            folder / f"{digest_of([ascii(list(self._chunk(place)))])}.npz"
            for place in range(-(-len(texts) // _CHUNK))
        ]
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OSError(f"{error}; set XDG_CACHE_HOME to a folder for the cache") from None
        missing = [place for place, path in enumerate(self._paths) if not path.exists()]
        Parallel(-1 if len(missing) > 2 else 1)(
            delayed(_write)(compute, self._chunk(place), self._paths[place]) for place in missing
        )

    def __iter__(self) -> Iterator[Any]:
        for place in range(len(self._paths)):
            yield from self._read(place).tolist()

    def __getitem__(self, indices: NDArray[np.int64]) -> NDArray[Any]:
        """Return rows, holding one chunk at a time."""
        chunks, within = np.divmod(indices, _CHUNK)
        order = np.argsort(chunks, kind="stable")
        places, starts = np.unique(chunks[order], return_index=True)
        wanted = zip(places.tolist(), np.split(within[order], starts[1:]), strict=False)
        parts = [self._read(place)[rows] for place, rows in wanted] or [self._compute([])]
        return np.concatenate(parts)[np.argsort(order)]

    def _chunk(self, place: int) -> Sequence[str]:
        return self._texts[place * _CHUNK : (place + 1) * _CHUNK]

    def _read(self, place: int) -> NDArray[Any]:
        if not self._paths[place].exists():
            _write(self._compute, self._chunk(place), self._paths[place])
        with np.load(self._paths[place]) as file:
            return np.asarray(file["rows"])


def rows_of(compute: Compute, texts: Sequence[str]) -> NDArray[Any]:
    """Return a function's rows for some texts: through a `ChunkCache` only if they are many."""
    if len(texts) <= _CHUNK:
        return compute(texts)
    return ChunkCache(compute, texts)[np.arange(len(texts))]


def digest_of(texts: Sequence[str]) -> str:
    """Return a name for a list of texts."""
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:32]


@cache
def _version() -> str:
    sources = [file for file in files("jobflow_chromo.chem").iterdir() if file.name.endswith(".py")]
    return digest_of([rdBase.rdkitVersion, *sorted(file.read_text("utf-8") for file in sources)])[
        :8
    ]


def _write(compute: Compute, texts: Sequence[str], path: Path) -> None:
    rows = compute(texts)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        np.savez_compressed(file, rows=rows)
