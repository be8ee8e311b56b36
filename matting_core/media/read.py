"""Upright, progressive RGB frames from any source."""

from collections.abc import Generator, Iterable, Iterator
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import NamedTuple, cast

import av
import cv2
import numpy as np

from matting_core.errors import BadFile
from matting_core.media.clip import Clip
from matting_core.media.decode import MovieDecoder, picture_frame
from matting_core.media.pixels import filter_graph, unpack
from matting_core.media.source import THREADS, Source, open_container
from matting_core.media.yuv import Frame
from matting_core.ops.threads import parallel_map

Footage = Source | np.ndarray  # an array is a still that was decoded elsewhere


class Picture(NamedTuple):
    frame: Frame
    alpha: np.ndarray | None  # None if opaque

    @property
    def rgb(self) -> np.ndarray:
        return np.asarray(self.frame)


def read(source: Footage, clip: Clip, spans: Iterable[range]) -> Generator[Picture, None, None]:
    """The frames of each span in turn. A frame is the same whichever span it is read in."""
    if isinstance(source, np.ndarray):
        yield from (Picture(source, None) for span in spans for _ in span)
        return
    if clip.kind != "movie":
        workers = 1 if clip.large or clip.frames == 1 else min(THREADS, 4)
        yield from parallel_map(partial(_read_picture, source, clip), chain.from_iterable(spans), workers)
        return
    with MovieDecoder(source, clip) as decoder:
        for span in spans:
            frames = _deinterlaced(decoder, clip, span) if clip.interlaced else decoder.frames(span)
            for index, frame in zip(span, frames, strict=False):
                yield _upright(frame, clip, f"frame {index} of {clip.name}")


def read_first(source: Source, clip: Clip) -> Picture:
    [picture] = read(source, clip, [range(1)])
    return picture


def widen(span: range, margin: int, clip: Clip) -> range:
    """`span` with `margin` more frames at each end, as far as the clip has them."""
    return range(max(span.start - margin, 0), min(span.stop + margin, clip.frames))


def common(one: range, other: range) -> range:
    """The frames that are in both ranges."""
    return range(max(one.start, other.start), min(one.stop, other.stop))


def _read_picture(source: Source, clip: Clip, index: int) -> Picture:
    file = source / clip.numbering.name(index) if clip.kind == "sequence" else source
    with open_container(file) as container:
        frame = picture_frame(file, container)
    return _upright(frame, clip, file.name)


def _upright(frame: av.VideoFrame, clip: Clip, name: str) -> Picture:
    transpose, left_right, up_down = clip.orientation
    width, height = (frame.height, frame.width) if transpose else (frame.width, frame.height)
    if (width, height) != (clip.width, clip.height):
        raise BadFile(f"{name} is {width}x{height}, but the first frame is {clip.width}x{clip.height}")

    def turn(pixels: np.ndarray) -> np.ndarray:
        pixels = cv2.transpose(pixels) if transpose else pixels
        pixels = cv2.flip(pixels, 1) if left_right else pixels
        return cv2.flip(pixels, 0) if up_down else pixels

    rgb, alpha = unpack(frame, clip.encoding, clip.deep)
    return Picture(
        turn(np.asarray(rgb)) if any(clip.orientation) else rgb, None if alpha is None else turn(alpha)
    )


def _deinterlaced(decoder: MovieDecoder, clip: Clip, span: range) -> Iterator[av.VideoFrame]:
    """Each frame at the moment of its first field. The filter looks one frame either way."""
    wider = widen(span, 1, clip)
    for index, frame in zip(wider, decoder.frames(wider), strict=False):
        frame.pts, frame.time_base = index, Fraction(1)
        if index == wider.start:
            graph = filter_graph(frame, "bwdif", "mode=send_frame:deint=interlaced")
        graph.push(frame)
        if index > wider.start:
            done = cast(av.VideoFrame, graph.pull())
            if index > span.start:
                yield done
    if wider.stop == span.stop:
        graph.push(None)
        yield cast(av.VideoFrame, graph.pull())
