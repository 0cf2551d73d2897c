"""Jobs that stop before their allocation ends, and go on as new jobs."""

import math
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from itertools import takewhile
from types import FrameType
from typing import Any

import psutil
from jobflow import CURRENT_JOB, Job, Response

from jobflow_chromo.engines.settings import Settings

GRACE_S = 20.0
"""How long a process that is told to end may take to save its work and hand it on."""

_MARGIN_S = 120.0
_STOP = signal.SIGURG  # Ignored by default, so one that comes too late does no harm.

_working = threading.Lock()
_stopping, _terminated = threading.Event(), threading.Event()


class Interrupted(BaseException):
    """The job must stop for now. Not an `Exception`, so that no handler on the way takes it."""


def continued(method: Callable[..., Any]) -> Callable[..., Any]:
    """Make a job replace itself by a copy near the allocation's end, on SIGTERM or on `interrupt`.

    The job must find its earlier work in the store. Of nested jobs only the outermost does this.
    """

    @wraps(method)
    def run(*arguments: Any, **keywords: Any) -> Any:
        if _working.locked() or threading.current_thread() is not threading.main_thread():
            return method(*arguments, **keywords)
        job = CURRENT_JOB.job
        try:
            with _interruptible():
                return method(*arguments, **keywords)
        except Interrupted:
            copy = Job(job.function, job.function_args, job.function_kwargs, config=job.config)
            copy.name = job.name
            return Response(replace=copy)

    return run


def interrupt() -> None:
    """From another thread, stop the job that is running, and wait until it has saved its work."""
    signal.pthread_kill(threading.main_thread().ident or 0, _STOP)
    if _working.acquire(timeout=GRACE_S):
        _working.release()


def stop_if_interrupted() -> None:
    """Raise `Interrupted` again if this job has been."""
    if _stopping.is_set():
        raise Interrupted


def is_importing(frame: FrameType | None) -> bool:
    """Say whether a signal came in an import, where an exception would leave a broken module."""
    codes = (one.f_code for one, _ in traceback.walk_stack(frame))
    in_job = takewhile(lambda code: code is not Job.run.__code__, codes)
    return any(code.co_filename == "<frozen importlib._bootstrap>" for code in in_job)


def is_leaving() -> bool:
    """Say whether this process is about to end, and so should start nothing."""
    return _terminated.is_set() or _time_left_s() <= 0


def _time_left_s() -> float:
    if (end := Settings().end_time) is None:
        return math.inf
    return end - time.time() - min(_MARGIN_S, abs(end - psutil.Process().create_time()) / 10)


@contextmanager
def _interruptible() -> Iterator[None]:
    if _terminated.is_set():
        _terminated.clear()
        signal.raise_signal(signal.SIGTERM)
    is_over = False

    def stop(number: int, frame: FrameType | None) -> None:
        if number == signal.SIGTERM and not _terminated.is_set():
            _terminated.set()
            _later(GRACE_S, _terminate)
        if is_importing(frame):
            _later(0.1, interrupt)
        elif not (is_over or _stopping.is_set()):
            _stopping.set()
            raise Interrupted

    # A job that starts too late runs on until it is terminated, or it would be handed on for ever.
    left = _time_left_s()
    timer = _later(left, interrupt) if 0 < left < threading.TIMEOUT_MAX else None
    previous = {number: signal.getsignal(number) for number in (_STOP, signal.SIGTERM)}
    with _working:
        try:
            for number in previous:
                signal.signal(number, stop)
            yield
        except Exception:
            stop_if_interrupted()
            raise
        finally:
            is_over = True
            _stopping.clear()
            if timer:
                timer.cancel()
            for number, handler in previous.items():
                signal.signal(number, handler)


def _terminate() -> None:
    """Deliver the SIGTERM that was held back, once the job is out of the way."""
    with _working:
        if _terminated.is_set():
            _terminated.clear()
            os.kill(os.getpid(), signal.SIGTERM)


def _later(seconds: float, action: Callable[[], None]) -> threading.Timer:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()
    return timer
