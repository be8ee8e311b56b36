"""Decode a picture file. FFmpeg reads most formats, and other libraries those that it reads only in part."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction

import av
import numpy as np
import pi_heif
from PIL import Image, ImageOps

from matting_core.errors import BadFile
from matting_core.media import exr
from matting_core.media.clip import Clip, Margins
from matting_core.media.decode import picture_frame, video_stream
from matting_core.media.icc import read_profile
from matting_core.media.pixels import pack_plain
from matting_core.media.source import Source, check_size, exact, open_container, open_file

# How the files begin that FFmpeg is not given. TGA has no signature, only a header of few forms.
_OPENINGS = {
    "exr": rb"v/1\x01",
    "avif": rb"....ftyp(avif|mif1.{4,16}avif)",
    "heif": rb"....ftyp(hei[cxms]|mif1)",
    "tga": rb".(\0[\x02\x03\x0a\x0b]\0\0\0\0|\x01[\x01\x09]\0\0)",
}


@dataclass(frozen=True)
class Still:
    frame: av.VideoFrame
    codec: str
    pixel_aspect: Fraction = Fraction(1)
    profile: bytes = b""  # ICC
    header: exr.Header = field(default_factory=dict)  # of an EXR


def probe_still(source: Source) -> Still | None:
    """The picture and what its file says of it; None if the file is a movie."""
    with open_file(source) as file:
        head = file.read(32)
    for codec, opening in _OPENINGS.items():
        if re.match(opening, head, re.DOTALL):
            return _decode(source, codec, None)
    with open_container(source) as container:
        if not container.format.name.endswith(("_pipe", "mjpeg")):
            return None
        video = video_stream(source, container)
        codec, aspect = video.cctx.codec.canonical_name, exact(video.sample_aspect_ratio)
        return Still(picture_frame(source, container), codec, aspect, read_profile(source))


def still_frame(source: Source, clip: Clip) -> av.VideoFrame:
    """The picture in one of the clip's files."""
    if clip.codec in _OPENINGS:
        return _decode(source, clip.codec, clip.overscan).frame
    with open_container(source) as container:
        return picture_frame(source, container)


def _decode(source: Source, codec: str, overscan: Margins | None) -> Still:
    if codec == "exr":
        channels, header = exr.read_channels(source, overscan)
        frame = pack_plain(channels, "gbrapf32le" if len(channels) == 4 else "gbrpf32le")
        aspect = Fraction(header["pixelAspectRatio"]).limit_denominator(1000)
        return Still(frame, codec, aspect or Fraction(1), header=header)
    with open_file(source) as file:
        data = io.BytesIO(file.read())
    return _decode_heif(source, data) if codec == "heif" else _decode_with_pillow(source, data, codec)


def _decode_heif(source: Source, data: io.BytesIO) -> Still:
    """libheif joins a phone's tiles and sets the picture upright."""
    with _reporting_damage(source):
        picture = pi_heif.open_heif(data, convert_hdr_to_8bit=False)
        check_size(source, *picture.size)
        frame = _pack(np.asarray(picture))
    if tags := picture.info.get("nclx_profile"):
        frame.color_primaries, frame.color_trc = tags["color_primaries"], tags["transfer_characteristics"]
    return Still(frame, "heif", profile=picture.info.get("icc_profile") or b"")


def _decode_with_pillow(source: Source, data: io.BytesIO, codec: str) -> Still:
    with (
        _reporting_damage(source),
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
    ):
        picture = Image.open(data, formats=[codec.upper()])
        check_size(source, *picture.size)
        upright = ImageOps.exif_transpose(picture)
        frame = _pack(np.asarray(upright.convert("RGBA" if picture.has_transparency_data else "RGB")))
    if codec == "avif":  # Pillow does not tell its colour tags
        with open_container(source) as container:
            tags = container.streams.video[0].cctx
            frame.color_primaries, frame.color_trc = tags.color_primaries, tags.color_trc
    return Still(frame, codec, profile=picture.info.get("icc_profile") or b"")


@contextmanager
def _reporting_damage(source: Source) -> Iterator[None]:
    """Around the decoding of bytes that are in memory, where no error can be the storage's."""
    try:
        yield
    except BadFile:
        raise
    except (OSError, EOFError, SyntaxError, ValueError, RuntimeError, Image.DecompressionBombError) as error:
        raise BadFile(f"{source.name} is cut short or damaged") from error


def _pack(pixels: np.ndarray) -> av.VideoFrame:
    """From grey, RGB or either with alpha, in 8 or 16 bits."""
    channels = list(np.atleast_3d(pixels).transpose(2, 0, 1))
    layouts = ("gray", "gray16le"), ("ya8", "ya16le"), ("rgb24", "rgb48le"), ("rgba", "rgba64le")
    return pack_plain(channels, layouts[len(channels) - 1][pixels.dtype != np.uint8])
