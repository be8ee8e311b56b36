"""Where the networks run, in what precision, and on how much at once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import torch

from matting_core.errors import InputError, Unavailable

OUT_OF_MEMORY = "the GPU has too little free memory for one frame; try --device cpu"


@dataclass(frozen=True)
class DeviceProfile:
    """The sizes and the concurrency that suit a kind of device."""

    batch_pixels: int  # of the frames in a batch, at most
    tile_pixels: int  # refined at once: on a CPU few enough to stay in its cache, on a GPU enough to fill it
    workers: int  # batches under way at once, at most
    accelerator: bool  # it has its own queue and memory, and plans anew for each shape of tensor

    def rounded(self, count: int) -> int:
        """`count`, rounded up to a power of two on an accelerator so that few shapes occur."""
        return 2 ** (count - 1).bit_length() if self.accelerator else count


PROFILES = {
    "cpu": DeviceProfile(2**20, 2**18, 4, False),
    "mps": DeviceProfile(2**22, 2**21, 1, True),
    "cuda": DeviceProfile(2**25, 2**23, 3, True),
}


def power_of_two_within(room: int, each: int) -> int:
    """The largest power of two, n, for which n * each <= room; at least 1."""
    return 2 ** (max(1, room // each).bit_length() - 1)


def pick_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = _automatic_device() if present["cuda"] else "cpu"
    if name not in present:
        raise InputError(f"unknown device {name!r}; choose from auto, cpu, cuda, mps")
    if not present[name]:
        raise Unavailable(f"device {name} was asked for, but PyTorch finds none here")
    if name == "cuda" and (fault := _cuda_fault()):
        raise Unavailable(f"device cuda was asked for, but {fault}")
    return torch.device(name)


@cache
def _automatic_device() -> str:
    """On a machine with a CUDA card. If the card is of no use, this says so once."""
    if fault := _cuda_fault():
        logging.getLogger("matteflow").warning("Using the CPU, since %s", fault)
    return "cpu" if fault else "cuda"


@cache
def _cuda_fault() -> str:
    """Why the card cannot be used, or nothing. PyTorch calls it available even with no kernels for it."""
    try:
        torch.ones(1, device="cuda").item()
    except RuntimeError as error:
        return f"PyTorch cannot run on this GPU ({str(error).splitlines()[0]})"
    return ""


@contextmanager
def explaining_out_of_memory() -> Iterator[None]:
    """Within this, running out of GPU memory is an error that users can act on."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise Unavailable(OUT_OF_MEMORY) from None


def precision(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it; emulated, it is many times slower than float32."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
