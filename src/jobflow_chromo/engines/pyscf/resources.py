"""The worker's share of the machine: a memory budget and a pool of threads."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, partial

from pyscf import lib

BLOCK_BYTES = 32e6
"""The size aimed at for an array that a thread holds in passing."""

_thread_count = ContextVar("threads", default=0)


@dataclass
class Budget:
    """The bytes that caches may still take, and those that they never get."""

    free_bytes: float
    reserved_bytes: float = 0.0

    @property
    def spare_bytes(self) -> float:
        """How large passing arrays may be, beside the caches."""
        return max(self.free_bytes, 0) + self.reserved_bytes / 2

    def claim(self, size_bytes: float) -> bool:
        """Take that many bytes if they are there, and say whether they were."""
        if size_bytes > self.free_bytes:
            return False
        self.free_bytes -= size_bytes
        return True


def thread_count() -> int:
    """Return the worker's number of threads: PySCF's, as it is outside of `side_by_side`."""
    return _thread_count.get() or lib.num_threads()


@cache
def _cores(threads: int) -> tuple[ThreadPoolExecutor, threading.Semaphore]:
    """Return a pool, and the count of the cores that nothing runs on."""
    return ThreadPoolExecutor(2 * threads), threading.Semaphore(threads - 1)


def side_by_side[Outcome](tasks: Sequence[Callable[[], Outcome]]) -> list[Outcome]:
    """Run tasks on the cores that are idle, and the others in this thread. Tasks may do so too.

    Each of several gets its own copy of the context variables.
    """
    threads = thread_count()
    if threads == 1 or len(tasks) < 2:
        return [task() for task in tasks]
    pool, idle = _cores(threads)

    def run(task: Callable[[], Outcome]) -> Outcome:
        with _thread_count.set(threads), lib.with_omp_threads(1):
            return task()

    def help_with(task: Callable[[], Outcome]) -> Outcome:
        try:
            return run(task)
        finally:
            idle.release()

    kept = 1 + sum(not idle.acquire(blocking=False) for _ in tasks[1:])
    given = [pool.submit(copy_context().run, help_with, task) for task in tasks[kept:]]
    try:
        outcomes = [copy_context().run(run, task) for task in tasks[:kept]]
    finally:
        if not all(future.done() for future in given):
            idle.release()
            wait(given)
            idle.acquire()
    return outcomes + [future.result() for future in given]


def in_shares[Item, Outcome](
    work: Callable[[Sequence[Item]], Outcome], items: Sequence[Item]
) -> list[Outcome]:
    """Deal the items out into a share for each thread, and call `work` on every share.

    Blocks too small for a threaded BLAS scale well this way, since NumPy releases the GIL. The
    shares don't depend on which cores are idle, so neither does any rounding.
    """
    threads = thread_count()
    return side_by_side([partial(work, items[start::threads]) for start in range(threads)])


def for_each[Item](work: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Call `work` on every item, in threads."""
    in_shares(lambda share: [work(item) for item in share], items)
