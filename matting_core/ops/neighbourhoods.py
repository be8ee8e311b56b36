"""Dilation and blur of float32 tensors, on their own device. On the CPU, OpenCV is many times quicker."""

from functools import reduce

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.ops.device import PROFILES


def dilate(plane: Tensor, radius: int) -> Tensor:
    """The largest value of an HxW plane within a disc around each pixel."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    if not PROFILES[plane.device.type].accelerator:
        return torch.from_numpy(cv2.dilate(plane.numpy(), disc))
    widths = disc.sum(1)

    def within_rectangle(width: int) -> Tensor:
        """The disc is the union of one rectangle for each width that its rows have."""
        height = int((widths >= width).sum())
        across = F.max_pool2d(plane[None], (1, width), 1, (0, width // 2))
        return F.max_pool2d(across, (height, 1), 1, (height // 2, 0))[0]

    return reduce(torch.maximum, map(within_rectangle, np.unique(widths).tolist()))


def gaussian_blur(pixels: Tensor, sigma: float, radius: int) -> Tensor:
    """Of HxW or HxWxC pixels, which are mirrored at their borders."""
    weights = cv2.getGaussianKernel(2 * radius + 1, sigma)
    if not PROFILES[pixels.device.type].accelerator:
        return torch.from_numpy(cv2.sepFilter2D(pixels.numpy(), -1, weights, weights))
    for axis, length in enumerate(pixels.shape[:2]):
        mirrored = torch.from_numpy(np.pad(np.arange(length), radius, "reflect")).to(pixels.device)
        padded, pixels = pixels.index_select(axis, mirrored), torch.zeros_like(pixels)
        for shift, weight in enumerate(weights.ravel().tolist()):
            pixels.add_(padded.narrow(axis, shift, length), alpha=weight)
    return pixels
