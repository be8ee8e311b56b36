"""Masks and trimaps, however they were saved."""

from pathlib import Path

import cv2
import numpy as np

from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.color import to_float
from matting_core.media.probe import probe
from matting_core.media.read import Picture, read_first

_NOISE = 0.12  # JPEG and video compression move black and white by less than this


def read_mask(path: Path, clip: Clip) -> np.ndarray:
    """HxW bool at the clip's size."""
    return as_mask(_read_hint(path, clip), path.name, (clip.width, clip.height))


def read_trimap(path: Path, clip: Clip) -> np.ndarray:
    """HxW uint8 of 0, 128 and 255 at the clip's size."""
    return as_trimap(_read_hint(path, clip), path.name, (clip.width, clip.height))


def as_mask(picture: Picture, name: str, size: tuple[int, int]) -> np.ndarray:
    levels = _levels(picture, size)
    if not levels.any():
        raise InputError(f"{name} is empty: paint the subject white")
    return levels > levels.max() / 2


def as_trimap(picture: Picture, name: str, size: tuple[int, int]) -> np.ndarray:
    levels = as_matte(picture, size)
    if not levels.any():
        raise InputError(f"{name} is empty: paint the subject white and its edge grey")
    return np.select([levels == 0, levels == 1], [0, 255], 128).astype(np.uint8)


def as_matte(picture: Picture, size: tuple[int, int], labels: bool = True) -> np.ndarray:
    """HxW float32, in which nearly black is 0, nearly white is 1, and greys stay soft.

    With `labels`, values of 0/1 or 0/1/2 are spread over that range. In a movie they would be noise.
    """
    return np.clip((_levels(picture, size, labels) - _NOISE) / (1 - 2 * _NOISE), 0, 1)


def check_shape(name: str, size: tuple[int, int], *shapes: tuple[int, int]) -> None:
    """Refuse a width and height that are none of the shapes, scaled and rounded."""
    if not any(abs(size[0] * high - size[1] * wide) <= max(wide, high) for wide, high in shapes):
        sizes = ("x".join(map(str, pair)) for pair in (size, shapes[0]))
        raise InputError("{} is {}, which is not the shape of the footage, {}".format(name, *sizes))


def check_fits(mask: Clip, clip: Clip) -> None:
    """A mask may be drawn on the picture as it is displayed or as it is stored."""
    shapes = (clip.displayed_width, clip.height), (clip.width, clip.height)
    check_shape(mask.name, (mask.width, mask.height), *shapes)


def _read_hint(path: Path, clip: Clip) -> Picture:
    hint = probe(path)
    if hint.kind != "still":
        raise InputError(f"{hint.name} must be a single picture")
    check_fits(hint, clip)
    return read_first(path, hint)


def _levels(picture: Picture, size: tuple[int, int], labels: bool = True) -> np.ndarray:
    brightest = np.maximum.reduce(cv2.split(picture.rgb))
    levels, peak = to_float(brightest), float(to_float(brightest.max(keepdims=True)).item())
    coloured = to_float(brightest - np.minimum.reduce(cv2.split(picture.rgb))).max() > _NOISE
    if picture.alpha is not None:
        # A cut-out, or paint of one colour, says it all in its alpha. Greys on a clear layer also count.
        alpha = to_float(picture.alpha)
        painted = levels[alpha == 1]
        greys = not coloured and _is_grey_and_white(painted)
        levels = levels * alpha if greys else alpha
    elif coloured or (labels and 0 < peak <= 2.5 / 255):
        levels = levels / peak  # labels 0/1 or 0/1/2, or a palette's colours
    shrinking = levels.shape[1] > size[0]
    return cv2.resize(levels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def _is_grey_and_white(levels: np.ndarray) -> bool:
    """Whether these are a trimap's paints, rather than one paint or a monochrome photograph."""
    white = levels > 1 - _NOISE
    return bool(white.any() and (white | (levels < _NOISE) | (abs(levels - 0.5) < _NOISE)).mean() > 0.95)
