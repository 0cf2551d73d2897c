"""Work on chunks, a whole chunk to each of PyTorch's threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def in_threads[Chunk, Outcome](
    work: Callable[[Chunk], Outcome], chunks: Iterable[Chunk]
) -> Iterator[Outcome]:
    """Yield each chunk's outcome, in order. No number depends on how many threads there are."""
    import torch

    threads = torch.get_num_threads()
    executor = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield from executor.map(work, chunks)
    finally:
        executor.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
