"""The folder in which a worker runs, and what is kept of it."""

import io
import os
import shutil
import socket
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol

import psutil

from jobflow_chromo.engines.worker import INPUT_FILE, OUTPUT_FILE
from jobflow_chromo.schemas.calculation import Result

_LOG_BYTES = 2**21  # Of the end of each file, so that MongoDB can hold them all in one document.


class Keeper(Protocol):
    """Where a calculation's files outlive their scratch folder, as zip archives."""

    def state(self) -> bytes | None:
        """Return the state that an unfinished run saved, if any."""

    def keep_state(self, archive: bytes, is_further: bool) -> None:
        """Keep what another machine needs to go on, which may be further than at the start."""

    def keep_logs(self, archive: bytes) -> None:
        """Keep the input and the logs."""


@contextmanager
def scratch_folder(parent: Path | None) -> Iterator[Path]:
    """Make a folder for the block. A fault of the file system in it is a plain `OSError`."""
    parent = (parent or Path(tempfile.gettempdir())).resolve()
    try:
        parent.mkdir(parents=True, exist_ok=True)
        prefix = f"{_sweep(parent)}{os.getpid()}-"
        with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise OSError(f"a calculation in {parent} (CHROMO_SCRATCH_DIR): {error}") from error


@cache
def _sweep(parent: Path) -> str:
    """Remove the folders of this machine's killed processes, and return their names' prefix."""
    # Containers may share a host name and a disk, and yet not see each other's processes.
    namespace = Path("/proc/self/ns/pid")
    prefix = f"chromo-{socket.gethostname()}-{namespace.exists() and namespace.stat().st_ino}-"
    for folder in parent.glob(f"{prefix}[0-9]*"):
        if not psutil.pid_exists(int(folder.name.removeprefix(prefix).partition("-")[0])):
            shutil.rmtree(folder, ignore_errors=True)
    return prefix


def zip_logs(folder: Path) -> bytes:
    """Compress the worker's input and logs."""
    paths = [folder / INPUT_FILE, *folder.glob("*.log")]
    return _zip({path.name: tail(path, _LOG_BYTES) for path in paths})


def zip_state(folder: Path, result: Result) -> bytes:
    """Compress a result so far, with its files, its reference orbitals and the logs."""
    orbitals = [path for path in folder.glob("*.npz") if "draft" not in path.name]
    paths = [*orbitals, *(folder / name for name in result.files), *folder.glob("*.log")]
    files = {path.name: path.read_bytes() for path in paths}
    return _zip(files | {OUTPUT_FILE: result.model_dump_json().encode()})


def unzip(archive: bytes, folder: Path) -> None:
    """Put an archive's files into a folder."""
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        opened.extractall(folder)


def tail(path: Path, size: int) -> bytes:
    """Return the last bytes of a file."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - size, 0))
        return file.read()


def _zip(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
