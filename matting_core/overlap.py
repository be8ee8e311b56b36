"""Run decoding and encoding beside the networks, a bounded number of frames apart."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import TypeVar

T = TypeVar("T")

DEPTH = 3


def ahead(items: Generator[T, None, None]) -> Generator[T, None, None]:
    """The same items, made in a thread. None of them may be None."""
    with closing(items), _thread() as thread:
        queue = deque(thread.submit(next, items, None) for _ in range(DEPTH))
        while (item := queue.popleft().result()) is not None:
            queue.append(thread.submit(next, items, None))
            yield item


@contextmanager
def behind(consume: Callable[[T], None]) -> Iterator[Callable[[T], None]]:
    """A function that hands its argument to `consume` in a thread, and later raises what that raised."""
    queue: deque[Future[None]] = deque()
    with _thread() as thread:

        def submit(item: T) -> None:
            queue.append(thread.submit(consume, item))
            if len(queue) > DEPTH:
                queue.popleft().result()

        yield submit
        for future in queue:
            future.result()


@contextmanager
def _thread() -> Iterator[ThreadPoolExecutor]:
    thread = ThreadPoolExecutor(1)
    try:
        yield thread
    finally:
        thread.shutdown(cancel_futures=True)
