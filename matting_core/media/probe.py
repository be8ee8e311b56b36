"""Find out what a source is, and refuse it if it is damaged or past a limit."""

import base64
import os
import re
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import PurePath

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from matting_core.errors import BadFile
from matting_core.media import exr, icc
from matting_core.media.clip import Clip, Timeline
from matting_core.media.decode import MovieDecoder, open_decoder, video_stream
from matting_core.media.hdr10 import read_hdr10
from matting_core.media.pixels import depth, has_alpha_channel, is_clear, unpack
from matting_core.media.read import frame_file
from matting_core.media.scan import check_duration, scan
from matting_core.media.sequence import find_frames
from matting_core.media.source import Source, exact, open_container, suppress_damage
from matting_core.media.stills import Still, probe_still, still_frame
from matting_core.media.tags import read_encoding, read_orientation, without_profile
from matting_core.media.timecode import TIMECODE
from matting_core.settings import MAX_RATE, Settings, parse_rate

DEFAULT_FPS = "24"


def probe(source: Source, settings: Settings | None = None) -> Clip:
    """Describe a movie, a folder of frames or a still. A movie is read through once, but not decoded."""
    settings = settings or Settings()
    if source.is_dir():
        clip, first = _probe_folder(source, settings)
    elif still := probe_still(source):
        clip, first = _describe_still(source, still, settings), still.frame
    else:
        clip, first = _probe_movie(source, settings)
    if not _has_unused_alpha(source, clip, first):
        return clip
    return replace(clip, unused_alpha=True, assumed=(*clip.assumed, "opaque, as its alpha is all zero"))


def as_footage(clip: Clip, settings: Settings) -> Settings:
    """The settings with which to probe another file from the clip's camera."""
    return Settings(
        fps=clip.timeline.rate, input_transfer=settings.input_transfer, input_range=settings.input_range
    )


def _probe_folder(source: Source, settings: Settings) -> tuple[Clip, av.VideoFrame]:
    numbering, frames = find_frames(source)
    file = source / numbering.name(0)
    if (still := probe_still(file)) is None:
        raise BadFile(f"{file.name} is a movie, not one frame")
    first = _describe_still(file, still, settings)
    check_duration(source, float(frames / first.rate))
    name = source.name
    if isinstance(source, PurePath):  # "." and ".." have no name of their own
        name = os.path.basename(os.path.abspath(source))
    assumed = (
        () if _stated_rate(still, settings) else (f"{first.rate} frames a second, as no --fps was given",)
    )
    clip = replace(
        first,
        name=name,
        stem=name,
        kind="sequence",
        timeline=replace(first.timeline, frames=frames),
        numbering=numbering,
        assumed=first.assumed + assumed,
    )
    return clip, still.frame


def _describe_still(source: Source, still: Still, settings: Settings) -> Clip:
    header, profile = still.header, still.profile if icc.is_rgb(still.profile) else b""
    gamut = icc.gamut_of(profile) if profile else exr.gamut_of(header)
    rate = _stated_rate(still, settings) or Fraction(DEFAULT_FPS)
    return replace(
        _describe(source, still.frame, still.codec, still.pixel_aspect, settings, True, gamut),
        timeline=Timeline(frames=1, rate=str(rate)),
        icc_profile=base64.b64encode(zlib.compress(profile)).decode() if profile else "",
        timecode=exr.timecode_of(header, rate) or _tag([_frame_tags(still.frame)], "timecode", TIMECODE),
        reel=header.get("reelName", ""),
        overscan=exr.overscan_of(header) if header else (0, 0, 0, 0),
    )


def _stated_rate(still: Still, settings: Settings) -> Fraction | None:
    if settings.fps:
        return parse_rate(settings.fps)
    own = still.header.get("framesPerSecond")
    return own if isinstance(own, Fraction) and 0 < own <= MAX_RATE else None


def _probe_movie(source: Source, settings: Settings) -> tuple[Clip, av.VideoFrame]:
    with open_container(source) as container:
        video = video_stream(source, container)
        opening = _opening_frames(source, container, video)
        frame, codec = opening[0], video.cctx.codec.canonical_name
        tags = [*(stream.metadata for stream in container.streams), container.metadata, _frame_tags(frame)]
        clip = replace(
            _describe(source, frame, codec, exact(video.sample_aspect_ratio), settings, False, None),
            interlaced=any(each.interlaced_frame for each in opening),
            timecode=_tag(tags, "timecode", TIMECODE),
            reel=_tag(tags, "reel_name", re.compile(".+")) or "",
            track=video.index,
            sound_tracks=len(container.streams.audio),
        )
    with open_container(source) as container:
        video, stamps = video_stream(source, container), [each.pts or 0 for each in opening]
        return replace(clip, timeline=scan(source, container, video, stamps)), frame


def _describe(
    source: Source,
    frame: av.VideoFrame,
    codec: str,
    aspect: Fraction,
    settings: Settings,
    still: bool,
    gamut: str | None,
) -> Clip:
    """What the first frame tells of a clip."""
    encoding, assumed = read_encoding(frame, codec, still, gamut, settings)
    orientation, size = read_orientation(frame), (frame.width, frame.height)
    if orientation[0]:
        size, aspect = size[::-1], 1 / aspect
    return Clip(
        name=source.name,
        stem=PurePath(source.name).stem,
        kind="still" if still else "movie",
        width=size[0],
        height=size[1],
        pixel_aspect=str(aspect),
        orientation=orientation,
        codec=codec,
        bits=depth(frame),
        alpha_channel=has_alpha_channel(frame),
        interlaced=False,
        encoding=encoding,
        hdr10=read_hdr10(without_profile(frame)) if encoding.wide else {},
        timeline=Timeline(frames=1, rate=DEFAULT_FPS),
        assumed=tuple(assumed),
    )


def _has_unused_alpha(source: Source, clip: Clip, first: av.VideoFrame) -> bool:
    """Whether the footage shows a picture under an alpha that is all zero, at its start, middle and end."""
    if not is_clear(first):
        return False
    rgb = unpack(first, clip).rgb
    if (rgb == rgb[0, 0]).all():  # the empty frame before an element comes in
        return False
    later = {clip.frames // 2, clip.frames - 1} - {0}
    if clip.kind != "movie":
        return all(is_clear(still_frame(frame_file(source, clip, index), clip)) for index in later)
    with MovieDecoder(source, clip) as decoder:
        return all(is_clear(frame) for index in later for frame in decoder.frames(range(index, index + 1)))


def _opening_frames(source: Source, container: InputContainer, video: VideoStream) -> list[av.VideoFrame]:
    """The first frame, or the first three if they are interlaced. Later damage is the scan's to report."""
    decoder, frames = open_decoder(video), []
    with suppress_damage():
        started = False
        for packet in container.demux(video):
            started = started or packet.is_keyframe
            frames += decoder.decode(packet) if started else []
            if frames and (len(frames) >= 3 or not frames[0].interlaced_frame):
                break
    if not frames:
        raise BadFile(f"{source.name} is cut short or damaged at frame 0")
    return frames[:3]


def _frame_tags(frame: av.VideoFrame) -> Mapping[str, str]:
    with suppress(UnicodeDecodeError):  # a picture's comments may be in any character set
        return frame.metadata
    return {}


def _tag(places: Sequence[Mapping[str, str]], name: str, form: re.Pattern[str]) -> str | None:
    """The first tag of this name, in any case, whose value has the form."""
    values = (value for tags in places for key, value in tags.items() if key.lower() == name)
    return next(filter(form.fullmatch, values), None)
