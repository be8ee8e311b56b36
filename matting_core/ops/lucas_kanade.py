"""Dense optical flow by coarse-to-fine Lucas-Kanade, for the temporal filter. It takes tensors of any
channels and stays on their device; `dis_flow` follows larger motion, in small grey arrays on the CPU."""

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.ops.fill import enlarge

WINDOW = 9
DAMPING = 2e-5  # where there is no texture, the coarser level's answer stands


def lucas_kanade_flow(source: Tensor, target: Tensor) -> Tensor:
    """Nx2xHxW: how far, in x and y, each pixel of the NxCxHxW `source` has moved in `target`."""
    if min(source.shape[-2:]) < 24:
        motion = source.new_zeros(len(source), 2, *source.shape[-2:])
    else:
        motion = 2 * enlarge(lucas_kanade_flow(halve(source), halve(target)), source)
    padded = F.pad(source, (1,) * 4, mode="replicate")
    dx = (padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]) / 2
    dy = (padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]) / 2
    tensor = torch.stack([dx * dx, dx * dy, dy * dy], 1).sum(2)
    tensor[:, ::2] += DAMPING
    own_xx, own_xy, own_yy = tensor.split(1, 1)
    xx, xy, yy = box(tensor, WINDOW).split(1, 1)
    determinant = xx * yy - xy * xy
    for _ in range(2):
        # Each pixel votes for its own corrected motion, and the window takes their weighted mean.
        miss, (u, v) = source - warp(target, motion), motion.split(1, 1)
        along_x = (dx * miss).sum(1, True) + own_xx * u + own_xy * v
        along_y = (dy * miss).sum(1, True) + own_xy * u + own_yy * v
        x, y = box(torch.cat([along_x, along_y], 1), WINDOW).split(1, 1)
        motion = torch.cat([yy * x - xy * y, xx * y - xy * x], 1) / determinant
    return motion


def warp(pictures: Tensor, motion: Tensor, mode: str = "bilinear") -> Tensor:
    """`pictures` sampled at each pixel plus its `motion`."""
    height, width = motion.shape[-2:]
    x = (motion[:, 0] + torch.arange(width, device=motion.device) + 0.5) * (2 / width) - 1
    y = (motion[:, 1] + torch.arange(height, device=motion.device)[:, None] + 0.5) * (2 / height) - 1
    return F.grid_sample(pictures, torch.stack([x, y], -1), mode, "border", align_corners=False)


def halve(pictures: Tensor) -> Tensor:
    return F.avg_pool2d(pictures, 2, ceil_mode=True)


def box(planes: Tensor, side: int) -> Tensor:
    """The mean over a square of odd `side`."""
    height, width = planes.shape[-2:]
    padded = F.pad(planes, (side // 2,) * 4, mode="replicate")
    rows = padded.unfold(2, height, 1).sum(2).mT
    return rows.unfold(3, width, 1).sum(3) / side**2
