"""Between FFmpeg's frames and arrays."""

import re
from fractions import Fraction
from typing import NamedTuple, cast

import cv2
import numpy as np
from av import VideoFrame
from av.filter import Graph
from av.video.plane import VideoPlane
from av.video.reformatter import ChromaLocation

from matting_core.media.clip import Clip
from matting_core.media.color import Encoding, srgb_encode, to_depth
from matting_core.media.excursions import Excursions, add_excursions
from matting_core.media.strips import by_strips
from matting_core.media.yuv import (
    MATRICES,
    Frame,
    Yuv,
    code,
    parts,
    subsample,
    subsampling,
    to_rgb,
    turn,
    turned,
)
from matting_core.ops.regions import around

_READ_DIRECTLY = re.compile(
    r"yuv[aj]?4\d\dp.*|gbra?p.*|gray.*|ya(8|16.e|f\d\d.e)|rgb24|rgba|rgb48.e|rgba64.e"
)


class Picture(NamedTuple):
    frame: Frame  # straight colour
    alpha: np.ndarray | None  # None if opaque
    coded: Yuv | None = None  # as it was decoded, with the excursions that `frame` lacks

    @property
    def rgb(self) -> np.ndarray:
        return np.asarray(self.frame)


def depth(frame: VideoFrame) -> int:
    return max(component.bits for component in frame.format.components)


def is_float(frame: VideoFrame) -> bool:
    return bool(re.search("f(16|32)", frame.format.name))


def has_alpha_channel(frame: VideoFrame) -> bool:
    return any(component.is_alpha for component in _readable(frame).format.components)


def is_clear(frame: VideoFrame) -> bool:
    """Whether the frame has an alpha channel, and it is 0 everywhere."""
    channels = _channels(_readable(frame))
    return len(channels) in (2, 4) and not channels[-1].any()


