"""The new background, at the canvas's size and in the footage's encoding."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np

from matting_core.composite.defocus import defocus
from matting_core.composite.match import Tones, background_tones
from matting_core.media.clip import Clip
from matting_core.media.color import DISPLAY, Encoding, convert, to_depth, to_float
from matting_core.media.playback import follow, index_at
from matting_core.media.probe import as_footage, probe
from matting_core.media.read import Picture, read_first
from matting_core.settings import Settings, parse_color

GREY = "#808080"
_MEASURED_SIDE, _MEASURED_FRAMES = 256, 6
_BELOW_BLACK = 0.03  # in code values: further below its black than noise takes log footage


def probe_background(path: Path, clip: Clip, settings: Settings) -> Clip:
    """Unless --background-transfer names a curve, a file from the footage's camera takes the footage's."""
    own = probe(path, Settings(fps=clip.timeline.rate, input_transfer=settings.background_transfer))
    declared = (settings.input_transfer, settings.input_range) != ("auto", "auto")
    if not declared or (own.codec, own.bits) != (clip.codec, clip.bits):
        return own
    if settings.background_transfer not in ("auto", settings.input_transfer):
        return own
    alike = probe(path, as_footage(clip, settings))
    if settings.background_transfer != "auto":
        return alike
    tagged = own.encoding.wide or own.encoding.gamut not in ("bt709", alike.encoding.gamut)
    same = replace(alike.encoding, siting=clip.encoding.siting) == clip.encoding
    return alike if same and not tagged and not _is_darker_than_black(path, alike) else own


def _is_darker_than_black(path: Path, clip: Clip) -> bool:
    """Whether the first frame has shadows that its curve cannot have. Log puts black well above 0."""
    black = convert(np.zeros((1, 1, 3), np.float32), DISPLAY, clip.encoding).min()
    return bool((to_float(read_first(path, clip).rgb[::4, ::4]) < black - _BELOW_BLACK).mean() > 0.002)


def backgrounds(
    background: Path | str | None,
    probed: Clip | None,
    canvas: Clip,
    frames: Iterable[int],
    encoding: Encoding,
    blur: float = 0,
) -> Iterator[np.ndarray | None]:
    """An HxWx3 background for each frame, defocused by `blur`; None for the background named 'blur', which
    needs the frame's matte."""

    def encode(rgb: np.ndarray, source: Encoding) -> np.ndarray:
        return to_depth(convert(rgb, source, encoding), np.float32 if canvas.deep else np.uint8)

    def prepare(picture: Picture, own: Clip) -> np.ndarray:
        rgb = picture.rgb
        if picture.alpha is not None:
            rgb = (to_float(rgb) - 0.5) * to_float(picture.alpha)[..., None] + 0.5
        rgb = fill_canvas(rgb, own, canvas)
        return encode(defocus(rgb, blur, float(Fraction(canvas.pixel_aspect))) if blur else rgb, own.encoding)

    if isinstance(background, Path) and probed:
        indices = (index_at(probed, canvas, index) for index in frames)
        return follow(background, probed, indices, partial(prepare, own=probed))
    if background == "blur":
        return repeat(None)
    pixel = encode(np.array([[parse_color(str(background or GREY))]], np.float32), DISPLAY)
    return repeat(np.broadcast_to(cv2.repeat(pixel, 1, canvas.width), (canvas.height, canvas.width, 3)))


def measure_background(path: Path, probed: Clip, canvas: Clip) -> Tones:
    """The tones of what the canvas shows of a background, from the footage's start to its end."""
    step = max(max(canvas.width, canvas.height) // _MEASURED_SIDE, 1)
    small = replace(canvas, width=-(-canvas.width // step), height=-(-canvas.height // step))
    frames = np.linspace(0, canvas.frames - 1, _MEASURED_FRAMES).astype(int).tolist()
    pictures = [to_float(np.asarray(rgb)) for rgb in backgrounds(path, probed, small, frames, DISPLAY)]
    return background_tones(np.reshape(pictures, (-1, 3)).clip(0, 1))


def fill_canvas(rgb: np.ndarray, own: Clip, canvas: Clip) -> np.ndarray:
    """Fill the canvas with a frame of `own` as it is displayed, cropping it about the centre."""
    wider = (own.displayed_width / own.height) / (canvas.displayed_width / canvas.height)
    width, height = max(round(own.width / max(wider, 1)), 1), max(round(own.height * min(wider, 1)), 1)
    left, top = (own.width - width) // 2, (own.height - height) // 2
    rgb = rgb[top : top + height, left : left + width]
    method = cv2.INTER_AREA if width >= canvas.width else cv2.INTER_CUBIC
    return cv2.resize(rgb, (canvas.width, canvas.height), interpolation=method)
