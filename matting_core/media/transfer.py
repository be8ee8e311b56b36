"""Batches of frames to a device and back.

An accelerator is sent YUV through pinned memory and converts it itself. Only a download waits for it.
On the CPU, OpenCV does the same conversions, since it is quicker than torch there.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.media.color import LEFT, Encoding, white_level
from matting_core.media.yuv import Frame, Yuv, rgb_matrix, yuv_matrix
from matting_core.ops.device import PROFILES

_WHITE = white_level(np.uint8)


def upload(frames: Sequence[Frame], device: torch.device) -> list[Tensor]:
    """Frames of one shape and type as tensors on the device. YUV frames become uint8 RGB."""
    if not PROFILES[device.type].accelerator:
        return [torch.from_numpy(np.require(frame, requirements=["C", "W"])) for frame in frames]
    coded = [frame for frame in frames if isinstance(frame, Yuv)]
    if len(coded) < len(frames):
        return list(_send([np.asarray(frame) for frame in frames], device))
    luma = _send([frame.planes[0] for frame in coded], device)
    chroma = _send([plane for frame in coded for plane in frame.planes[1:]], device)
    encoding, chroma = coded[0].encoding, chroma.float()
    for axis, siting in zip((2, 1), encoding.siting, strict=True):
        chroma = _doubled(chroma, axis, siting)
    matrix = _WHITE * rgb_matrix(encoding)
    rgb = torch.stack([u * chroma[::2] + v * chroma[1::2] + shift for _, u, v, shift in matrix.tolist()], 3)
    return list(_bytes(rgb.add_(luma[..., None], alpha=float(matrix[0, 0]))))


def download(batch: Sequence[Tensor] | Tensor) -> list[np.ndarray]:
    if not PROFILES[batch[0].device.type].accelerator:
        return [tensor.numpy() for tensor in batch]
    together = batch if isinstance(batch, Tensor) else torch.stack(list(batch))
    return list(_staged(together.shape, together.dtype, together.device).copy_(together).numpy())


def download_video(pictures: Tensor, encoding: Encoding) -> list[Yuv]:
    """Video-range, left-sited 4:2:0 frames on the CPU, from NxHxWx3 uint8 RGB of even sides on a device."""
    rgb = pictures.permute(0, 3, 1, 2).float()
    halved = F.avg_pool2d(F.avg_pool2d(F.pad(rgb, (1, 0, 0, 0), "replicate"), 2, (2, 1)), (1, 2))
    planes = [
        download(_bytes(red * source[:, 0] + green * source[:, 1] + blue * source[:, 2] + shift))
        for source, (red, green, blue, shift) in zip(
            (rgb, halved, halved), yuv_matrix(encoding, 8, _WHITE).tolist(), strict=True
        )
    ]
    return [
        Yuv(three, replace(encoding, full_range=False, siting=LEFT)) for three in zip(*planes, strict=True)
    ]


def _doubled(chroma: Tensor, axis: int, siting: float) -> Tensor:
    """Chroma planes interpolated at every pixel along one axis."""
    last = chroma.shape[axis] - 1
    places = ((torch.arange(2 * last + 2, device=chroma.device) - siting) / 2).clamp_(0, last)
    before, after = (chroma.index_select(axis, at.long()) for at in (places.floor(), places.ceil()))
    return before.lerp_(after, places.frac() if axis == 2 else places.frac()[:, None])


def _send(arrays: Sequence[np.ndarray], device: torch.device) -> Tensor:
    dtype = torch.from_numpy(np.empty(0, arrays[0].dtype)).dtype
    staged = _staged((len(arrays), *arrays[0].shape), dtype, device)
    np.stack(arrays, out=staged.numpy())
    return staged.to(device, non_blocking=staged.is_pinned())


def _staged(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.empty(shape, dtype=dtype, pin_memory=device.type == "cuda")


def _bytes(values: Tensor) -> Tensor:
    return values.round_().clamp_(0, _WHITE).to(torch.uint8)