def unpack(frame: VideoFrame, clip: Clip) -> Picture:
    """One of the clip's frames, upright: float32 if the clip is deep, else uint8."""
    frame, encoding = _readable(frame), clip.encoding
    channels, bits, dtype = _channels(frame), depth(frame), np.float32 if clip.deep else np.uint8
    channels = [channel.astype(channel.dtype.newbyteorder("="), copy=False) for channel in channels]
    top = 1 if is_float(frame) else 2**bits - 1
    alpha = channels.pop() if len(channels) in (2, 4) else None
    if alpha is None or clip.unused_alpha or alpha.min() >= top:
        alpha = None
    else:
        alpha = turn(np.nan_to_num(np.divide(alpha, top, dtype=np.float32)).clip(0, 1), *clip.orientation)
    cover = None if alpha is None else to_depth(alpha, dtype)

    if frame.format.name.startswith("yuv"):
        coded = turned(Yuv(channels, encoding, bits), *clip.orientation)
        if encoding.transfer == "linear":
            return Picture(by_strips(srgb_encode, to_rgb(coded, deep=True)), cover)
        compact = bits == 8 and subsampling(coded.planes) == (2, 2) and not (frame.width | frame.height) % 2
        return Picture(coded if compact and not clip.deep else to_rgb(coded, clip.deep), cover, coded)

    rgb = turn(cv2.merge(channels * (3 // len(channels))), *clip.orientation)
    if is_float(frame):
        rgb = np.nan_to_num(rgb.astype(np.float32, copy=False), copy=False, posinf=65504, neginf=0)
        if alpha is not None:  # floating-point files are premultiplied
            np.divide(rgb, alpha[..., None], out=rgb, where=alpha[..., None] > 0)
    elif not encoding.full_range:
        rgb = ((rgb.astype(np.float32) / 2 ** (bits - 8) - 16) / 219).clip(0, 1)
    elif clip.deep or bits > 8:
        rgb = np.divide(rgb, top, dtype=np.float32)
    if encoding.transfer == "linear":
        rgb = by_strips(srgb_encode, rgb)
    return Picture(to_depth(rgb, dtype), cover)


def _readable(frame: VideoFrame) -> VideoFrame:
    """The frame in a layout whose channels can be viewed as arrays."""
    layout = frame.format
    if _READ_DIRECTLY.fullmatch(layout.name):
        return frame
    if layout.is_rgb or not any(component.is_chroma for component in layout.components):
        return frame.reformat(format="rgba64le" if depth(frame) > 8 else "rgba")
    sampling = {(2, 2): 420, (2, 4): 422}.get((layout.chroma_width(4), layout.chroma_height(4)), 444)
    return frame.reformat(format=f"yuv{sampling}p{'16le' if depth(frame) > 8 else ''}")


def pack_yuv(
    picture: Frame,
    alpha: np.ndarray | None,
    layout: str,
    encoding: Encoding,
    excursions: Excursions | None = None,
) -> VideoFrame:
    """A tagged video-range frame of planar YUV from RGB, or from one grey channel.

    With `alpha`, the picture must be black beyond the 8 px blocks that it shows, as `bleed` leaves it.
    """
    frame = VideoFrame(picture.shape[1], picture.shape[0], layout)
    bits, planes = depth(frame), _channels(frame)
    if alpha is not None or len(picture.shape) == 2:
        for plane, black in zip(planes, (16, 128, 128, 0), strict=False):
            plane[:] = black << (bits - 8)
    if alpha is not None:
        box = around(alpha, 1, 8)
        picture, planes = np.asarray(picture)[box], parts(planes, box)
        planes[3][:] = to_depth(alpha[box], np.uint16) >> (16 - bits)
    channels = picture.planes if isinstance(picture, Yuv) else code(picture, encoding, bits)
    for plane, channel in zip(planes, channels, strict=False):
        plane[:] = channel if plane.shape == channel.shape else subsample(channel, len(plane) < len(channel))
    if excursions:
        add_excursions(_channels(frame), excursions, encoding, bits)
    frame.chroma_location = ChromaLocation.LEFT
    frame.colorspace, frame.color_range = MATRICES[encoding.matrix][2], 1
    frame.color_primaries, frame.color_trc = encoding.primaries_tag, encoding.transfer_tag
    return frame


def pack_plain(channels: list[np.ndarray], layout: str) -> VideoFrame:
    """A full-range grey, RGB or RGBA frame from its channels."""
    frame = VideoFrame(channels[0].shape[1], channels[0].shape[0], layout)
    for plane, channel in zip(_channels(frame), channels, strict=True):
        plane[:] = to_depth(channel, plane.dtype.newbyteorder("="))
    frame.color_range = 2
    return frame


def filter_graph(frame: VideoFrame, name: str, arguments: str) -> Graph:
    """One of FFmpeg's filters, ready for frames like this one."""
    graph = Graph()
    entry = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    graph.link_nodes(entry, graph.add(name, arguments), graph.add("buffersink")).configure()
    return graph


def _channels(frame: VideoFrame) -> list[np.ndarray]:
    """Views of the frame's channels, in the order RGBA or YUVA."""
    order = ">" if frame.format.is_big_endian else "<"
    dtype = np.dtype(f"{order}{'f' if is_float(frame) else 'u'}{-(-depth(frame) // 8)}")
    components = frame.format.components
    if len(frame.planes) > 1:
        return [_samples(frame.planes[component.plane], dtype, 1) for component in components]
    packed = _samples(frame.planes[0], dtype, len(components))
    return [packed[:, index :: len(components)] for index in range(len(components))]


def _samples(plane: VideoPlane, dtype: np.dtype, per_pixel: int) -> np.ndarray:
    rows = np.frombuffer(cast(bytes, plane), dtype).reshape(plane.height, -1)[:, : plane.width * per_pixel]
    return rows if plane.line_size > 0 else rows[::-1]
