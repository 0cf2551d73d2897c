"""One job's share of the work on a candidate, under the limits on all of them together."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from jobflow import JobStore

from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.schemas.campaign import Effort

MOST_KILLS = 5

CURRENT_STINT: ContextVar[Stint | None] = ContextVar("stint", default=None)


class GivenUp(BaseException):
    """No more is spent on the candidate. Not an `Exception`, so that no handler takes it."""


@dataclass
class Stint:
    """Names a candidate's evaluation, or its follow-up, and gives its budget of wall time."""

    campaign_id: str
    candidate_id: str
    follow_up: bool
    hours: float

    def effort(self, store: JobStore) -> Effort:
        """Return what has been spent so far."""
        return Ledger(store, self.campaign_id).effort(self.candidate_id, self.follow_up)

    @contextmanager
    def counted(self, store: JobStore) -> Iterator[None]:
        """Add the block to the effort. Raise `GivenUp`, before or in it, past a limit."""
        ledger, before = Ledger(store, self.campaign_id), self.effort(store)
        late = GivenUp(f"past its time budget of {self.hours:g} hours")
        if before.kills >= MOST_KILLS:
            raise GivenUp(f"its job was killed {MOST_KILLS} times in a row")
        if (left_s := 3600 * self.hours - before.wall_s) <= 0:
            raise late
        # A killed job can't say so: it counts as one until it ends in any other way.
        presumed = before.model_copy(update={"kills": before.kills + 1})
        wall_s, cpu_s = time.monotonic() - before.wall_s, sum(os.times()[:4]) - before.cpu_s
        try:
            ledger.set_effort(self.candidate_id, self.follow_up, presumed)
            with CURRENT_STINT.set(self), _alarm(left_s, late):
                yield
        finally:
            spent = Effort(wall_s=time.monotonic() - wall_s, cpu_s=sum(os.times()[:4]) - cpu_s)
            ledger.set_effort(self.candidate_id, self.follow_up, spent)


@contextmanager
def _alarm(seconds: float, error: BaseException) -> Iterator[None]:
    """Raise an error in the block after that long. Only the main thread can be interrupted."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def expire(*_: object) -> None:
        raise error

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
