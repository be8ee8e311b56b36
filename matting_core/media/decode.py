"""Decode exactly the frames asked for, as FFmpeg holds them, or say where the file is damaged."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from itertools import islice
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from matting_core.errors import BadFile
from matting_core.media.clip import Clip
from matting_core.media.source import (
    DECODER_LIMITS,
    SIZE_LIMIT,
    THREADS,
    Source,
    check_size,
    open_container,
    suppress_damage,
)

_MAX_REORDER = 16  # how far H.264 may store a frame from where it is shown
_GLIMPSE = 1000  # packets, in which every track that moves has shown two frames


def video_stream(source: Source, container: InputContainer) -> VideoStream:
    """The picture track: one that moves before a still, then the largest, then the file's default."""
    extras = Disposition.attached_pic | Disposition.timed_thumbnails
    streams = [stream for stream in container.streams.video if not stream.disposition & extras]
    if not streams:
        raise BadFile(f"{source.name} has no video track")
    if not (streams := [stream for stream in streams if stream.cctx]):
        raise BadFile(f"{source.name} is in a video codec that FFmpeg cannot decode")
    moving = _moving_tracks(source) if len(streams) > 1 else set()
    video = max(
        streams,
        key=lambda s: (s.index in moving, s.cctx.width * s.cctx.height, Disposition.default in s.disposition),
    )
    width, height = video.cctx.width, video.cctx.height
    if not width:  # a decoder that refuses a size does not tell it
        with open_container(source, decodable=False) as header:
            stated = cast(VideoStream, header.streams[video.index]).cctx
            width, height = stated.width, stated.height
    check_size(source, width, height)
    if not video.cctx.width:
        raise BadFile(f"{source.name} is damaged at its start, or past the limit of {SIZE_LIMIT}")
    return video


def _moving_tracks(source: Source) -> set[int]:
    """The indices of the picture tracks that have more than one frame. Few formats state a count."""
    packets = Counter[int]()
    with open_container(source) as container, suppress_damage():
        for packet in islice(container.demux(container.streams.video), _GLIMPSE):
            packets[packet.stream_index] += bool(packet.size)
    return {index for index, count in packets.items() if count > 1}


def open_decoder(video: VideoStream) -> VideoCodecContext:
    decoder = video.cctx
    has_alpha = any(key.lower() == "alpha_mode" and value == "1" for key, value in video.metadata.items())
    # FFmpeg's own VP8 and VP9 decoders drop alpha.
    if has_alpha and (name := {"vp8": "libvpx", "vp9": "libvpx-vp9"}.get(decoder.name)):
        decoder = cast(VideoCodecContext, av.CodecContext.create(name, "r"))
    # Most decoders conceal damage unless told to explode. These two report it anyway, and would also
    # explode on entering an open GOP, or on an unknown tag.
    strict = {} if decoder.name in ("h264", "tiff") else {"err_detect": "explode"}
    decoder.options = {**DECODER_LIMITS, **strict}
    return decoder


def picture_frame(source: Source, container: InputContainer) -> av.VideoFrame:
    """The first picture of a newly opened picture file."""
    video = video_stream(source, container)
    decoder, frames = open_decoder(video), []
    with suppress_damage():
        packet = next(container.demux(video))
        frames = decoder.decode(packet) or decoder.decode(None)
    if not frames or frames[0].is_corrupt:
        raise BadFile(f"{source.name} is cut short or damaged")
    return frames[0]


