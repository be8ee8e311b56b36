"""A frame's source, alpha, foreground and composite as the panels of one picture.

A browser keeps one video in step with itself, which it cannot do for four. It cuts the panels out again.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import cv2
import numpy as np

Layer = Literal["source", "alpha", "foreground", "composite"]
Layers = dict[Layer, np.ndarray]  # display-referred uint8; the foreground is straight, and needs the alpha
Size = tuple[int, int]  # width and height
Layout = dict[Layer, tuple[int, int, int, int]]  # each panel's left, top, width and height

_BLOCK = 16  # panels start on the codecs' blocks, at least one apart, so that none bleeds into the next


class Still(NamedTuple):
    jpeg: bytes
    layout: Layout


def lay_out(sizes: Mapping[Layer, Size]) -> Layout:
    """Wide panels go in a column, and tall ones in a row."""
    first = next(iter(sizes.values()))
    column, at, layout = first[0] >= first[1], 0, Layout()
    for layer, (width, height) in sizes.items():
        layout[layer] = (0, at, width, height) if column else (at, 0, width, height)
        at += _whole_blocks(height if column else width) + _BLOCK
    return layout


def join_panels(layers: Layers, layout: Layout) -> np.ndarray:
    """HxWx3 RGB, with the foreground premultiplied."""
    width, height = (max(_whole_blocks(box[i] + box[i + 2]) for box in layout.values()) for i in (0, 1))
    picture = np.zeros((height, width, 3), np.uint8)
    for layer, (left, top, wide, high) in layout.items():
        rgb = layers[layer]
        if layer in ("alpha", "foreground"):
            cover = cv2.cvtColor(layers["alpha"], cv2.COLOR_GRAY2RGB)
            rgb = cover if layer == "alpha" else cv2.multiply(rgb, cover, scale=1 / 255)
        # A browser reads a little past a panel when it scales it, and must find its edge repeated there.
        above, before = min(top, _BLOCK // 2), min(left, _BLOCK // 2)
        room = picture[top - above : top + high + _BLOCK // 2, left - before : left + wide + _BLOCK // 2]
        below, after = room.shape[0] - above - high, room.shape[1] - before - wide
        room[:] = cv2.copyMakeBorder(rgb, above, below, before, after, cv2.BORDER_REPLICATE)
    return picture


def to_still(layers: Layers) -> Still:
    """The panels at their own sizes, in a JPEG that is good enough to judge an edge by."""
    layout = lay_out({layer: (pixels.shape[1], len(pixels)) for layer, pixels in layers.items()})
    options = [cv2.IMWRITE_JPEG_QUALITY, 96]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    bgr = cv2.cvtColor(join_panels(layers, layout), cv2.COLOR_RGB2BGR)
    return Still(cv2.imencode(".jpg", bgr, options)[1].tobytes(), layout)


def _whole_blocks(length: int) -> int:
    return -(-length // _BLOCK) * _BLOCK
