"""Laying a foreground over a background. Colour is HxWx3 and straight; all is uint8, or all is float32."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from matting_core.media.yuv import Yuv, from_rgb, parts
from matting_core.ops.levels import white
from matting_core.ops.regions import around


def over(foreground: np.ndarray, alpha: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The HxWx3 composite. Only pixels of partial alpha are blended, in runs, which are quicker to index."""
    top, seen, run = white(alpha), alpha > 0, math.gcd(alpha.size, 8)
    result = background.copy()
    soft = np.flatnonzero((seen & (alpha < top)).ravel().view(f"u{run}") > 0)
    runs = result.reshape(-1, run, 3)
    back = runs.take(soft, 0)
    cv2.copyTo(foreground, seen.view(np.uint8), result)
    if len(soft):
        mix_runs(result, soft, runs.take(soft, 0), back, alpha)
    return result


def mix_runs(
    picture: np.ndarray, at: np.ndarray, front: np.ndarray, back: np.ndarray, alpha: np.ndarray
) -> None:
    """Set N runs of a picture's pixels, numbered by `at`, to `front` over `back`, which are Nx(run)x3."""
    weight = alpha.reshape(-1, front.shape[1]).take(at, 0) / np.float32(white(alpha))
    one = f"V{front[0].nbytes}"
    picture.ravel().view(one).put(at, cv2.blendLinear(front, back, weight, 1 - weight).ravel().view(one))


def over_video(foreground: np.ndarray, alpha: np.ndarray, background: np.ndarray, coded: Yuv) -> Yuv:
    """`over`, as YUV. With `coded`, the background as YUV, only the subject's box is converted."""
    planes, box = [plane.copy() for plane in coded.planes], around(alpha, 2, 4)
    part = from_rgb(over(foreground[box], alpha[box], background[box]), coded.encoding)
    inset = int(box[1].start > 0)  # the first column of chroma reaches outside the box, and is background
    for plane, own in zip(parts(planes, box), part.planes, strict=True):
        plane[:, inset:] = own[:, inset:]
    return Yuv(planes, coded.encoding, coded.bits)


def over_batch(*layers: Sequence[Tensor]) -> Tensor:
    """NxHxWx3, from foregrounds, alphas and backgrounds on an accelerator, where it pays to blend all."""
    foreground, alpha, background = (torch.stack(list(frames)) for frames in layers)
    mixed = background.float().lerp_(foreground.float(), alpha[..., None] / white(alpha))
    return mixed if alpha.is_floating_point() else mixed.round_().to(alpha.dtype)
