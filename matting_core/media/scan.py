"""Read a movie's packets once, without decoding, to learn its timestamps and to find missing data."""

from array import array
from fractions import Fraction

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from matting_core.errors import BadFile
from matting_core.media.clip import Timeline, pack
from matting_core.media.source import MAX_HOURS, SPARSELY_STAMPED, Source, exact, raise_if_out_of_memory
from matting_core.media.truncation import ends_early, has_mxf_footer
from matting_core.settings import MAX_RATE

_HOLE_BYTES = 256  # more than any framing that Matroska puts between two blocks


def scan(source: Source, container: InputContainer, video: VideoStream, opening: list[int]) -> Timeline:
    """The timeline of a newly opened movie, given the stamps of the first frames that it decodes to."""
    tick = exact(video.time_base)
    avi = container.format.name == "avi"
    stamps, keys = array("q"), array("q")
    holes, hole_sizes = array("q"), array("q")  # the stamps after which bytes went unread, and how many
    packets = reached = 0
    counted = False  # frames are found by counting from the first, as some have no stamp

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

    if container.format.name in SPARSELY_STAMPED and 0 < len(stamps) < packets:
        stamps, keys = _evenly_spaced(video, opening[0], packets), array("q")
        counted = True
    shown = np.sort(stamps)
    if not stamps or ends_early(source, container, video, packets, shown):
        # AVI and MXF skip a hole and renumber the frames after it. MXF also pads, so holes prove less.
        if holes and (container.format.name == "avi" or has_mxf_footer(source)):
            raise damaged("damaged", holes[np.argmax(hole_sizes)])
        raise damaged("cut short")
    # AVI has no times of showing, and careless muxers leave them out of other files too.
    reorders = video.cctx.has_b_frames and (avi or video.cctx.name in ("h264", "hevc"))
    in_decode_order = counted or (bool(reorders) and np.array_equal(shown, stamps))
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


def _evenly_spaced(video: VideoStream, first: int, count: int) -> "array[int]":
    step = 1 / (exact(video.guessed_rate) * exact(video.time_base))
    return array("q", (first + round(index * step) for index in range(count)))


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
