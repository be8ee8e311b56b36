"""Join chunks into one output, without encoding the picture again."""

import heapq
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av

from matting_core.media.clip import Clip
from matting_core.media.hdr10 import hdr10_boxes
from matting_core.media.matroska import PLACEHOLDER, set_display_size
from matting_core.media.quicktime import describe_picture
from matting_core.media.sound import carry_sound
from matting_core.media.source import Source, create_container, exact, open_container

_TAGGED = ("prores", "hevc")  # a plain remux gives these tags that Apple's software misreads
_TAGS = {"foreground.mov": "ap4h", "composite.mov": "apch", "composite.mp4": "hvc1"}


def join(
    source: Source, clip: Clip, frames: range, chunk_folders: Sequence[Path], output: str, target: Path
) -> None:
    """Write `output` to `target`, from the chunks that hold `frames`, with the source's times and sound."""
    parts = [folder / output for folder in chunk_folders]
    if output in ("png", "exr"):
        target.mkdir(parents=True, exist_ok=True)
        files = [file for part in parts for file in part.iterdir()]
        _check_count(len(files), frames)
        for file in files:
            _link(file, target / file.name)
    elif output.endswith(".png"):
        _link(parts[0], target)
    else:
        _join_movie(source, clip, frames, parts, output, target)


def _link(file: Path, target: Path) -> None:
    target.unlink(missing_ok=True)
    try:
        os.link(file, target)
    except OSError:  # another disk, or one without hard links
        shutil.copyfile(file, target)


def _check_count(found: int, frames: range) -> None:
    if found != len(frames):
        raise RuntimeError(f"the chunks hold {found} frames, not {len(frames)}")


def _join_movie(
    source: Source, clip: Clip, frames: range, parts: list[Path], output: str, target: Path
) -> None:
    timeline, kind = clip.timeline, output.rpartition(".")[2]
    with ExitStack() as stack:
        container = stack.enter_context(create_container(target, output))
        template = stack.enter_context(av.open(f"file:{parts[0]}")).streams.video[0]
        video = container.add_stream_from_template(template, opaque=True)
        video.time_base = Fraction(
            1, (1 / clip.rate if timeline.steady else Fraction(timeline.tick)).denominator
        )
        video.cctx.framerate = clip.rate
        video.cctx.sample_aspect_ratio = template.sample_aspect_ratio or Fraction(1)
        if template.cctx.name in _TAGGED:
            video.cctx.codec_tag = _TAGS[output]
        if kind == "webm":
            video.metadata["alpha_mode"] = "1"
        if anamorphic := kind in ("mkv", "webm") and clip.pixel_aspect != "1":
            video.metadata["title"] = PLACEHOLDER
            container.container_options["write_crc32"] = "0"
        if clip.timecode or clip.reel:  # a MOV keeps the reel's name in its timecode track
            container.metadata["timecode"] = clip.timecode_at(frames.start)
        if clip.reel:
            video.metadata["reel_name"] = clip.reel

        tracks = [_retimed(parts, clip, frames, video)]
        if clip.sound_tracks:
            origin = int(timeline.stamps[0]) * Fraction(timeline.tick)
            start, end = (origin + timeline.seconds(index) for index in (frames.start, frames.stop))
            tracks.append(
                carry_sound(stack.enter_context(open_container(source)), container, kind, start, end)
            )
        for packet in heapq.merge(*tracks, key=lambda packet: (packet.dts or 0) * packet.time_base):
            container.mux(packet)
    if kind == "mov" and clip.hdr10:
        describe_picture(target, hdr10_boxes(clip.hdr10))
    if anamorphic:
        shown = clip.without_overscan()
        set_display_size(target, shown.displayed_width, shown.height)


def _retimed(parts: list[Path], clip: Clip, frames: range, video: av.VideoStream) -> Iterator[av.Packet]:
    """The chunks' packets, with the first frame at time 0 and the others as far after it as in the source.

    No output has B-frames, so frames are stored in the order in which they are shown.
    """
    tick, origin = exact(video.time_base), clip.timeline.seconds(frames.start)

    def stamp(index: int) -> int:
        return round((clip.timeline.seconds(index) - origin) / tick)

    index = frames.start
    for part in parts:
        with av.open(f"file:{part}") as chunk:
            for packet in chunk.demux(video=0):
                if packet.pts is None:
                    continue
                packet.stream, packet.time_base = video, tick
                packet.pts = packet.dts = stamp(index)
                packet.duration = stamp(index + 1) - stamp(index)
                index += 1
                yield packet
    _check_count(index - frames.start, frames)
