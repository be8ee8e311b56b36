"""Tell whether a movie was cut short, which few demuxers report."""

import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from matting_core.media.source import Source, open_file

_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def ends_early(
    source: Source, container: InputContainer, video: VideoStream, packets: int, stamps: np.ndarray
) -> bool:
    """Whether the file holds less than its header promises. Each format promises something else."""
    step = np.median(np.diff(stamps)) if len(stamps) > 1 else np.inf
    size = container.size or 0
    match container.format.name.split(",")[0]:
        case "mov":
            return packets < len(video.index_entries) and packets < sum(
                e.size > 0 for e in video.index_entries
            )
        case "avi":
            return bool(stamps[-1] + 3 * step < video.frames)
        case "mxf":
            return packets < (video.duration or 0)
        case "mpegts":
            return all(size % packet for packet in (188, 192, 204))
        case "matroska":
            return size < _segment_end(source)
        case "asf":
            # The file's size, which only counts if the broadcast flag is not set.
            stated = _head(source, 2**16).partition(_ASF_FILE_PROPERTIES)[2]
            return len(stated) > 72 and not stated[72] & 1 and size < int.from_bytes(stated[24:32], "little")
        case "flv":
            # Each tag is followed by its length, and states that less its header of 11 bytes.
            length = int.from_bytes(_tail(source, 4))
            return (
                not 11 <= length <= min(size, 2**24 + 10)
                or int.from_bytes(_tail(source, length + 4)[1:4]) != length - 11
            )
        case "ogg":
            last_page = _tail(source, 2**16).rpartition(b"OggS\0")[2]
            return not last_page or not last_page[0] & 4  # the flag for the end of a stream
        case "dv":
            return all(size % frame for frame in (120_000, 144_000))
    return False


def _segment_end(source: Source) -> int:
    """Where a Matroska file says that it ends; 0 if it was streamed and does not say."""
    head, found, rest = _head(source, 1024).partition(b"\x18\x53\x80\x67")
    if not rest:
        return 0
    width = 9 - rest[0].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(rest[:width]) & unknown
    return 0 if size == unknown else len(head + found) + width + size


def has_mxf_footer(source: Source) -> bool:
    """Whether the file ends in MXF's random index pack."""
    tail = _tail(source, 2**16)
    return tail[-int.from_bytes(tail[-4:]) :].startswith(b"\x06\x0e\x2b\x34\x02\x05")


def _head(source: Source, length: int) -> bytes:
    with open_file(source) as file:
        return file.read(length)


def _tail(source: Source, length: int) -> bytes:
    with open_file(source) as file:
        file.seek(max(file.seek(0, 2) - length, 0))
        return file.read()
