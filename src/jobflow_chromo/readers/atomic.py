"""Replace a file so that its reader never finds half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Open a draft, which takes the file's place if the block ends well.

    Several processes may do so at once. A `durable` draft is on the disk before that, and so is
    safe from a power cut as well as from a kill.
    """
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}.part")
    try:
        with draft.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
