"""Open a file for FFmpeg, such that its bytes alone decide how it is read and nothing else is opened."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, Literal, Protocol

import av
from av.container import Flags, InputContainer, OutputContainer

from matting_core.errors import BadFile, InputError

MAX_SIDE = 16384
MAX_PIXELS = 16384 * 8192  # 12K with an open gate is 12288x8040
SIZE_LIMIT = f"{MAX_SIDE} pixels a side and {MAX_PIXELS // 10**6} megapixels"
MAX_HOURS = 24
THREADS = min(os.cpu_count() or 1, 16)  # of each codec; every thread holds frames of its own

# Decoders round rows up before they compare with this.
DECODER_LIMITS = {"max_pixels": str(MAX_PIXELS + 2 * 128 * MAX_SIDE)}

# Playlists and concat scripts are formats too; they are left out because they open other files.
_FORMATS = (
    "mov,matroska,mxf,mpegts,avi,mpeg,asf,flv,ogg,dv,gif,apng,webp_anim,"
    "png_pipe,jpeg_pipe,mjpeg,tiff_pipe,dpx_pipe,webp_pipe,bmp_pipe"
)
SPARSELY_STAMPED = ("mpeg", "asf")  # formats that need not say when each frame is shown


class Source(Protocol):
    """A file or folder, wherever it lies. `pathlib.Path` is one."""

    @property
    def name(self) -> str: ...
    def open(self, mode: Literal["rb"], /) -> IO[bytes]: ...
    def is_dir(self) -> bool: ...
    def iterdir(self) -> Iterable["Source"]: ...
    def __truediv__(self, name: str, /) -> "Source": ...


@contextmanager
def open_container(source: Source, decodable: bool = True) -> Iterator[InputContainer]:
    """Unless `decodable`, no decoder can be opened, and the streams are as the file's header states them."""
    with open_file(source) as file:
        head = file.read(12)
        file.seek(0)
        # FFmpeg is not told the name, in which it would find protocols, patterns and extensions.
        nameless: Any = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)
        try:
            container = av.open(
                nameless,
                "r",
                options=DECODER_LIMITS,
                container_options={"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
                | ({} if decodable else {"codec_whitelist": "none"}),
                buffer_size=1 << 18,
            )
        except av.FFmpegError as error:
            raise_if_out_of_memory(error)
            raise BadFile(f"{source.name} {_why_unreadable(head, file.seek(0, 2))}") from error
        with container:
            # FFmpeg can work out the missing times, unless frames may be reordered as freely as in H.264.
            codecs = {stream.cctx.name for stream in container.streams.video if stream.cctx}
            if container.format.name in SPARSELY_STAMPED and not codecs & {"h264", "hevc"}:
                container.flags |= Flags.gen_pts.value
            yield container


def check_size(source: Source, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise BadFile(f"{source.name} is {width}x{height}; the limit is {SIZE_LIMIT}")


def raise_if_out_of_memory(error: av.FFmpegError) -> None:
    """FFmpeg reports a lack of memory or of threads as it does damage, but the file is not to blame."""
    if isinstance(error, av.MemoryError | av.BlockingIOError):
        raise MemoryError from error


@contextmanager
def suppress_damage() -> Iterator[None]:
    """End the block at damaged data, for the caller to say what is missing."""
    try:
        yield
    except av.FFmpegError as error:
        raise_if_out_of_memory(error)


def exact(rational: av.AVRational) -> Fraction:
    """A time base, rate or aspect ratio as a Fraction; 1 if the file leaves it unset."""
    return Fraction(rational.num, rational.den) if rational else Fraction(1)


def open_file(source: Source) -> IO[bytes]:
    try:
        return source.open("rb")
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{source} does not exist") from error
    except PermissionError as error:
        raise InputError(f"{source} cannot be read: permission denied") from error


def _why_unreadable(head: bytes, size: int) -> str:
    if not size:
        return "is empty"
    if head[4:8] == b"ftyp" or head.startswith((b"\x1a\x45\xdf\xa3", b"\x06\x0e\x2b\x34")):
        return f"is cut short or damaged: it ends at byte {size} with no readable index"
    return "is not a video or picture that can be read (MP4, MOV, MKV, WebM, MXF, MTS, AVI, PNG, JPEG, ...)"


def create_container(path: Path, output: str) -> OutputContainer:
    """A new file of the kind that the output's name ends in, whatever `path` is called."""
    kind = output.rpartition(".")[2]
    # Without `bitexact` Matroska has random ids, and an upload that was cut off could not be resumed.
    options = {"mp4": {"movflags": "+faststart+write_colr"}, "mov": {"movflags": "+write_colr"}}
    chosen = options.get(kind, {"fflags": "+bitexact"})
    return av.open(f"file:{path}", "w", "matroska" if kind == "mkv" else kind, container_options=chosen)
