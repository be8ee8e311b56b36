"""Upright, progressive RGB frames from any source."""

from collections.abc import Generator, Iterable, Iterator
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import cast

import av
import cv2
import numpy as np

from matting_core.errors import BadFile
from matting_core.media.clip import Clip
from matting_core.media.color import white_level
from matting_core.media.decode import MovieDecoder
from matting_core.media.pixels import Picture as Picture
from matting_core.media.pixels import filter_graph, unpack
from matting_core.media.source import THREADS, Source
from matting_core.media.stills import still_frame
from matting_core.ops.threads import parallel_map

Footage = Source | np.ndarray  # an array is a still that was decoded elsewhere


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
            for frame in frames:
                yield _fitted(unpack(frame, clip), clip)


def read_first(source: Source, clip: Clip) -> Picture:
    [picture] = read(source, clip, [range(1)])
    return picture


def widen(span: range, margin: int, clip: Clip) -> range:
    """`span` with `margin` more frames at each end, as far as the clip has them."""
    return range(max(span.start - margin, 0), min(span.stop + margin, clip.frames))


def common(one: range, other: range) -> range:
    """The frames that are in both ranges."""
    return range(max(one.start, other.start), min(one.stop, other.stop))


def frame_file(source: Source, clip: Clip, index: int) -> Source:
    """The file that holds this frame."""
    return source / clip.numbering.name(index) if clip.kind == "sequence" else source


def _read_picture(source: Source, clip: Clip, index: int) -> Picture:
    file = frame_file(source, clip, index)
    picture = unpack(still_frame(file, clip), clip)
    height, width = picture.frame.shape[:2]
    if (width, height) != (clip.width, clip.height):
        raise BadFile(f"{file.name} is {width}x{height}, but the first frame is {clip.width}x{clip.height}")
    return picture


def _fitted(picture: Picture, clip: Clip) -> Picture:
    """A movie's frame at the size of its first. One of another shape is centred between clear bars."""
    height, width = picture.frame.shape[:2]
    if (width, height) == (clip.width, clip.height):
        return picture
    wider, size = (width / height) / (clip.width / clip.height), (clip.width, clip.height)
    if abs(wider - 1) > 0.02:
        size = max(round(clip.width * min(wider, 1)), 1), max(round(clip.height / max(wider, 1)), 1)
    across, down = clip.width - size[0], clip.height - size[1]

    def fit(pixels: np.ndarray, border: int) -> np.ndarray:
        pixels = cv2.resize(
            pixels, size, interpolation=cv2.INTER_AREA if width > size[0] else cv2.INTER_LINEAR
        )
        return cv2.copyMakeBorder(
            pixels, down // 2, down - down // 2, across // 2, across - across // 2, border
        )

    rgb, alpha = picture.rgb, picture.alpha
    if alpha is None and (across or down):
        alpha = np.full((height, width), white_level(rgb.dtype), rgb.dtype)
    return Picture(fit(rgb, cv2.BORDER_REPLICATE), None if alpha is None else fit(alpha, cv2.BORDER_CONSTANT))


def _deinterlaced(decoder: MovieDecoder, clip: Clip, span: range) -> Iterator[av.VideoFrame]:
    """Each frame at the moment of its first field. The filter looks one frame either way."""
    wider = widen(span, 1, clip)
    size = (clip.height, clip.width) if clip.orientation[0] else (clip.width, clip.height)
    for index, frame in zip(wider, decoder.frames(wider), strict=False):
        frame = frame.reformat(*size)  # the filter takes one size, and a broadcast may change its own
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
