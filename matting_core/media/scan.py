"""Read a movie's packets once, without decoding, to learn its timestamps and to find missing data."""

from array import array
from fractions import Fraction

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from matting_core.errors import BadFile
from matting_core.media.clip import Timeline, pack
from matting_core.media.source import MAX_HOURS, Source, exact, open_file, raise_if_out_of_memory
from matting_core.settings import MAX_RATE

_HOLE_BYTES = 256  # more than any framing that Matroska puts between two blocks


def scan(source: Source, container: InputContainer, video: VideoStream, opening: list[int]) -> Timeline:
    """The timeline of a newly opened movie, given the stamps of the first frames that it decodes to."""
    tick = exact(video.time_base)
    avi = container.format.name == "avi"
    stamps, keys = array("q"), array("q")
    holes, hole_sizes = array("q"), array("q")  # the stamps after which bytes went unread, and how many
    packets = reached = 0

    def damaged(what: str, stamp: int | None = None) -> BadFile:
        stamp = max(stamps, default=0) if stamp is None else stamp
        frame, seconds = sum(s < stamp for s in stamps), (stamp - min(stamps, default=0)) * tick
        return BadFile(f"{source.name} is {what} near frame {frame} ({float(seconds):.2f} s)")

    check_duration(source, (container.duration or 0) / av.time_base)
    try:
        for packet in container.demux():
            if packet.is_corrupt:
                raise damaged("cut short or damaged")
            if not packet.size:
                continue
            if packet.pos is not None:
                if stamps and packet.pos - reached > _HOLE_BYTES:
                    holes.append(stamps[-1])
                    hole_sizes.append(packet.pos - reached)
                reached = packet.pos + packet.size + sum(side.data_size for side in packet.iter_sidedata())
            if packet.stream_index != video.index:
                continue
            packets += 1
            stamp = packet.dts if avi else packet.pts
            if stamp is not None and not packet.is_discard:
                stamps.append(stamp)
                check_duration(source, (stamp - stamps[0]) * tick.numerator / tick.denominator)
                if packet.is_keyframe:
                    keys.append(stamp)
    except av.FFmpegError as error:
        raise_if_out_of_memory(error)
        raise damaged("cut short or damaged") from error

    shown = np.sort(stamps)
    if not stamps or _ends_early(source, container, video, packets, shown):
        # AVI and MXF skip a hole and renumber the frames after it. MXF also pads, so holes prove less.
        if holes and (container.format.name == "avi" or _has_mxf_footer(source)):
            raise damaged("damaged", holes[np.argmax(hole_sizes)])
        raise damaged("cut short")
    # AVI has no times of showing, and careless muxers leave them out of other files too.
    reorders = video.cctx.has_b_frames and (avi or video.cctx.name in ("h264", "hevc"))
    in_decode_order = bool(reorders) and np.array_equal(shown, stamps)
    if not avi:
        shown = shown[shown >= opening[0]]  # an open GOP starts with frames that cannot be decoded
        if len(opening) > 2 and opening == shown[: 2 * len(opening) : 2].tolist():
            shown = shown[::2]  # each field has a packet of its own
    steps = np.diff(shown)
    if not steps.all():
        raise damaged("damaged: its timestamps repeat", int(shown[steps.argmin()]))
    if len(steps) and container.format.name.startswith("matroska"):
        # This demuxer skips damage in silence, which leaves unread bytes just where time jumps.
        usual = np.median(steps)
        for before in shown[:-1][steps > 1.5 * usual] if holes else ():
            if np.abs(np.asarray(holes) - before).min() <= 4 * usual:
                raise damaged("damaged", int(before))

    rate, steady = _rate(video, shown, tick)
    if rate > MAX_RATE:
        raise BadFile(f"{source.name} plays at {float(rate):.0f} frames a second; the limit is {MAX_RATE}")
    return Timeline(
        frames=len(shown),
        rate=str(rate),
        steady=steady,
        tick=str(tick),
        packed_stamps=pack(shown),
        packed_keys=pack(np.union1d([0], np.flatnonzero(np.isin(shown, keys)))),
        in_decode_order=in_decode_order,
    )


def check_duration(source: Source, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise BadFile(f"{source.name} lasts {seconds / 3600:.1f} hours; the limit is {MAX_HOURS}")


def _rate(video: VideoStream, stamps: np.ndarray, tick: Fraction) -> tuple[Fraction, bool]:
    """The frame rate, and whether every frame is within rounding of it."""
    elapsed = stamps - stamps[0]
    stated = [exact(rate) for rate in (video.guessed_rate, video.average_rate) if rate]
    if len(stamps) == 1:
        return min([*stated[:1], Fraction(60)]), True
    usual = 1 / (int(np.median(np.diff(stamps))) * tick)
    for rate in (*stated, usual):
        step = float(1 / (rate * tick))
        if np.abs(elapsed - np.arange(len(stamps)) * step).max() <= min(1, step / 4):
            return rate, True
    return next(
        (rate for rate in stated if abs(rate / usual - 1) < 0.05), usual.limit_denominator(1001)
    ), False


def _ends_early(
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
    return False


def _segment_end(source: Source) -> int:
    """Where a Matroska file says that it ends; 0 if it was streamed and does not say."""
    with open_file(source) as file:
        head, found, rest = file.read(1024).partition(b"\x18\x53\x80\x67")
    if not rest:
        return 0
    width = 9 - rest[0].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(rest[:width]) & unknown
    return 0 if size == unknown else len(head + found) + width + size


def _has_mxf_footer(source: Source) -> bool:
    """Whether the file ends in MXF's random index pack."""
    with open_file(source) as file:
        file.seek(max(file.seek(0, 2) - 2**16, 0))
        tail = file.read()
    return tail[-int.from_bytes(tail[-4:]) :].startswith(b"\x06\x0e\x2b\x34\x02\x05")
