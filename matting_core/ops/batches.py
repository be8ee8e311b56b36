"""Work on frames in batches that fit the device."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby, islice

import torch

from matting_core.errors import Unavailable
from matting_core.ops.device import OUT_OF_MEMORY, PROFILES, power_of_two_within
from matting_core.ops.threads import parallel_map

LARGEST = 16
BYTES_A_PIXEL = 600  # allowed for a batch, with the others that are under way


class Batcher:
    """Splits frames into batches of a power of two, which fits the device's free memory and is halved when
    that runs out."""

    def __init__(self, device: torch.device, shape: Sequence[int], largest: int = LARGEST) -> None:
        """`shape` begins with a frame's height and width."""
        self.device, room = device, PROFILES[device.type].batch_pixels
        if device.type == "cuda":
            cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
            room = min(room, (torch.cuda.mem_get_info(device)[0] + cached) // BYTES_A_PIXEL)
        self.size = min(largest, power_of_two_within(room, shape[0] * shape[1]))

    def map[T, R](
        self,
        work: Callable[[list[T]], Sequence[R]],
        items: Iterable[T],
        workers: int = 1,
        pool: ThreadPoolExecutor | None = None,
    ) -> Iterator[R]:
        """The results in order. `work` takes a batch, and returns one result for each of its items."""

        def attempt(batch: list[T]) -> tuple[Sequence[R], list[T]]:
            """The results, or else the batch. The error is dropped, and with it the tensors that it holds."""
            try:
                return work(batch), []
            except torch.OutOfMemoryError:
                return [], batch

        rest = iter(items)
        batches = iter(lambda: list(islice(rest, self.size)), [])
        for done, failed in parallel_map(attempt, batches, workers, pool):
            if len(failed) == workers == 1:
                raise Unavailable(OUT_OF_MEMORY)
            if failed:
                self.size = min(self.size, power_of_two_within(len(failed) - 1, 1))
            yield from self.map(work, failed) if failed else done
            del done, failed  # or these frames would stay in memory while the next are made


def keyframe_runs[N: tuple](frames: Iterable[N], stride: int) -> Iterator[list[N]]:
    """Consecutive frames, each a tuple that starts with its number, in runs that end on a keyframe: the first
    frame, the last, and those whose numbers are multiples of `stride`."""
    rest = iter(frames)
    others = (list(run) for _, run in groupby(rest, lambda frame: -frame[0] // stride))
    return chain(([first] for first in islice(rest, 1)), others)
