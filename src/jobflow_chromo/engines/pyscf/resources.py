"""The worker's share of the machine: a memory budget and a pool of threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

from pyscf import lib

BLOCK_BYTES = 32e6
"""The size aimed at for an array that a thread holds in passing."""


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


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=lib.num_threads, initargs=(1,))


def in_shares[Item, Outcome](
    work: Callable[[Sequence[Item]], Outcome], items: Sequence[Item]
) -> list[Outcome]:
    """Deal the items out to PySCF's number of threads, and call `work` on each thread's share.

    Blocks too small for a threaded BLAS scale well this way, since NumPy releases the GIL.
    """
    threads = lib.num_threads()
    if threads == 1:
        return [work(items)]
    return list(_pool(threads).map(work, [items[start::threads] for start in range(threads)]))


def for_each[Item](work: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Call `work` on every item, in threads."""
    in_shares(lambda share: [work(item) for item in share], items)
