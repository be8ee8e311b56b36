"""Find out what a source is, and refuse it if it is damaged or past a limit."""

import base64
import os
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from matting_core.errors import BadFile
from matting_core.media.clip import Clip, Timeline
from matting_core.media.decode import open_decoder, picture_frame, video_stream
from matting_core.media.icc import read_profile
from matting_core.media.pixels import depth
from matting_core.media.scan import check_duration, scan
from matting_core.media.sequence import find_frames
from matting_core.media.source import Source, exact, open_container, suppress_damage
from matting_core.media.tags import read_encoding, read_orientation
from matting_core.media.timecode import TIMECODE
from matting_core.settings import Settings, parse_rate

DEFAULT_FPS = "24"


def probe(source: Source, settings: Settings | None = None) -> Clip:
    """Describe a movie, a folder of frames or a still. A movie is read through once, but not decoded."""
    settings = settings or Settings()
    if not source.is_dir():
        return _probe_file(source, settings)
    numbering, frames = find_frames(source)
    first = _probe_file(source / numbering.name(0), settings)
    rate = parse_rate(settings.fps or DEFAULT_FPS)
    check_duration(source, float(frames / rate))
    name = source.name
    if isinstance(source, PurePath):  # "." and ".." have no name of their own
        name = os.path.basename(os.path.abspath(source))
    return replace(
        first,
        name=name,
        stem=name,
        kind="sequence",
        timeline=Timeline(frames=frames, rate=str(rate)),
        numbering=numbering,
        assumed=first.assumed + (() if settings.fps else (f"{rate} frames a second, as no --fps was given",)),
    )


def _probe_file(source: Source, settings: Settings) -> Clip:
    with open_container(source) as container:
        video = video_stream(source, container)
        still = container.format.name.endswith(("_pipe", "mjpeg"))
        opening = [picture_frame(source, container)] if still else _opening_frames(source, container, video)
        frame, codec = opening[0], video.cctx.codec.canonical_name
        profile = read_profile(frame) if still else b""
        encoding, assumed = read_encoding(frame, codec, still, profile, settings.input_transfer)
        orientation = read_orientation(frame)
        size, aspect = (frame.width, frame.height), exact(video.sample_aspect_ratio)
        if orientation[0]:
            size, aspect = size[::-1], 1 / aspect
        clip = Clip(
            name=source.name,
            stem=PurePath(source.name).stem,
            kind="still" if still else "movie",
            width=size[0],
            height=size[1],
            pixel_aspect=str(aspect),
            orientation=orientation,
            codec=codec,
            bits=depth(frame),
            interlaced=not still and any(f.interlaced_frame for f in opening),
            encoding=encoding,
            timeline=Timeline(frames=1, rate=DEFAULT_FPS),
            icc_profile=base64.b64encode(zlib.compress(profile)).decode() if profile else "",
            timecode=_timecode(container, frame),
            sound_tracks=len(container.streams.audio),
            assumed=tuple(assumed),
        )
    if still:
        return clip
    with open_container(source) as container:
        stamps = [frame.pts or 0 for frame in opening]
        return replace(clip, timeline=scan(source, container, video_stream(source, container), stamps))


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


def _timecode(container: InputContainer, frame: av.VideoFrame) -> str | None:
    places = [*(stream.metadata for stream in container.streams), container.metadata]
    with suppress(UnicodeDecodeError):  # a picture's comments may be in any character set
        places.append(frame.metadata)
    for tags in places:
        for key, value in tags.items():
            if key.lower() == "timecode" and TIMECODE.fullmatch(value):
                return value
    return None