class MovieDecoder(ExitStack):
    """Keeps a movie open between reads."""

    def __init__(self, source: Source, clip: Clip) -> None:
        super().__init__()
        self._source, self._clip, self._timeline = source, clip, clip.timeline
        self._used = True
        self._rewind()

    def frames(self, wanted: range) -> Iterator[av.VideoFrame]:
        keys = self._timeline.keys
        lead = _MAX_REORDER if self._timeline.in_decode_order else 0
        nearest = int(np.searchsorted(keys, wanted.start - lead, "right")) - 1 - bool(lead)
        index = wanted.start
        # Seeks overshoot, and not every key frame is a clean start, so earlier ones are tried too.
        for key in sorted({int(keys[max(nearest - back, 0)]) for back in (0, 1, 4, len(keys))}, reverse=True):
            with suppress_damage():
                for found, frame in self._numbered(key, wanted, counting=bool(lead)):
                    if found < index:
                        continue
                    if found > index or frame.is_corrupt:
                        break
                    yield frame
                    index += 1
                    if index == wanted.stop:
                        return
            if index > wanted.start:
                break
        seconds = float(self._timeline.seconds(index))
        raise BadFile(f"{self._source.name} is damaged near frame {index} ({seconds:.2f} s)")

    def _numbered(self, key: int, wanted: range, counting: bool) -> Iterator[tuple[int, av.VideoFrame]]:
        stamps = self._timeline.stamps
        frames = self._decode(self._packets(key, None if counting else wanted))
        if not counting:
            for frame in frames:
                index = int(np.searchsorted(stamps, frame.pts or 0))
                if index < len(stamps) and stamps[index] == frame.pts:
                    yield index, frame
            return
        # Stamps give only the stored order. When a key frame is shown, so has been every frame stored up
        # to the latest seen, which gives its number. That fails for the key frame that decoding began at.
        count, latest = (None if key else 0), stamps[key]
        for frame in frames:
            latest = max(latest, frame.pts or 0)
            if count is None and frame.key_frame and frame.pts != stamps[key]:
                count = int(np.searchsorted(stamps, latest))
            if count is not None:
                yield count, frame
                count += 1

    def _decode(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        for packet in packets:
            yield from self._decoder.decode(packet)
        yield from self._decoder.decode(None)

    def _packets(self, key: int, wanted: range | None) -> Iterator[av.Packet]:
        """From a key frame on, and no further than the wanted frames need."""
        stamps = self._timeline.stamps
        if key:
            # MPEG's transport and program streams seek by decoding time, to any packet.
            inexact = self._container.format.name in ("mpegts", "mpeg")
            early = round(1 / Fraction(self._timeline.tick)) if inexact else 0
            self._container.seek(int(stamps[key]) - early, stream=self._video)
            self._decoder.flush_buffers()
        else:
            self._rewind()
        self._used, started = True, False
        needed = set(stamps[wanted.start : wanted.stop].tolist()) if wanted else {None}
        for packet in self._container.demux(self._video):
            if not packet.size:
                continue
            if self._container.format.name == "avi":
                packet.pts = packet.dts
            if not started and key and packet.is_keyframe and (packet.pts or 0) > stamps[key]:
                return
            started = started or (packet.is_keyframe and (not key or packet.pts == stamps[key]))
            if started:
                yield packet
                if not needed:  # one packet late if interlaced, as a frame's second field may have its own
                    return
                needed.discard(packet.pts if wanted else 0)
                if not needed and not self._clip.interlaced:
                    return

    def _rewind(self) -> None:
        """Open the file anew: no seek reaches the very start of every format."""
        if not self._used:
            return
        self.close()
        self._container = self.enter_context(open_container(self._source))
        self._video = cast(VideoStream, self._container.streams[self._clip.track])
        for stream in self._container.streams:
            stream.discard = Discard.default if stream is self._video else Discard.all
        self._decoder = open_decoder(self._video)
        self._decoder.thread_type, self._decoder.thread_count = "AUTO", self._thread_count()
        self._used = False

    def _thread_count(self) -> int:
        """H.264 that reorders its frames gets one thread, or damage would pass unnoticed.

        With frame threads, one thread may put out a frame before another has marked it as damaged. With slice
        threads, FFmpeg does not look for missing blocks at all.
        """
        if self._decoder.name == "h264" and self._decoder.has_b_frames:
            return 1
        return 2 if self._clip.large else THREADS
