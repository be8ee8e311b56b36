"""The new background, at the footage's size and in its encoding."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat
from pathlib import Path

import cv2
import numpy as np

from matting_core.media.clip import Clip
from matting_core.media.color import DISPLAY, Encoding, convert, to_depth, to_float
from matting_core.media.playback import follow, index_at
from matting_core.media.probe import as_footage, probe
from matting_core.media.read import Picture, read_first
from matting_core.settings import Settings, parse_color

GREY = "#808080"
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
    background: Path | str | None, probed: Clip | None, clip: Clip, frames: range, encoding: Encoding
) -> Iterator[np.ndarray | None]:
    """An HxWx3 background for each frame; None for `blur`, which needs the frame's matte."""

    def match(rgb: np.ndarray, source: Encoding) -> np.ndarray:
        return to_depth(convert(rgb, source, encoding), np.float32 if clip.deep else np.uint8)

    if isinstance(background, Path) and probed:
        indices = (index_at(probed, clip, index) for index in frames)
        return follow(background, probed, indices, lambda p: match(_fit(p, probed, clip), probed.encoding))
    if background == "blur":
        return repeat(None)
    pixel = match(np.array([[parse_color(str(background or GREY))]], np.float32), DISPLAY)
    return repeat(cv2.repeat(pixel, clip.height, clip.width))


def _fit(picture: Picture, own: Clip, clip: Clip) -> np.ndarray:
    """Fill the frame as it is displayed, cropping about the centre rather than stretching."""
    wider = (own.displayed_width / own.height) / (clip.displayed_width / clip.height)
    width, height = max(round(own.width / max(wider, 1)), 1), max(round(own.height * min(wider, 1)), 1)
    left, top = (own.width - width) // 2, (own.height - height) // 2
    rgb = picture.rgb
    if picture.alpha is not None:
        rgb = (to_float(rgb) - 0.5) * to_float(picture.alpha)[..., None] + 0.5
    rgb = rgb[top : top + height, left : left + width]
    method = cv2.INTER_AREA if width >= clip.width else cv2.INTER_CUBIC
    return cv2.resize(rgb, (clip.width, clip.height), interpolation=method)
