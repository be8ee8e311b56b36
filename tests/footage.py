"""Small test clips from real encoders. Colour is converted by swscale, not by the code under test."""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import ChromaLocation
from av.video.reformatter import Interpolation as Scaling

GREEN, SKIN, SHIRT = (40, 180, 70), (220, 160, 130), (200, 40, 60)
SIZE = (160, 96)
ACCURATE = Scaling.BILINEAR | Scaling.FULL_CHR_H_INT | Scaling.FULL_CHR_H_INP | Scaling.ACCURATE_RND
FAST = {
    "libx264": {"crf": "10", "preset": "veryfast"},
    "libx265": {"crf": "10", "preset": "ultrafast", "x265-params": "log-level=none"},
    "libvpx-vp9": {"crf": "8", "b": "0", "deadline": "realtime", "cpu-used": "8"},
    "libsvtav1": {"crf": "8", "preset": "12"},
    "mpeg2video": {"b": "20M", "qmax": "2"},
    "mpeg4": {"b": "20M", "qmax": "2"},
    "mjpeg": {"b": "20M", "qmax": "2"},
}
SPOT = np.uint8(128 + np.exp(-((np.mgrid[-20:28, -29:35] / 7) ** 2).sum(0))[..., None] * (-60, 8, 100))
CLICK = 0.2  # seconds after the first frame at which the sound has a click


def true_alpha(index, size=SIZE):
    """A swaying head on a body that stands left of centre, so that every flip shows."""
    alpha = np.zeros((96 * 4, 160 * 4), np.uint8)
    cv2.circle(alpha, (4 * 60 + round(24 * np.sin(index / 3)), 4 * 34), 4 * 20, 255, -1)
    alpha[4 * 48 :, 4 * 32 : 4 * 112] = 255
    return cv2.resize(alpha, size, interpolation=cv2.INTER_AREA)


def subject(index, size=SIZE):
    """The subject's colour. A row of light and dark squares on its shirt spells the frame's index."""
    rgb = np.full((96, 160, 3), SKIN, np.uint8)
    rgb[48:] = SHIRT
    for bit in range(8):
        rgb[80:88, 40 + 8 * bit : 48 + 8 * bit] = 220 if index >> bit & 1 else 30
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)


def screen_frame(index, size=SIZE, screen=GREEN):
    alpha = true_alpha(index, size)[..., None] / 255
    return np.rint(subject(index, size) * alpha + np.array(screen) * (1 - alpha)).astype(np.uint8)


def spot_centre(rgb):
    """The x and y about which a picture is bluer than it is red. `SPOT` has such a spot, on grey."""
    blueness = rgb[..., 2].astype(float) - rgb[..., 0]
    blueness = np.maximum(blueness - blueness.max() / 10, 0)
    return np.array([np.average(places, weights=blueness) for places in np.indices(blueness.shape)[::-1]])


def index_of(rgb):
    """The index spelt on the subject's shirt."""
    row = cv2.resize(np.ascontiguousarray(rgb[..., 1], np.float32), SIZE)[84, 44:108:8]
    return sum(1 << bit for bit, value in enumerate(row) if value > (0.5 if rgb.dtype.kind == "f" else 128))


def screen_clip(path, frames=12, size=SIZE, gop=250, sound=True, screen=GREEN, **options):
    pictures = (screen_frame(index, size, screen) for index in range(frames))
    return encode(path, pictures, gop=gop, sound=["aac"] if sound is True else sound or [], **options)


