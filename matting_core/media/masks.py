"""Masks and trimaps, however they were saved."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from matting_core.errors import InputError
from matting_core.media.clip import Clip, Margins
from matting_core.media.color import to_depth, to_float, white_level
from matting_core.media.probe import probe
from matting_core.media.read import Picture, read_first
from matting_core.settings import Painted, Settings

_NOISE = 0.12  # JPEG and video compression move black and white by less than this


def read_mask(given: Painted, clip: Clip) -> np.ndarray:
    """HxW bool at the clip's size."""
    return as_mask(*_read_hint(given, "the mask", clip), clip)


def read_trimap(given: Painted, clip: Clip) -> np.ndarray:
    """HxW uint8 of 0, 128 and 255 at the clip's size."""
    return as_trimap(*_read_hint(given, "the trimap", clip), clip)


def as_mask(picture: Picture, name: str, clip: Clip) -> np.ndarray:
    levels = _levels(picture, clip)
    if not levels.any():
        raise InputError(f"{name} is empty: paint the subject white")
    return levels > levels.max() / 2


def as_trimap(picture: Picture, name: str, clip: Clip) -> np.ndarray:
    if picture.alpha is None and _is_coloured(picture):
        raise InputError(f"{name} is in colour: a trimap is black, grey and white")
    levels = as_matte(picture, clip)
    if not levels.any():
        raise InputError(f"{name} is empty: paint the subject white and its edge grey")
    return np.select([levels == 0, levels == 1], [0, 255], 128).astype(np.uint8)


def as_matte(picture: Picture, clip: Clip, labels: bool = True) -> np.ndarray:
    """HxW float32, in which nearly black is 0, nearly white is 1, and greys stay soft.

    With `labels`, values of 0/1 or 0/1/2 are spread over that range. In a movie they would be noise.
    """
    return np.clip((_levels(picture, clip, labels) - _NOISE) / (1 - 2 * _NOISE), 0, 1)


def _padding(size: tuple[int, int], clip: Clip) -> Margins | None:
    """The part of the clip's frame that a mask of this width and height leaves out; None if it does not fit.

    A mask has the displayed or the stored shape, scaled and rounded. It may leave out an EXR's overscan,
    or the rows with which an encoder filled its last blocks, as from 1080 to 1088.
    """
    shown = clip.without_overscan()
    choices = [(clip, (0, 0, 0, 0)), (shown, clip.overscan)]
    if clip.height % 16 == 0 and clip.height > 16:
        choices.append((replace(clip, height=clip.height - 8), (0, 0, 0, 8)))
    for part, margins in choices:
        for wide in (part.displayed_width, part.width):
            if abs(size[0] * part.height - size[1] * wide) <= max(wide, part.height):
                return margins
    return None


def _check_shape(name: str, size: tuple[int, int], clip: Clip) -> None:
    if _padding(size, clip) is None:
        raise InputError(
            f"{name} is {size[0]}x{size[1]}, which is not the shape of the footage, "
            f"{clip.displayed_width}x{clip.height}"
        )


def probe_matte(path: Path, clip: Clip) -> Clip:
    """Probe a mask or matte, and check its shape against the clip's. Its values are read with no curve."""
    mask = probe(path, Settings(fps=clip.timeline.rate, input_transfer="srgb"))
    _check_shape(mask.name, (mask.width, mask.height), clip)
    return replace(mask, unused_alpha=False)  # a mask that was erased is empty


def _read_hint(given: Painted, kind: str, clip: Clip) -> tuple[Picture, str]:
    """The hint's picture, and its name for error messages."""
    if not isinstance(given, Path):
        return _from_array(given, kind, clip), kind
    hint = probe_matte(given, clip)
    if hint.kind != "still":
        raise InputError(f"{hint.name} must be a single picture")
    return read_first(given, hint), given.name


def _from_array(array: np.ndarray, name: str, clip: Clip) -> Picture:
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(f"{name} must be HxW, not {array.shape}")
    _check_shape(name, (array.shape[1], array.shape[0]), clip)
    if array.dtype != np.uint16:
        unit = array.dtype.kind == "f" and array.max() <= 1
        array = to_depth(array, np.uint8) if unit else array.clip(0, 255).astype(np.uint8)
    array = np.atleast_3d(array)
    alpha = array[..., -1] if array.shape[2] in (2, 4) else None
    opaque = alpha is None or to_float(alpha).min() == 1
    return Picture(
        np.ascontiguousarray(array[..., : 3 if array.shape[2] > 2 else 1]), None if opaque else alpha
    )


def _levels(picture: Picture, clip: Clip, labels: bool = True) -> np.ndarray:
    levels = to_float(np.maximum.reduce(cv2.split(picture.rgb)))
    peak, coloured = float(levels.max()), _is_coloured(picture)
    if picture.alpha is not None:
        # A cut-out, or paint of one colour, says it all in its alpha. Greys on a clear layer also count.
        alpha = to_float(picture.alpha)
        painted = levels[alpha == 1]
        greys = not coloured and _is_grey_and_white(painted)
        levels = levels * alpha if greys else alpha
    elif coloured or (labels and 0 < peak <= 2.5 / white_level(np.uint8)):
        levels = levels / peak  # labels 0/1 or 0/1/2, or a palette's colours
    left, top, right, bottom = _padding((levels.shape[1], len(levels)), clip) or (0, 0, 0, 0)
    size = clip.width - left - right, clip.height - top - bottom
    shrinking = levels.shape[1] > size[0]
    levels = cv2.resize(levels, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
    return cv2.copyMakeBorder(levels, top, bottom, left, right, cv2.BORDER_REPLICATE)


def _is_coloured(picture: Picture) -> bool:
    channels = cv2.split(picture.rgb)
    return bool(to_float(np.maximum.reduce(channels) - np.minimum.reduce(channels)).max() > _NOISE)


def _is_grey_and_white(levels: np.ndarray) -> bool:
    """Whether these are a trimap's paints, rather than one paint or a monochrome photograph."""
    white = levels > 1 - _NOISE
    return bool(white.any() and (white | (levels < _NOISE) | (abs(levels - 0.5) < _NOISE)).mean() > 0.95)
