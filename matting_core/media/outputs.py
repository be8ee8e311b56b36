"""The outputs: what each is made of, and the writers that encode one chunk of it."""

import base64
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.codeccontext import VideoCodecContext

from matting_core.media.clip import Clip
from matting_core.media.color import DISPLAY, LEFT, Encoding, convert, to_depth
from matting_core.media.exr import write_exr
from matting_core.media.hdr10 import hdr10_chunks
from matting_core.media.icc import profile_chunk
from matting_core.media.output_frame import OutputFrame, Write
from matting_core.media.pixels import pack_plain, pack_yuv
from matting_core.media.png import with_chunks
from matting_core.media.review import review_writer
from matting_core.media.source import THREADS, create_container
from matting_core.media.yuv import Frame
from matting_core.ops.threads import in_background
from matting_core.settings import object_number, whole_output

# Chunks join without re-encoding only if their headers do not depend on their content. Without B-frames
# x264 is quicker and its picture a little truer, in a larger file. Its AVX-512 rate control does not
# repeat exactly; `cpu-independent` leaves that out, so that a chunk is the same on every run and machine.
_X264 = {"preset": "veryfast", "crf": "18", "x264-params": "stitchable=1:bframes=0:cpu-independent=1"}
# With B-frames, x265 gives random decoding times to a chunk of fewer than three frames.
_X265 = {"preset": "veryfast", "crf": "18", "x265-params": "log-level=none:open-gop=0:info=0:bframes=0"}
_X265_LARGE = {"preset": "ultrafast", "crf": "15"}  # as true a picture in half the time, in a larger file
_LEAN = {
    "x264-params": ":rc-lookahead=1:sync-lookahead=0",
    "x265-params": ":rc-lookahead=1:ref=1:frame-threads=1",
}
_PRORES = {"profile": "4444", "vendor": "apl0", "flags": "+qscale", "global_quality": str(4 * 118)}
_PRORES_HQ = _PRORES | {"profile": "hq"}
_VP9 = {"crf": "20", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1", "lag-in-frames": "0"}
_FFV1 = {"level": "3", "g": "1"}
_FFV1_UNSLICED = {"level": "1", "g": "1"}
_SMALLEST = 16  # pixels a side, for x265 and for FFV1's slices

# A matte is data, not light, so it is tagged as plain video whatever the source is.
_MATTE = Encoding(transfer="bt709", transfer_tag=1)


def split_by_memory(outputs: Sequence[str], clip: Clip) -> list[list[str]]:
    """Groups of outputs to encode in one pass each, so that a 4K render stays under 4 GB."""
    if not clip.large or clip.frames == 1:
        return [list(outputs)]
    # Megabytes measured at 3840x2160; the other encoders take about 300.
    costs = {"foreground.webm": 1200, "exr": 500, "composite.mp4": 850 if clip.encoding.wide else 300}
    room, passes = 1200 if clip.deep else 2100, list[list[str]]()
    for output in outputs:
        fitting = (group for group in passes if sum(costs.get(o, 300) for o in (*group, output)) <= room)
        if group := next(fitting, None):
            group.append(output)
        else:
            passes.append([output])
    return passes


def video_encoding(clip: Clip) -> Encoding:
    """The colour encoding of the movie outputs that show the clip's picture."""
    own = replace(clip.encoding, siting=LEFT)
    if own.primaries_tag == 2 and not own.wide:  # no tag would tell a player of this gamut, such as ACES
        own = replace(own, gamut="bt709", primaries_tag=1)
    return (
        own if clip.kind == "movie" else replace(own, matrix="bt2020" if own.gamut == "bt2020" else "bt709")
    )


@contextmanager
def open_writer(output: str, clip: Clip, path: Path) -> Iterator[Write]:
    """A function that takes one chunk's frames in order and encodes them into `path`."""
    if any(clip.overscan) and output != "exr":
        with open_writer(output, clip.without_overscan(), path) as write:
            yield lambda finished: write(finished.cropped(clip.display_window))
        return
    if number := object_number(output):
        with open_writer(whole_output(output), clip, path) as write:
            yield lambda finished: write(replace(finished, alpha=finished.object_alpha(number)))
        return
    if output == "review.mp4":
        writer = review_writer(clip, path)
    elif output in ("png", "exr") or output.endswith(".png"):
        writer = _picture_writer(output, clip, path)
    else:
        writer = _movie_writer(output, encoder_spec(output, clip), clip, path)
    with writer as write:
        yield write


class EncoderSpec(NamedTuple):
    """An output's codec and options, and the function that packs a finished frame for that codec."""

    codec: str
    options: dict[str, str]
    frame: Callable[[OutputFrame], av.VideoFrame]


def encoder_spec(output: str, clip: Clip) -> EncoderSpec:
    own = video_encoding(clip)
    ffv1 = _FFV1 if min(clip.width, clip.height) >= _SMALLEST else _FFV1_UNSLICED

    def yuv(f: OutputFrame, rgb: Frame, alpha: np.ndarray | None, layout: str) -> av.VideoFrame:
        excursions = f.excursions if f.as_shot or alpha is not None else None
        return pack_yuv(_in_gamut(rgb, clip, own), alpha, layout, own, excursions)

    match output:
        case "alpha.mp4":
            return EncoderSpec(
                "libx264", _X264, lambda f: pack_yuv(_padded(f.alpha), None, "yuv420p", _MATTE)
            )
        case "composite.mp4" if own.wide:
            hdr10 = "".join(f":{name}={value}" for name, value in clip.hdr10.items())
            x265 = _X265 | (_X265_LARGE if clip.large else {}) | {"x265-params": _X265["x265-params"] + hdr10}
            return EncoderSpec(
                "libx265", x265, lambda f: yuv(f, _padded(f.composite, _SMALLEST), None, "yuv420p10le")
            )
        case "composite.mp4":
            return EncoderSpec("libx264", _X264, lambda f: yuv(f, _padded(f.composite), None, "yuv420p"))
        case "composite.mov":
            return EncoderSpec("prores_ks", _PRORES_HQ, lambda f: yuv(f, f.composite, None, "yuv422p10le"))
        case "foreground.mov":
            return EncoderSpec("prores_ks", _PRORES, lambda f: yuv(f, f.foreground, f.alpha, "yuva444p10le"))
        case "foreground.webm" if own.wide:  # VP9 with alpha has only 8 bits, too few for HDR or log
            return EncoderSpec(
                "libvpx-vp9",
                _VP9,
                lambda f: pack_yuv(convert(f.foreground, own, DISPLAY), f.alpha, "yuva420p", _MATTE),
            )
        case "foreground.webm":
            return EncoderSpec("libvpx-vp9", _VP9, lambda f: yuv(f, f.foreground, f.alpha, "yuva420p"))
        case "alpha.mkv":
            return EncoderSpec("ffv1", ffv1, lambda f: pack_plain([f.alpha], "gray16le"))
        case "trimap.mkv":
            return EncoderSpec("ffv1", ffv1, lambda f: pack_plain([f.trimap], "gray"))
    layer = "foreground" if output == "png" else output.removesuffix(".png")
    return EncoderSpec("png", {"compression_level": "1", "pred": "up"}, lambda f: _png(f, layer, clip))


def _padded(pixels: Frame, least: int = 2) -> Frame:
    """4:2:0 needs even sides, so an odd one, or one under `least`, repeats its last row or column."""
    rows, columns = (max(side % 2, least - side) for side in pixels.shape[:2])
    return (
        cv2.copyMakeBorder(np.asarray(pixels), 0, rows, 0, columns, cv2.BORDER_REPLICATE)
        if rows or columns
        else pixels
    )


def _in_gamut(rgb: Frame, clip: Clip, target: Encoding) -> Frame:
    """One of the clip's pictures in the gamut of an output, under the same curve."""
    if target.gamut == clip.encoding.gamut:
        return rgb
    rgb = np.asarray(rgb)
    return to_depth(
        convert(rgb, Encoding(gamut=clip.encoding.gamut), Encoding(gamut=target.gamut)), rgb.dtype
    )


def _png(finished: OutputFrame, layer: str, clip: Clip) -> av.VideoFrame:
    pixels, encoding = getattr(finished, layer), clip.encoding if clip.icc_profile else video_encoding(clip)
    channels = [pixels] if pixels.ndim == 2 else [*cv2.split(np.asarray(_in_gamut(pixels, clip, encoding)))]
    channels += [finished.alpha] if layer == "foreground" else []
    layouts = {1: ("gray", "gray16be"), 3: ("rgb24", "rgb48be"), 4: ("rgba", "rgba64be")}
    frame = pack_plain(channels, layouts[len(channels)][channels[0].dtype != np.uint8])
    # An untagged PNG is sRGB to every reader, while a Rec.709 tag would make browsers brighten it.
    if len(channels) > 1 and not clip.icc_profile and (encoding.wide or encoding.gamut != "bt709"):
        frame.colorspace = 0
        frame.color_primaries, frame.color_trc = encoding.primaries_tag, encoding.transfer_tag
    return frame


def _configure(encoder: VideoCodecContext, frame: av.VideoFrame, spec: EncoderSpec, clip: Clip) -> None:
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, frame.format.name
    encoder.time_base, encoder.sample_aspect_ratio = 1 / clip.rate, Fraction(clip.pixel_aspect)
    encoder.options = {
        name: value + _LEAN.get(name, "") if clip.large else value for name, value in spec.options.items()
    }
    for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
        setattr(encoder, tag, getattr(frame, tag))
    if "420" in frame.format.name:
        encoder.chroma_sample_location = frame.chroma_location


@contextmanager
def _movie_writer(output: str, spec: EncoderSpec, clip: Clip, path: Path) -> Iterator[Write]:
    """A chunk counts its frames from 0 at a steady rate; joining gives them the source's times."""
    with create_container(path, output) as container:
        stream = container.add_stream(spec.codec, clip.rate)
        assert isinstance(stream, av.VideoStream)
        # Two of x264 usually run at once, and threads that have no core only cost time.
        stream.cctx.thread_count = max(1, THREADS // 2) if spec.codec == "libx264" else THREADS
        stream.cctx.thread_type = "AUTO" if spec.codec == "libx264" and not clip.large else "SLICE"
        count = 0

        def write(finished: OutputFrame) -> None:
            nonlocal count
            frame = spec.frame(finished)
            if not count:
                _configure(stream.cctx, frame, spec, clip)
            frame.pts, count = count, count + 1
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode(None))


@contextmanager
def _picture_writer(output: str, clip: Clip, path: Path) -> Iterator[Write]:
    in_folder = output in ("png", "exr")
    if in_folder:
        path.mkdir(exist_ok=True)

    def write(finished: OutputFrame) -> None:
        file = path / f"{clip.stem}.{finished.number}.{output}" if in_folder else path
        if output == "exr":
            write_exr(file, finished, clip)
        else:
            file.write_bytes(_encode_png(encoder_spec(output, clip), finished, clip))

    with nullcontext(write) if clip.large else in_background([write], False, each=min(THREADS, 8)) as writer:
        yield writer


def _encode_png(spec: EncoderSpec, finished: OutputFrame, clip: Clip) -> bytes:
    frame, encoder = spec.frame(finished), av.CodecContext.create(spec.codec, "w")
    assert isinstance(encoder, VideoCodecContext)
    _configure(encoder, frame, spec, clip)
    data = b"".join(map(bytes, encoder.encode(frame) + encoder.encode(None)))
    if not frame.format.is_rgb:
        return data
    if clip.icc_profile:
        return with_chunks(data, profile_chunk(base64.b64decode(clip.icc_profile)))
    return with_chunks(data, hdr10_chunks(clip.hdr10))
