"""Work on frames in batches that fit the device."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import TypeVar

import torch

from matting_core.errors import Unavailable
from matting_core.matte.device import PACES, fitting
from matting_core.overlap import in_lanes

T = TypeVar("T")
R = TypeVar("R")

LARGEST = 16
BYTES_A_PIXEL = 600  # allowed for a batch, with the others that are under way


class Batcher:
    """The size is a power of two. It starts from the device's free memory and halves when that runs out."""

    def __init__(self, device: torch.device, shape: Sequence[int]) -> None:
        """`shape` begins with a frame's height and width."""
        room = PACES[device.type].batch_pixels
        if device.type == "cuda":
            cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
            room = min(room, (torch.cuda.mem_get_info(device)[0] + cached) // BYTES_A_PIXEL)
        self.size = min(LARGEST, fitting(room, shape[0] * shape[1]))

    def map(self, work: Callable[[list[T]], Sequence[R]], items: Iterable[T], lanes: int = 1) -> Iterator[R]:
        """`work` gives one result for each item of a batch."""
        rest = iter(items)
        batches = iter(lambda: list(islice(rest, self.size)), [])
        return chain.from_iterable(in_lanes(partial(self._fitted, work), batches, lanes))

    def _fitted(self, work: Callable[[list[T]], Sequence[R]], batch: list[T]) -> Sequence[R]:
        try:
            return work(batch)
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise Unavailable(
                    "the GPU has too little free memory for one frame; try --device cpu"
                ) from None
        # Here the error is gone, and with it the tensors that its frames held.
        self.size = min(self.size, fitting(len(batch) - 1, 1))
        return list(self.map(work, batch))
