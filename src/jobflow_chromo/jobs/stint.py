"""One job's share of the work on a candidate, under the limits on all of them together."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import FrameType

from pymongo.errors import ConnectionFailure, OperationFailure

from jobflow_chromo.jobs.interruption import is_importing
from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.schemas.campaign import Effort

_MOST_KILLS = 5
_MOST_FAULTS, _LONGEST_FAULT_S = 10, 24 * 3600

CURRENT_STINT: ContextVar[Stint | None] = ContextVar("stint", default=None)


class GivenUp(BaseException):
    """No more is spent on the candidate. Not an `Exception`, so that no handler takes it."""


def is_of_the_machine(error: BaseException) -> bool:
    """Say whether an error would strike any candidate. A missing file is one Maker's own."""
    faults = (OSError, MemoryError, ImportError, ConnectionFailure, OperationFailure)
    return isinstance(error, faults) and not isinstance(error, FileNotFoundError)


@dataclass
class Stint:
    """A candidate's evaluation, or its follow-up, with its budget of wall time."""

    ledger: Ledger
    candidate_id: str
    follow_up: bool
    hours: float

    def effort(self) -> Effort:
        """Return what has been spent so far."""
        return self.ledger.effort(self.candidate_id, self.follow_up)

    @contextmanager
    def counted(self) -> Iterator[None]:
        """Add the block to the effort. Raise `GivenUp`, before or in it, past a limit."""
        before, late = self.effort(), GivenUp(f"past its time budget of {self.hours:g} hours")
        if before.kills >= _MOST_KILLS:
            raise GivenUp(f"its job was killed {_MOST_KILLS} times in a row")
        if (left_s := 3600 * self.hours - before.wall_s) <= 0:
            raise late
        self._zero = time.monotonic() - before.wall_s, sum(os.times()[:4]) - before.cpu_s
        faults: list[float] = []
        try:
            # A killed job can't say so: it counts as one until it ends in any other way.
            self._note(before.kills + 1, before.faults)
            with CURRENT_STINT.set(self), _alarm(left_s, late):
                yield
        except Exception as error:
            if is_of_the_machine(error):
                faults = [*before.faults[: _MOST_FAULTS - 1], time.time()]
                if len(faults) == _MOST_FAULTS and faults[-1] - faults[0] > _LONGEST_FAULT_S:
                    raise GivenUp(f"for a day, every try met {error!r}") from None
            raise
        finally:
            self._note(0, faults)

    def note_headway(self) -> None:
        """Count the time so far, and forgive earlier kills: a calculation has got further."""
        self._note(1, [])

    def _note(self, kills: int, faults: list[float]) -> None:
        wall_s, cpu_s = time.monotonic() - self._zero[0], sum(os.times()[:4]) - self._zero[1]
        effort = Effort(wall_s=wall_s, cpu_s=cpu_s, kills=kills, faults=faults)
        self.ledger.set_effort(self.candidate_id, self.follow_up, effort)


@contextmanager
def _alarm(seconds: float, error: BaseException) -> Iterator[None]:
    """Raise an error in the block after that long. Only the main thread can be interrupted."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def expire(_: int, frame: FrameType | None) -> None:
        if not is_importing(frame):
            raise error
        signal.setitimer(signal.ITIMER_REAL, 0.1)

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
