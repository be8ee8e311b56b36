"""How many clips a sweep renders at once, if it is not told."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import psutil

from matting_core.errors import InputError
from tasks.job import Job
from tasks.steps.children import all_threads, call_in_child

MEMORY_PER_CLIP = 4 * 2**30  # which a render of 4K stays within
# A further process takes seconds to start, which this many clips repay, or this much footage.
CLIPS_PER_PROCESS, BYTES_PER_PROCESS = 4, 32 * 2**20
FEWEST_FOR_CLUSTER = 16  # so that workers that join later find work
_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Hardware(NamedTuple):
    """What the networks run on."""

    cores: int
    gpus: tuple[str, ...] = ()  # as CUDA_VISIBLE_DEVICES names them


def clips_for_cluster(workers: int) -> int:
    """Two for each worker, so that its next clip is ready when it has finished one."""
    return max(2 * workers, FEWEST_FOR_CLUSTER)


def clips_for_machine(jobs: Collection[Job], device: str) -> int:
    """One for each GPU, or else for each core, as far as the memory goes and the footage is worth it."""
    worth = int(len(jobs) / CLIPS_PER_PROCESS + sum(job.source.size for job in jobs) / BYTES_PER_PROCESS)
    if (most := min(len(jobs), worth, free_memory() // MEMORY_PER_CLIP)) < 2:
        return 1
    cores, gpus = hardware(device)
    return min(most, cores, len(gpus) or cores)


@cache
def hardware(device: str) -> Hardware:
    """A child is asked, because the sweep's own process has no use for torch."""
    try:
        return call_in_child(_find_hardware, device)
    except InputError:  # each clip's render will name the cause
        return Hardware(1)


def free_memory() -> int:
    """In bytes, and no more than a container's limit."""
    free = [psutil.virtual_memory().available]
    for limit in _MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            free.append(int(Path(limit).read_text()))
    return min(free)


def _find_hardware(device: str) -> Hardware:
    import torch

    from matting_core.ops.device import pick_device

    cores = min(all_threads(), cv2.getNumberOfCPUs())  # OpenCV knows a container's quota, and torch does not
    if (kind := pick_device(device).type) != "cuda":
        return Hardware(cores if kind == "cpu" else 1)
    count, visible = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return Hardware(cores, tuple(visible.split(",")[:count] if visible else map(str, range(count))))
