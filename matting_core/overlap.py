"""Run decoding and encoding beside the networks, a bounded number of frames apart."""

import ctypes
import platform
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import cycle
from typing import TypeVar

T = TypeVar("T")

DEPTH, LEAN_DEPTH = 3, 1


def ahead(items: Generator[T, None, None], lean: bool) -> Generator[T, None, None]:
    """The same items, made in a thread. None of them may be None."""
    with closing(items), _thread() as thread:
        queue = deque(thread.submit(next, items, None) for _ in range(LEAN_DEPTH if lean else DEPTH))
        while (item := queue.popleft().result()) is not None:
            queue.append(thread.submit(next, items, None))
            yield item


@contextmanager
def behind(consumers: Sequence[Callable[[T], None]], lean: bool) -> Iterator[Callable[[T], None]]:
    """A function that hands its argument to each consumer in a thread, and later raises what they raised.

    If `lean`, the consumers take turns in one thread, so that their working memory does not add up.
    """
    queue: deque[Future[None]] = deque()
    with ExitStack() as stack:
        threads = [stack.enter_context(_thread()) for _ in consumers[: 1 if lean else None]]

        def submit(item: T) -> None:
            queue.extend(thread.submit(consume, item) for thread, consume in zip(cycle(threads), consumers))
            while len(queue) > (LEAN_DEPTH if lean else DEPTH) * len(consumers):
                queue.popleft().result()

        yield submit
        for future in queue:
            future.result()


def release_memory() -> None:
    """glibc keeps what each thread has freed, which soon comes to hundreds of megabytes."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def _thread() -> Iterator[ThreadPoolExecutor]:
    thread = ThreadPoolExecutor(1)
    try:
        yield thread
    finally:
        thread.shutdown(cancel_futures=True)
