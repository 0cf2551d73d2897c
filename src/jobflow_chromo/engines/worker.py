"""The worker's side of the file protocol. It imports little, so that a worker starts fast."""

import os
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from jobflow_chromo.readers.atomic import replacing
from jobflow_chromo.schemas.calculation import Failure, FailureKind, Result, WorkerInput

INPUT_FILE = "input.json"
OUTPUT_FILE = "output.json"

MAX_SPIN_CONTAMINATION = 1.0
"""How far ⟨S²⟩ may be from S(S+1) (Duan et al., doi:10.1021/jacsau.2c00547)."""

Save = Callable[[], None]


class CalculationError(Exception):
    """Raised in a worker to end the whole calculation with a failure of a known kind."""

    def __init__(self, kind: FailureKind, message: str) -> None:
        super().__init__(message)
        self.failure = Failure(kind=kind, message=message)


def read_result(folder: Path) -> Result:
    """Return what a worker has saved in a folder so far."""
    path = folder / OUTPUT_FILE
    return Result.model_validate_json(path.read_bytes()) if path.exists() else Result()


def write_result(folder: Path, result: Result) -> None:
    """Replace the saved result atomically, so that a kill never leaves half a file."""
    with replacing(folder / OUTPUT_FILE, durable=False) as file:
        file.write(result.model_dump_json().encode())


def serve(calculate: Callable[[WorkerInput, Result, Save], None]) -> None:
    """Answer the request in the current folder.

    Parameters
    ----------
    calculate
        Called with the input, the result to fill in, and a function that saves that result. After
        a restart the result holds the earlier run's coordinates and those of its points that did
        not fail. It may set a failure on a point or on the result, or raise `CalculationError`.
    """
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    folder = Path.cwd()
    job = WorkerInput.model_validate_json((folder / INPUT_FILE).read_bytes())
    result = read_result(folder)
    result.finished, result.failure = False, None
    result.points = [point for point in result.points if point.failure is None]
    try:
        calculate(job, result, lambda: write_result(folder, result))
    except CalculationError as error:
        result.failure = error.failure
    except Exception as error:
        traceback.print_exc()
        result.failure = Failure(
            kind="out_of_memory" if isinstance(error, MemoryError) else "engine_error",
            message=f"{type(error).__name__}: {error}".strip(),
        )
    result.finished = True
    write_result(folder, result)


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
