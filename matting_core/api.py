"""Mattes as NumPy arrays, for use from Python."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from matting_core.composite.controls import adjust
from matting_core.errors import InputError
from matting_core.keying import key_frames, make_matter
from matting_core.media.color import to_depth, to_float
from matting_core.media.masks import as_mask, as_trimap, check_shape
from matting_core.media.probe import probe
from matting_core.media.read import Picture
from matting_core.plan import check_takes_hints, no_screen, plan, survey
from matting_core.settings import Settings, parse_color
from matting_core.subject.shots import find_shots
from matting_core.trimap.mask import trimap_from_mask


@dataclass(frozen=True)
class MatteArrays:
    alpha: np.ndarray  # HxW float32 in 0..1
    foreground: np.ndarray  # HxWx3 float32, straight and despilled


def matte_image(
    rgb: np.ndarray, *, trimap: np.ndarray | None = None, mask: np.ndarray | None = None, **options: Any
) -> MatteArrays:
    """Matte an HxWx3 picture, given a trimap, a mask, or a screen behind the subject.

    `options` are fields of `matting_core.settings.Settings`, such as `quality="best"` or `choke=1`.
    """
    settings = _settings(options)
    if settings.keep or settings.garbage:
        raise InputError(
            "keep and garbage need a file as the source: use matte_video, which also takes stills"
        )
    if (
        rgb.ndim != 3
        or rgb.shape[2] != 3
        or not rgb.size
        or not (rgb.dtype.kind == "f" or rgb.dtype in ("u1", "u2"))
    ):
        raise InputError(
            f"the picture must be HxWx3 RGB of uint8, uint16 or float, not {rgb.shape} of {rgb.dtype}"
        )
    if trimap is not None and mask is not None:
        raise InputError("give a trimap or a mask, not both")
    if rgb.dtype.kind == "f" and not 0 <= rgb.min() <= rgb.max() <= 1:
        raise InputError(f"a float picture must lie in 0..1, not {rgb.min():g}..{rgb.max():g}")
    frame = np.array(rgb if rgb.dtype == np.uint8 else to_float(rgb), order="C")
    size, matter = (frame.shape[1], frame.shape[0]), make_matter(settings)
    if trimap is not None:
        matte = matter.solve(frame, as_trimap(_hint(trimap, "the trimap", size), "the trimap", size))
    elif mask is not None:
        matte = matter.solve(
            frame, trimap_from_mask(as_mask(_hint(mask, "the mask", size), "the mask", size))
        )
    else:
        color = parse_color(settings.screen_color) if settings.screen_color else None
        if not (shots := find_shots([(0, frame)], color)):
            raise no_screen("the picture")
        [matte] = matter.key([frame], shots, 0)
    matte = adjust(matte, settings, None, None)
    return _arrays(matte.alpha, matte.foreground)


def matte_video(
    path: str | os.PathLike[str], *, mask: np.ndarray | None = None, **options: Any
) -> Iterator[MatteArrays]:
    """Matte a clip, a folder of frames or a still, frame by frame. Bad input raises at the call.

    `options` are fields of `matting_core.settings.Settings`, such as `frames=(0, 9)` or `despill=0.5`.
    """
    source, settings = Path(path), _settings(options)
    clip = probe(source, settings)
    if mask is not None:
        check_takes_hints(clip)
        raise InputError("to matte a still from a mask, use matte_image")
    planned = plan(clip, settings)
    frames = key_frames(source, clip, planned, survey(source, clip, settings), planned.frames, settings)
    return (_arrays(keyed.matte.alpha, keyed.foreground) for keyed in frames)


def _settings(options: dict[str, Any]) -> Settings:
    """Paths may be text, and a rate may be a number."""
    for name, kind in (("weights", Path), ("fps", str)):
        if options.get(name) is not None:
            options[name] = kind(options[name])
    for name in options.keys() & {"keep", "garbage"}:
        given = options[name]
        if not isinstance(given, tuple | list) or not all(
            isinstance(region, str | os.PathLike) or np.shape(region) == (4,) for region in given
        ):
            raise InputError(f"{name} must be a list of boxes and paths, such as [(0, 0, 200, 1080)]")
        options[name] = tuple(Path(region) if isinstance(region, str) else region for region in given)
    return Settings(**options)


def _hint(array: np.ndarray, name: str, size: tuple[int, int]) -> Picture:
    if not isinstance(array, np.ndarray):
        raise InputError(f"{name} must be a NumPy array, not {type(array).__name__}")
    if array.ndim not in (2, 3) or not array.size:
        raise InputError(f"{name} must be HxW, not {array.shape}")
    check_shape(name, (array.shape[1], array.shape[0]), size)
    if array.dtype != np.uint16:
        unit = array.dtype.kind == "f" and array.max() <= 1
        array = to_depth(array, np.uint8) if unit else array.clip(0, 255).astype(np.uint8)
    array = np.atleast_3d(array)
    alpha = array[..., -1] if array.shape[2] in (2, 4) else None
    opaque = alpha is None or to_float(alpha).min() == 1
    return Picture(
        np.ascontiguousarray(array[..., : 3 if array.shape[2] > 2 else 1]), None if opaque else alpha
    )


def _arrays(alpha: torch.Tensor, foreground: torch.Tensor) -> MatteArrays:
    return MatteArrays(to_float(alpha.cpu().numpy()), to_float(foreground.cpu().numpy()))