def encode(*arguments, **keywords):
    """`_encode` in a thread of its own. Run as root, SVT-AV1 gives its caller's thread real-time priority,
    and every server that this thread later started would starve the machine."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(_encode, *arguments, **keywords).result()


def _encode(
    path, pictures, *, codec="libx264", layout="yuv420p", options=None, rate=25, gop=250, tick=None,
    stamps=None, matrix="ITU709", tags=(1, 1, 1), full_range=False, sound=(), metadata=None, container=None,
    prepare=None, fields=None, siting=None,
):  # fmt: skip
    """Encode RGB or RGBA arrays. `tags` are matrix, primaries and transfer; `prepare` gets the open file."""
    rate = Fraction(rate)
    tick = tick or 1 / rate
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", container) as file:
        file.metadata.update(metadata or {})
        video = file.add_stream(codec, rate, FAST.get(codec, {}) | (options or {}))
        video.cctx.pix_fmt, video.cctx.gop_size, video.cctx.time_base = layout, gop, tick
        video.cctx.colorspace, video.cctx.color_primaries, video.cctx.color_trc = tags
        video.cctx.color_range = 2 if full_range else 1
        siting = siting or (
            ChromaLocation.CENTER if codec in ("mjpeg", "mpeg1video") else ChromaLocation.LEFT
        )
        if "420" in layout:
            video.cctx.chroma_sample_location = siting
        tracks = [file.add_stream(name, 48000, layout="stereo") for name in sound]
        packets = []
        for index, picture in enumerate(pictures):
            if not index:
                video.cctx.height, video.cctx.width = picture.shape[:2]
                packets += (prepare(file, video) if prepare else None) or []
            frame = _frame(picture)
            frame.chroma_location = siting
            frame = frame.reformat(
                format=layout,
                dst_colorspace=matrix,
                dst_color_range=video.cctx.color_range,
                interpolation=ACCURATE,
            )
            frame = _interlaced(frame, fields) if fields else frame
            frame.colorspace, frame.color_primaries, frame.color_trc = tags
            frame.pts, frame.time_base = stamps[index] if stamps else round(index / rate / tick), tick
            packets += video.encode(frame)
        packets += video.encode(None)
        start = max(stamps[0], 0) * tick if stamps else 0
        for track in tracks:
            packets += track.encode(_click(start, frame.pts * tick + 1 / rate)) + track.encode(None)
        file.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * (packet.time_base or 0)))
    return path


def save(path, picture, layout=None):
    """Write a still or one frame of a folder, by its extension."""
    codec = {"jpg": "mjpeg", "tif": "tiff"}.get(kind := path.suffix[1:].lower(), kind)
    frame = _frame(picture)
    layout = layout or ("yuvj444p" if codec == "mjpeg" else frame.format.name.replace("le", "be"))
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, layout
    encoder.time_base, encoder.options = Fraction(1, 25), dict(FAST.get(codec, {}))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        b"".join(map(bytes, encoder.encode(frame.reformat(format=layout)) + encoder.encode(None)))
    )
    return path


def encode_codes(path, planes, layout, codec="libx264", options=None, tags=(1, 1, 1), frames=2):
    """A movie of exactly these video-range Y, U and V planes."""
    with av.open(f"file:{path}", "w") as file:
        video = file.add_stream(codec, 25, options or {"qp": "0"})
        video.cctx.pix_fmt, (video.cctx.height, video.cctx.width) = layout, planes[0].shape
        video.cctx.colorspace, video.cctx.color_primaries, video.cctx.color_trc = tags
        for index in range(frames):
            frame = av.VideoFrame(*planes[0].shape[::-1], layout)
            for plane, codes in zip(planes_of(frame), planes, strict=True):
                plane[:] = cv2.resize(codes, plane.shape[::-1], interpolation=cv2.INTER_AREA)
            frame.pts = index
            file.mux(video.encode(frame))
        file.mux(video.encode(None))
    return path


def planes_of(frame):
    """Views of a planar frame's code values."""
    dtype = np.uint8 if frame.format.components[0].bits == 8 else np.uint16
    return [np.frombuffer(p, dtype).reshape(p.height, -1)[:, : p.width] for p in frame.planes]


def codes(path):
    """The first frame's Y, U and V on the scale of 8 bits, as HxWx3, with nothing clipped."""
    with av.open(f"file:{path}") as file:
        frame = next(file.decode(video=0))
    scale, size = 2 ** (frame.format.components[0].bits - 8), (frame.width, frame.height)
    return np.dstack([cv2.resize(plane / scale, size) for plane in planes_of(frame)[:3]])


def decode(path, layout="rgb24"):
    """Every frame, as one array."""
    with av.open(f"file:{path}") as file:
        video = file.streams.video[0]
        vp9 = video.cctx.name == "vp9"
        decoder = av.CodecContext.create("libvpx-vp9", "r") if vp9 else video.cctx
        frames = [frame for packet in file.demux(video) for frame in decoder.decode(packet)]
        return np.stack([frame.to_ndarray(format=layout, interpolation=ACCURATE) for frame in frames])


def times(path):
    """When each frame is shown, in seconds."""
    with av.open(f"file:{path}") as file:
        return [frame.time for frame in file.decode(video=0)]


def click_time(path, track=0):
    """When the click is heard, in seconds after the first frame."""
    with av.open(f"file:{path}") as file:
        planar = av.AudioResampler("fltp", "mono")
        frames = [mono for frame in file.decode(audio=track) for mono in planar.resample(frame)]
    loud = next(frame for frame in frames if abs(frame.to_ndarray()).max() > 0.3)
    return loud.time + np.argmax(abs(loud.to_ndarray()[0]) > 0.3) / loud.sample_rate - times(path)[0]


def _frame(picture):
    channels = 1 if picture.ndim == 2 else picture.shape[2]
    layouts = {
        "uint8": {1: "gray", 3: "rgb24", 4: "rgba"},
        "uint16": {1: "gray16le", 3: "rgb48le", 4: "rgba64le"},
        "float32": {1: "grayf32le", 3: "gbrpf32le", 4: "gbrapf32le"},
    }
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), layouts[picture.dtype.name][channels])


def _interlaced(frame, order):
    graph = av.filter.Graph()
    entry = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    graph.link_nodes(entry, graph.add("setfield", order), graph.add("buffersink")).configure()
    graph.push(frame)
    return graph.pull()


def _click(start, end):
    time = np.arange(round((end - start) * 48000)) / 48000 - CLICK
    wave = np.where((time >= 0) & (time < 0.01), 0.8 * np.sin(2 * np.pi * 2000 * time), 0).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(np.stack([wave, wave]), "fltp", "stereo")
    frame.sample_rate, frame.time_base, frame.pts = 48000, Fraction(1, 48000), round(start * 48000)
    return frame
