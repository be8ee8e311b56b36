"""Between FFmpeg's frames and arrays."""

import re
from fractions import Fraction
from typing import cast

import cv2
import numpy as np
from av import VideoFrame
from av.filter import Graph
from av.video.plane import VideoPlane

from matting_core.media.color import Encoding, by_strips, srgb_encode, to_depth
from matting_core.media.yuv import MATRICES, Frame, Yuv, code, parts, to_rgb
from matting_core.ops.regions import around

_READ_DIRECTLY = re.compile(
    r"yuv[aj]?4\d\dp.*|gbra?p.*|gray.*|ya(8|16.e|f\d\d.e)|rgb24|rgba|rgb48.e|rgba64.e"
)


def depth(frame: VideoFrame) -> int:
    return max(component.bits for component in frame.format.components)


def is_float(frame: VideoFrame) -> bool:
    return bool(re.search("f(16|32)", frame.format.name))


def unpack(frame: VideoFrame, encoding: Encoding, deep: bool) -> tuple[Frame, np.ndarray | None]:
    """Straight RGB, and alpha unless the frame is opaque: float32 if `deep`, else uint8."""
    if frame.format.name in ("yuv420p", "yuvj420p") and not (deep or frame.width % 2 or frame.height % 2):
        return Yuv(_channels(frame), encoding), None
    if not _READ_DIRECTLY.fullmatch(frame.format.name):
        yuv = any(component.is_chroma for component in frame.format.components) and not frame.format.is_rgb
        layouts = ("yuv444p", "yuv444p16le") if yuv else ("rgba", "rgba64le")
        frame = frame.reformat(format=layouts[depth(frame) > 8])
    channels, bits = _channels(frame), depth(frame)
    top = 1 if is_float(frame) else 2**bits - 1
    alpha = channels.pop() if len(channels) in (2, 4) else None
    if alpha is not None:
        alpha = None if alpha.min() >= top else np.clip(np.divide(alpha, top, dtype=np.float32), 0, 1)
    if deep or bits > 8:
        channels = [channel.astype(np.float32) for channel in channels]

    if frame.format.name.startswith("yuv"):
        rgb = to_rgb(channels, encoding, bits)
        del channels  # at 4K every copy counts
    else:
        rgb = cv2.merge(channels * (3 // len(channels)))
        if len(channels) == 1 and not encoding.full_range:
            rgb = (rgb.astype(np.float32) / 2 ** (bits - 8) - 16) / 219
        elif rgb.dtype != np.uint8:
            np.divide(rgb, top, out=rgb)

    if is_float(frame):
        np.nan_to_num(rgb, copy=False, posinf=65504, neginf=0)
        if alpha is not None:  # floating-point files are premultiplied
            np.divide(rgb, alpha[..., None], out=rgb, where=alpha[..., None] > 0)
    elif rgb.dtype != np.uint8:
        np.clip(rgb, 0, 1, out=rgb)
    if encoding.transfer == "linear":
        rgb = by_strips(srgb_encode, rgb)
    dtype = np.float32 if deep else np.uint8
    return to_depth(rgb, dtype), None if alpha is None else to_depth(alpha, dtype)


def pack_yuv(picture: Frame, alpha: np.ndarray | None, layout: str, encoding: Encoding) -> VideoFrame:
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
        if plane.shape != channel.shape:
            channel = cv2.resize(channel, plane.shape[::-1], interpolation=cv2.INTER_AREA)
        plane[:] = channel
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
