"""Run decoding and encoding beside the networks, a bounded number of frames apart."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, nullcontext
from itertools import chain, cycle, islice

DEPTH, LEAN_DEPTH = 5, 1


def prefetch[T](items: Generator[T, None, None], lean: bool, batch: int = 1) -> Generator[T, None, None]:
    """The same items, prefetched by a thread: at least a `batch`, and no more if `lean`. None may be None."""
    with closing(items), _threads(1) as thread:
        queue = deque(thread.submit(next, items, None) for _ in range(_depth(lean, batch)))
        while (item := queue.popleft().result()) is not None:
            queue.append(thread.submit(next, items, None))
            yield item


@contextmanager
def in_background[T](
    consumers: Sequence[Callable[[T], None]], lean: bool, batch: int = 1, each: int = 1
) -> Iterator[Callable[[T], None]]:
    """A function that hands its argument to each consumer in a thread, and later raises what they raised.

    If `lean`, the consumers take turns, so that their working memory does not add up. If `each` has more
    threads than one, it gets its arguments in any order.
    """
    queue: deque[Future[None]] = deque()
    with ExitStack() as stack:
        threads = [stack.enter_context(_threads(each)) for _ in consumers[: 1 if lean else None]]

        def submit(item: T) -> None:
            queue.extend(thread.submit(consume, item) for thread, consume in zip(cycle(threads), consumers))
            while len(queue) > _depth(lean, max(batch, each)) * len(consumers):
                queue.popleft().result()

        yield submit
        for future in queue:
            future.result()


def parallel_map[T, R](
    work: Callable[[T], R], items: Iterable[T], workers: int, pool: ThreadPoolExecutor | None = None
) -> Iterator[R]:
    """`map` in order, on `workers` threads: those of `pool`, or else new ones."""
    if workers == 1:
        yield from map(work, items)
        return
    queue: deque[Future[R]] = deque()
    with nullcontext(pool) if pool else _threads(workers) as threads:
        try:
            for item in items:
                queue.append(threads.submit(work, item))
                if len(queue) > workers + 1:  # so that none is idle while the caller is held up
                    yield queue.popleft().result()
            while queue:
                yield queue.popleft().result()
        finally:
            wait([future for future in queue if not future.cancel()])


def peek[T](items: Iterable[T]) -> tuple[list[T], Iterator[T]]:
    """A list of the first item, if there is one, and an iterator over all the items."""
    rest = iter(items)
    first = list(islice(rest, 1))
    return first, chain(iter(first.copy()), rest)


def _depth(lean: bool, batch: int) -> int:
    return max(batch, LEAN_DEPTH if lean else DEPTH)


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
