"""Masks and trimaps, however they were saved."""

from pathlib import Path

import cv2
import numpy as np

from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.color import to_float
from matting_core.media.probe import probe
from matting_core.media.read import Picture, read_first
from matting_core.settings import Settings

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
    if picture.alpha is None and _is_coloured(picture):
        raise InputError(f"{name} is in colour: a trimap is black, grey and white")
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


def probe_matte(path: Path, clip: Clip) -> Clip:
    """A matte's values are data, so no curve is undone. It may have the displayed or the stored shape."""
    mask = probe(path, Settings(fps=clip.timeline.rate, input_transfer="srgb"))
    shapes = (clip.displayed_width, clip.height), (clip.width, clip.height)
    check_shape(mask.name, (mask.width, mask.height), *shapes)
    return mask


def _read_hint(path: Path, clip: Clip) -> Picture:
    hint = probe_matte(path, clip)
    if hint.kind != "still":
        raise InputError(f"{hint.name} must be a single picture")
    return read_first(path, hint)


def _levels(picture: Picture, size: tuple[int, int], labels: bool = True) -> np.ndarray:
    levels = to_float(np.maximum.reduce(cv2.split(picture.rgb)))
    peak, coloured = float(levels.max()), _is_coloured(picture)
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


def _is_coloured(picture: Picture) -> bool:
    channels = cv2.split(picture.rgb)
    return bool(to_float(np.maximum.reduce(channels) - np.minimum.reduce(channels)).max() > _NOISE)


def _is_grey_and_white(levels: np.ndarray) -> bool:
    """Whether these are a trimap's paints, rather than one paint or a monochrome photograph."""
    white = levels > 1 - _NOISE
    return bool(white.any() and (white | (levels < _NOISE) | (abs(levels - 0.5) < _NOISE)).mean() > 0.95)
