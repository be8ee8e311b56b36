"""Laying a foreground over a background. Colour is HxWx3 and straight; all is uint8, or all is float32."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from matting_core.media.runs import Runs
from matting_core.media.strips import covered_strips
from matting_core.media.yuv import Yuv, from_rgb, parts
from matting_core.ops.levels import white


def over(foreground: np.ndarray, alpha: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The HxWx3 composite. Only the runs of pixels that have partial alpha are blended."""
    seen, result = alpha > 0, background.copy()
    soft = Runs(seen & (alpha < white(alpha)))
    back = soft.take(result)
    cv2.copyTo(foreground, seen.view(np.uint8), result)
    if soft:
        soft.put(result, mix(soft.take(result), back, soft.take(alpha)))
    return result


def mix(front: np.ndarray, back: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """`over`, with every pixel blended."""
    weight = alpha / np.float32(white(alpha))
    return cv2.blendLinear(front, back, weight, 1 - weight)


def over_video(foreground: np.ndarray, alpha: np.ndarray, background: np.ndarray, coded: Yuv) -> Yuv:
    """`over`, as YUV. With `coded`, the background as YUV, only what the subject covers is converted."""
    planes = [plane.copy() for plane in coded.planes]
    for box in covered_strips(alpha, 2, 4):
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
