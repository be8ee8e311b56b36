"""Several batches at once, each on a share of the cores.

Torch's threads meet after every operation and spin while they wait. Beside busy encoders that wastes a
quarter of a CPU's time, whereas whole batches never wait for each other.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def share_cores(most: int) -> Iterator[int]:
    """Divide torch's threads among up to `most` lanes, for the whole process. Gives the number of lanes."""
    threads = torch.get_num_threads()
    lanes = min(most, threads)
    torch.set_num_threads(threads // lanes)
    try:
        yield lanes
    finally:
        torch.set_num_threads(threads)


def in_lanes(work: Callable[[T], R], items: Iterable[T], lanes: int) -> Iterator[R]:
    """`map`, with `lanes` items under way at once."""
    if lanes == 1:
        yield from map(work, items)
        return
    queue: deque[Future[R]] = deque()
    with ThreadPoolExecutor(lanes) as pool:
        for item in items:
            queue.append(pool.submit(work, item))
            if len(queue) > lanes:
                yield queue.popleft().result()
        while queue:
            yield queue.popleft().result()
