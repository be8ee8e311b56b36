"""Mattes as NumPy arrays, for use from Python."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from fractions import Fraction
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
from matting_core.ops.cores import divide_threads
from matting_core.parsing import local_path, unquote
from matting_core.pipeline.frames import matte_frames, max_workers
from matting_core.pipeline.plan import plan
from matting_core.pipeline.shots import find_shots
from matting_core.quality.faults import EMPTY, FaultMeter, reasons
from matting_core.quality.inspector import score_frame
from matting_core.settings import OPTIONS, Device, Mode, Quality, Range, Settings
from matting_core.subject.shot import Shot
from matting_core.tracking.store import Folder

type PathLike = str | os.PathLike[str]
type Coordinates = Sequence[float] | np.ndarray | str
type Hints[T] = T | Sequence[T] | Mapping[int, T | Sequence[T]] | None  # on frame 0, or by frame


@dataclass(frozen=True)
class MatteArrays:
    alpha: np.ndarray  # HxW float32 in 0..1
    foreground: np.ndarray  # HxWx3 float32, straight and despilled
    doubt: str = ""  # why someone should check this frame or its shot
    objects: tuple[
        np.ndarray, ...
    ] = ()  # with `separate`: an HxW alpha for each object, adding up to `alpha`


def matte_image(
    rgb: np.ndarray,
    *,
    quality: Quality = Settings.quality,
    mode: Mode = Settings.mode,
    point: Hints[Coordinates] = (),
    not_point: Hints[Coordinates] = (),
    box: Hints[Coordinates] = (),
    subject: Hints[int] = (),
    separate: bool = Settings.separate,
    mask: Hints[PathLike | np.ndarray] = (),
    trimap: Hints[PathLike | np.ndarray] = (),
    screen_color: str | Sequence[int] | None = None,
    clean_plate: PathLike | None = None,
    clip_black: float = Settings.clip_black,
    clip_white: float = Settings.clip_white,
    despill: float = Settings.despill,
    choke: float = Settings.choke,
    feather: float = Settings.feather,
    shadows: float = Settings.shadows,
    keep: Sequence[PathLike | Coordinates] = (),
    garbage: Sequence[PathLike | Coordinates] = (),
    weights: PathLike | None = None,
    device: Device = Settings.device,
    sam: PathLike | None = None,
) -> MatteArrays:
    """Matte an HxWx3 RGB picture of uint8, uint16, or float in 0..1.

    The keywords are the command's options, such as `trimap=array`, `point=(40, 60)` or `choke=1`.
    """
    settings = _settings(locals())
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


def matte_video(
    path: PathLike,
    *,
    frames: tuple[int, int] | None = None,
    fps: float | Fraction | str | None = None,
    input_transfer: str = Settings.input_transfer,
    input_range: Range = Settings.input_range,
    quality: Quality = Settings.quality,
    mode: Mode = Settings.mode,
    point: Hints[Coordinates] = (),
    not_point: Hints[Coordinates] = (),
    box: Hints[Coordinates] = (),
    subject: Hints[int] = (),
    separate: bool = Settings.separate,
    mask: Hints[PathLike | np.ndarray] = (),
    trimap: Hints[PathLike | np.ndarray] = (),
    screen_color: str | Sequence[int] | None = None,
    clean_plate: PathLike | None = None,
    clip_black: float = Settings.clip_black,
    clip_white: float = Settings.clip_white,
    despill: float = Settings.despill,
    choke: float = Settings.choke,
    feather: float = Settings.feather,
    shadows: float = Settings.shadows,
    keep: Sequence[PathLike | Coordinates] = (),
    garbage: Sequence[PathLike | Coordinates] = (),
    weights: PathLike | None = None,
    device: Device = Settings.device,
    sam: PathLike | None = None,
) -> Iterator[MatteArrays]:
    """Matte a clip, a folder of frames or a still, frame by frame.

    The keywords are the command's options, such as `mask=array`, `frames=(0, 9)` or `point={30: (40, 60)}`.
    The call itself finds and tracks the subject, so bad input raises there.
    """
    settings = _settings(locals())
    source = local_path(unquote(path)) if isinstance(path, str) else Path(path)
    return _mattes(source, probe(source, settings), settings)


def _settings(arguments: dict[str, Any]) -> Settings:
    return Settings(**{name: value for name, value in arguments.items() if name in OPTIONS})


def _mattes(source: Footage, clip: Clip, settings: Settings) -> Iterator[MatteArrays]:
    planned = plan(clip, settings)

    def mattes(cleanup: ExitStack, shots: list[Shot]) -> Iterator[MatteArrays]:
        cores = partial(divide_threads, max_workers(clip, planned.frames, settings))
        with cores() as workers:
            frames = matte_frames(source, clip, planned, shots, store, planned.frames, settings, workers)
        meter, empty = FaultMeter(), 1.0
        with cleanup, closing(frames):
            for index in planned.frames:
                with cores():  # between frames the caller has torch as it was
                    keyed = next(frames)
                scores = np.array([score_frame(meter, keyed.matte)])
                scores[0, EMPTY] = empty = min(empty, scores[0, EMPTY])  # a subject may leave
                doubt = next(shot.doubt for shot in shots if index <= shot.last) or "; ".join(reasons(scores))
                objects = tuple(map(_array, keyed.objects))
                yield MatteArrays(_array(keyed.matte.alpha), _array(keyed.foreground), doubt, objects)

    with ExitStack() as stack, TemporaryDirectory() as scratch:
        store = Folder(Path(stack.enter_context(TemporaryDirectory())))
        shots = find_shots(source, clip, settings, planned.frames, store, Path(scratch), sheets=False)
        return mattes(stack.pop_all(), shots)


def _array(tensor: torch.Tensor) -> np.ndarray:
    return to_float(tensor.cpu().numpy())
