"""Make mattes on several threads at once. On a GPU each thread has a CUDA stream of its own."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from threading import get_ident

import torch

from matting_core.matte.matte import Matte
from matting_core.ops.batches import Batcher
from matting_core.ops.device import PROFILES


def matte_batches[T](
    work: Callable[[list[T]], list[Matte]], frames: Iterable[T], batcher: Batcher, workers: int
) -> Iterator[Matte]:
    """The mattes that `work` makes of batches of `frames`, in order. The frames must be in host memory."""
    if workers == 1 or not PROFILES[batcher.device.type].accelerator:
        return batcher.map(work, frames, workers)
    streamed = partial(_on_own_stream, work) if batcher.device.type == "cuda" else work
    return batcher.map(streamed, frames, workers, _lasting_threads(workers))


@cache
def _lasting_threads(count: int) -> ThreadPoolExecutor:
    """cuDNN keeps its plans for each thread, so new threads for each chunk would plan everything again."""
    return ThreadPoolExecutor(count)


@cache
def _stream_of(thread: int) -> torch.cuda.Stream:
    return torch.cuda.Stream()


def _on_own_stream[T](work: Callable[[list[T]], list[Matte]], batch: list[T]) -> list[Matte]:
    """The mattes are finished when this returns, and can be used on the default stream."""
    with torch.cuda.stream(stream := _stream_of(get_ident())):
        mattes = work(batch)
    stream.synchronize()
    for matte in mattes:
        for tensor in (matte.picture, matte.alpha, matte.foreground, matte.grid.known, matte.plate):
            if tensor is not None:  # or its memory could be reused while that stream still reads it
                tensor.record_stream(torch.cuda.default_stream())
    return mattes
