"""Push-pull interpolation (Gortler et al., The Lumigraph, SIGGRAPH 1996)."""

import torch
from torch import Tensor
from torch.nn import functional as F


def enlarge(coarse: Tensor, like: Tensor, factor: int = 2) -> Tensor:
    """Undo a pooling by `factor` that rounded sizes up."""
    fine = F.interpolate(coarse, scale_factor=float(factor), mode="bilinear")
    return fine[..., : like.shape[-2], : like.shape[-1]]


def fill(values: Tensor, weight: Tensor, smooth: int = 2) -> Tensor:
    """Spread NxCxHxW `values` from where the Nx1xHxW `weight` is high to everywhere else.

    Detail finer than `smooth` pixels is dropped. With no weight at all the result is 0.
    """
    levels = [F.avg_pool2d(torch.cat([values * weight, weight], 1), smooth, ceil_mode=True)]
    while max(levels[-1].shape[-2:]) > 1:
        levels.append(F.avg_pool2d(levels[-1], 2, ceil_mode=True))
    filled = None
    for level in reversed(levels):
        mean, trust = level[:, :-1] / (level[:, -1:] + 1e-7), (2 * level[:, -1:]).clamp(max=1)
        filled = mean if filled is None else torch.lerp(enlarge(filled, level), mean, trust)
    assert filled is not None
    return enlarge(filled, values, smooth)
