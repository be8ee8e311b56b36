"""The composite's frame, and where the subject goes in it. Nothing here imports torch."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from matting_core.media.clip import Clip
from matting_core.parsing import MAX_CANVAS, Coordinate, parse_canvas, parse_position
from matting_core.settings import Settings

MARGIN = 0.04  # of the canvas, between a subject and the edges that it has to be fitted between


class Extent(NamedTuple):
    """How far a subject reaches along one axis, in shares of the source's frame."""

    start: float = 0.0
    stop: float = 1.0
    cut_start: bool = False  # the source's edge cuts the subject off there
    cut_stop: bool = False

    @property
    def centre(self) -> float:
        return (self.start + self.stop) / 2

    def union(self, other: "Extent") -> "Extent":
        cuts = self.cut_start or other.cut_start, self.cut_stop or other.cut_stop
        return Extent(min(self.start, other.start), max(self.stop, other.stop), *cuts)


class Span(NamedTuple):
    """Along one axis: these pixels of the source are scaled to `length`, and begin at `offset` on the canvas.

    They may overhang the canvas by less than one pixel of the source.
    """

    source: slice
    offset: int
    length: int

    def overlap(self, canvas: int) -> tuple[slice, slice]:
        """The part that shows, in the scaled pixels and on a canvas of this length."""
        start, stop = max(self.offset, 0), min(self.offset + self.length, canvas)
        return slice(start - self.offset, stop - self.offset), slice(start, stop)


@dataclass(frozen=True)
class Placement:
    shape: tuple[int, int]  # the canvas's height and width
    rows: Span
    columns: Span

    @property
    def crop(self) -> tuple[slice, slice]:
        return self.rows.source, self.columns.source

    @property
    def overlap(self) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        """The box that shows, in the scaled crop and on the canvas."""
        rows, columns = self.rows.overlap(self.shape[0]), self.columns.overlap(self.shape[1])
        return (rows[0], columns[0]), (rows[1], columns[1])


def canvas_of(clip: Clip, settings: Settings) -> Clip:
    """The clip as its composite shows it. A shape keeps the length of the source's shorter side."""
    if settings.canvas is None:
        return clip
    size, shown = parse_canvas(settings.canvas), clip.without_overscan()
    if isinstance(size, Fraction):
        ratios = max(float(size), 1), max(float(1 / size), 1)
        short = min(shown.displayed_width, shown.height, MAX_CANVAS / max(ratios))
        width, height = (2 * max(round(short * ratio / 2), 1) for ratio in ratios)
        size = width, height
    return replace(clip, width=size[0], height=size[1], pixel_aspect="1", overscan=(0, 0, 0, 0))


def place(across: Extent, down: Extent, clip: Clip, settings: Settings) -> Placement:
    """Frame a subject that reaches this far during its shot.

    The source fills the canvas's height, unless the subject is then too wide. No side on which the source
    cuts the subject off comes into view, unless --scale or --position brings it there.
    """
    canvas = canvas_of(clip, settings)
    # The source's width in canvas widths, when it is one canvas high.
    wider = (clip.displayed_width / clip.height) / (canvas.displayed_width / canvas.height)
    margins = MARGIN * (2 - across.cut_start - across.cut_stop)
    size = min(1, max(1, (1 - margins) / (across.stop - across.start)) / wider)
    if down.cut_start and down.cut_stop:
        size = 1
    if across.cut_start and across.cut_stop:
        size = max(size, 1 / wider)
    height = size * settings.scale
    width = height * wider

    x, y = parse_position(settings.position) if settings.position else (None, None)
    if x:
        left = _at(x, across, width)
    else:
        centre = across.centre if math.isclose(wider, 1, abs_tol=0.01) else 0.5
        left = _hide_cuts(centre - width * across.centre, across, width)
    if y:
        top = _at(y, down, height)
    else:
        # The feet stay where they were. A subject that outgrows the canvas loses them and keeps its head.
        headroom = min(down.start, MARGIN)
        top = _hide_cuts(max(down.stop * (1 - height), headroom - height * down.start), down, height)
    rows, columns = (
        _span(top, height, clip.height, canvas.height),
        _span(left, width, clip.width, canvas.width),
    )
    return Placement((canvas.height, canvas.width), rows, columns)


def _at(wanted: Coordinate, extent: Extent, size: float) -> float:
    """Where the source starts, when it is `size` canvases long and the subject's centre is as wanted."""
    start = wanted.share - size * extent.centre
    if wanted.exact:
        return start
    first = MARGIN * (not extent.cut_start) - size * extent.start
    last = 1 - MARGIN * (not extent.cut_stop) - size * extent.stop
    if first > last:  # too large to fit, so the side that was named shows
        return start if wanted.share == 0.5 else first if wanted.share < 0.5 else last
    if extent.cut_start if wanted.share < 0.5 else extent.cut_stop and wanted.share > 0.5:
        return first if wanted.share < 0.5 else last
    return min(max(start, first), last)


def _hide_cuts(start: float, extent: Extent, size: float) -> float:
    """The nearest start of the source that leaves the subject's cut sides at or beyond the canvas's edges."""
    start = min(start, 0) if extent.cut_start else start
    return max(start, 1 - size) if extent.cut_stop else start


def _span(start: float, size: float, source: int, canvas: int) -> Span:
    """The whole pixels that show, when the source starts and is as long as these shares of the canvas."""
    origin, scale = start * canvas, size * canvas / source
    first = min(max(math.floor(-origin / scale + 1e-6), 0), source)
    stop = min(max(math.ceil((canvas - origin) / scale - 1e-6), first), source)
    offset, end = (math.floor(origin + scale * pixel + 0.5) for pixel in (first, stop))
    return Span(slice(first, stop), offset, end - offset)
