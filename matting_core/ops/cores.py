"""Several batches at once, each on a share of the cores.

Torch's threads meet after every operation and spin while they wait. Beside busy encoders that wastes a
quarter of a CPU's time, whereas whole batches never wait for each other.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import torch


@contextmanager
def divide_threads(most: int) -> Iterator[int]:
    """Divide the process's torch and OpenCV threads among up to `most` workers. Yields their number."""
    threads, opencv = torch.get_num_threads(), cv2.getNumThreads()
    workers = min(most, threads)
    torch.set_num_threads(threads // workers)
    cv2.setNumThreads(max(1, opencv // workers))
    try:
        yield workers
    finally:
        torch.set_num_threads(threads)
        cv2.setNumThreads(opencv)
