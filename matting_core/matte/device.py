"""Where the networks run, and in what precision."""

import torch

from matting_core.errors import InputError, Unavailable


def pick_device(name: str) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = "cuda" if present["cuda"] else "cpu"
    if name not in present:
        raise InputError(f"unknown device {name!r}; choose from auto, cpu, cuda, mps")
    if not present[name]:
        raise Unavailable(f"device {name} was asked for, but PyTorch finds none here")
    return torch.device(name)


def precision(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it; emulated, it is many times slower than float32."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
