"""What a camera and its codec do to a picture: sharpening, noise, 4:2:0 and block transforms."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from matting_core.training.random_fields import RandomFields, blur, constant

TO_YUV = ((0.2126, 0.7152, 0.0722), (-0.1146, -0.3854, 0.5), (0.5, -0.4542, -0.0458))
TO_RGB = ((1.0, 0.0, 1.5748), (1.0, -0.1873, -0.4681), (1.0, 1.8556, 0.0))
DCT = tuple(
    tuple(math.cos((2 * x + 1) * u * math.pi / 16) * (0.5 if u else 8**-0.5) for x in range(8))
    for u in range(8)
)


def degrade(rng: RandomFields, picture: Tensor, coded: float) -> Tensor:
    """Nx3xSxS pictures as they come out of a file. A share `coded` of them is subsampled and compressed."""
    luma, chroma = _mix(picture, TO_YUV).split([1, 2], 1)
    sharpening = rng.chance(0.3 * coded) * rng.uniform(0, 1.2)
    luma = luma + sharpening * (luma - blur(luma, rng.uniform(0.7, 1.8)))
    grain = rng.log_uniform(0.001, 0.008 + 0.014 * coded)
    noise = blur(torch.randn_like(picture), rng.uniform(0, 0.8), 2) * grain
    luma, chroma = luma + noise[:, :1], chroma + noise[:, 1:] * rng.uniform(0.3, 1.2)

    lossy = rng.chance(coded)
    step = lossy * rng.chance(0.85) * rng.log_uniform(0.006, 0.07) + 1e-4
    # Chroma is sited on the left pixel of its pair or between the two, and a few files are tagged wrongly.
    left, mistagged = 0.5 * rng.chance(0.7), rng.chance(0.4) * rng.normal(0.4)
    half = rng.shift(chroma, mistagged - left, rng.chance(0.2) * rng.normal(0.3))
    half = blur(F.avg_pool2d(half, 2), rng.chance(0.5) * rng.log_uniform(0.3, 1.1), 3)
    half = _compress(rng, half, step * rng.uniform(0.7, 1.4))
    smooth = F.interpolate(half, scale_factor=2.0, mode="bilinear")
    read = F.interpolate(half, scale_factor=2.0).lerp(smooth, rng.chance(0.4))
    chroma = chroma.lerp(rng.shift(read, left, torch.zeros_like(left)), lossy)
    rgb = _mix(torch.cat([_compress(rng, luma, step), chroma], 1), TO_RGB)
    return (rgb.clamp(0, 1) * 255).round() / 255


def _mix(picture: Tensor, matrix: tuple[tuple[float, ...], ...]) -> Tensor:
    columns = constant(matrix, picture.device).T[:, None, :, None, None]
    return columns[0] * picture[:, :1] + columns[1] * picture[:, 1:2] + columns[2] * picture[:, 2:]


def _compress(rng: RandomFields, planes: Tensor, step: Tensor) -> Tensor:
    """Quantise 8x8 cosine transforms with a dead zone, more coarsely at high frequencies."""
    basis = constant(DCT, planes.device)
    transform = torch.kron(basis, basis)
    frequency = torch.arange(8, device=planes.device)
    coarser = rng.uniform(0, 0.2)[..., None] * (frequency + frequency[:, None]).flatten()
    steps = step[..., None] * (1 + coarser)
    blocks = F.pixel_unshuffle(planes, 8).unflatten(1, (-1, 64)).movedim(2, -1)
    levels = blocks @ transform.T / steps
    blocks = ((levels.abs() + 0.38).floor() * levels.sign() * steps) @ transform
    return F.pixel_shuffle(blocks.movedim(-1, 2).flatten(1, 2), 8)
