"""Several batches at once, each on a share of the cores.

Torch's threads meet after every operation and spin while they wait. Beside busy encoders that wastes a
quarter of a CPU's time, whereas whole batches never wait for each other.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def divide_threads(most: int) -> Iterator[int]:
    """Divide torch's threads among up to `most` workers, in the whole process. Yields their number."""
    threads = torch.get_num_threads()
    workers = min(most, threads)
    torch.set_num_threads(threads // workers)
    try:
        yield workers
    finally:
        torch.set_num_threads(threads)
