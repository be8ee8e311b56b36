"""Mattes as NumPy arrays, for use from Python."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from matting_core.errors import InputError
from matting_core.media.clip import Clip, Timeline
from matting_core.media.color import DISPLAY, to_float
from matting_core.media.probe import probe
from matting_core.media.read import Footage
from matting_core.ops.cores import share_cores
from matting_core.pipeline.frames import key_frames, most_lanes
from matting_core.pipeline.plan import plan
from matting_core.pipeline.shots import find_shots
from matting_core.settings import HINTS, Settings
from matting_core.subject.shot import Shot
from matting_core.tracking.store import Folder

_SHAPES = {
    "point": ((2,), "(x, y)"),
    "not_point": ((2,), "(x, y)"),
    "box": ((4,), "(x0, y0, x1, y1)"),
    "subject": ((), "a number"),
}


@dataclass(frozen=True)
class MatteArrays:
    alpha: np.ndarray  # HxW float32 in 0..1
    foreground: np.ndarray  # HxWx3 float32, straight and despilled
    doubt: str = ""  # why someone should check this frame's shot


def matte_image(rgb: np.ndarray, **options: Any) -> MatteArrays:
    """Matte an HxWx3 picture.

    `options` are fields of `matting_core.settings.Settings`, such as `trimap=array`, `point=(40, 60)`,
    `quality="best"` or `choke=1`.
    """
    settings = _settings(options)
    if (
        rgb.ndim != 3
        or rgb.shape[2] != 3
        or not rgb.size
        or not (rgb.dtype.kind == "f" or rgb.dtype in ("u1", "u2"))
    ):
        raise InputError(
            f"the picture must be HxWx3 RGB of uint8, uint16 or float, not {rgb.shape} of {rgb.dtype}"
        )
    if rgb.dtype.kind == "f" and not 0 <= rgb.min() <= rgb.max() <= 1:
        raise InputError(f"a float picture must lie in 0..1, not {rgb.min():g}..{rgb.max():g}")
    frame = np.array(rgb if rgb.dtype == np.uint8 else to_float(rgb), order="C")
    still = Clip(
        name="the picture",
        stem="",
        kind="still",
        width=frame.shape[1],
        height=frame.shape[0],
        pixel_aspect="1",
        orientation=(False, False, False),
        codec="",
        bits=8 * frame.itemsize,
        interlaced=False,
        encoding=DISPLAY,
        timeline=Timeline(frames=1, rate="25"),
    )
    [matte] = _mattes(frame, still, settings)
    return matte


def matte_video(path: str | os.PathLike[str], **options: Any) -> Iterator[MatteArrays]:
    """Matte a clip, a folder of frames or a still, frame by frame.

    `options` are fields of `matting_core.settings.Settings`, such as `mask=array`, `frames=(0, 9)` or
    `point={30: (40, 60)}`. The call itself finds and follows the subject, so bad input raises there.
    """
    source, settings = Path(path), _settings(options)
    return _mattes(source, probe(source, settings), settings)


def _mattes(source: Footage, clip: Clip, settings: Settings) -> Iterator[MatteArrays]:
    planned = plan(clip, settings)

    def mattes(cleanup: ExitStack, shots: list[Shot]) -> Iterator[MatteArrays]:
        cores = partial(share_cores, most_lanes(clip, planned.frames, settings))
        with cores() as lanes:
            frames = key_frames(source, clip, planned, shots, store, planned.frames, settings, lanes)
        with cleanup, closing(frames):
            for index in planned.frames:
                with cores():  # between frames the caller has torch as it was
                    keyed = next(frames)
                doubt = next(shot.doubt for shot in shots if index <= shot.last)
                yield MatteArrays(_array(keyed.matte.alpha), _array(keyed.foreground), doubt)

    with ExitStack() as stack, TemporaryDirectory() as scratch:
        store = Folder(Path(stack.enter_context(TemporaryDirectory())))
        shots = find_shots(source, clip, settings, planned.frames, store, Path(scratch))
        return mattes(stack.pop_all(), shots)


def _settings(options: dict[str, Any]) -> Settings:
    """Paths may be text, and a rate may be a number."""
    for name, kind in (("weights", Path), ("sam", Path), ("fps", str)):
        if options.get(name) is not None:
            options[name] = kind(options[name])
    for name in options.keys() & {"keep", "garbage"}:
        given = options[name]
        if not isinstance(given, tuple | list) or not all(
            isinstance(region, str | os.PathLike) or np.shape(region) == (4,) for region in given
        ):
            raise InputError(f"{name} must be a list of boxes and paths, such as [(0, 0, 200, 1080)]")
        options[name] = tuple(Path(region) if isinstance(region, str) else region for region in given)
    for name in options.keys() & set(HINTS):
        by_frame = options[name] if isinstance(options[name], Mapping) else {0: options[name]}
        if not all(isinstance(frame, int | np.integer) for frame in by_frame):
            raise InputError(f"the keys of {name} must be frame numbers")
        options[name] = tuple(
            (int(frame), hint)
            for frame, given in by_frame.items()
            if given is not None
            for hint in _hints(name, given)
        )
    return Settings(**options)


def _hints(name: str, given: Any) -> list[Any]:
    """One hint or a list of them, as `Settings` holds them."""
    if name not in _SHAPES:
        painted = given if isinstance(given, list | tuple) else [given]
        if wrong := [hint for hint in painted if not isinstance(hint, np.ndarray | str | os.PathLike)]:
            raise InputError(f"the {name} must be a NumPy array or a path, not {type(wrong[0]).__name__}")
        return [hint if isinstance(hint, np.ndarray) else Path(hint) for hint in painted]
    shape, example = _SHAPES[name]
    try:
        numbers = np.asarray_chkfinite(given, float).round().astype(int)
        if numbers.size and shape not in (numbers.shape, numbers.shape[1:]):
            raise ValueError
    except (TypeError, ValueError):
        raise InputError(f"{name} must be {example}, a list of those, or a dict of them by frame") from None
    return [tuple(hint) if shape else hint for hint in numbers.reshape(-1, *shape).tolist()]


def _array(tensor: torch.Tensor) -> np.ndarray:
    return to_float(tensor.cpu().numpy())
