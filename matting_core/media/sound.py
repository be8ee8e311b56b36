"""Carry the source's sound into an output: copied if the container takes it, encoded again if not."""

from collections.abc import Iterator
from fractions import Fraction
from typing import cast

import av
import av.filter
from av.container import InputContainer, OutputContainer
from av.stream import Discard

from matting_core.errors import BadFile

_PCM = {f"pcm_{kind}" for kind in ("s16le", "s16be", "s24le", "s24be", "s32le", "f32le")}
# What each container's usual players accept, and what anything else becomes.
_CONTAINERS = {
    "mp4": ({"aac", "mp3", "ac3", "eac3", "alac"}, "aac"),
    "mov": ({"aac", "ac3", "alac", *_PCM}, "pcm_s24le"),
    "webm": ({"opus", "vorbis"}, "libopus"),
    "mkv": ({"aac", "mp3", "ac3", "eac3", "alac", "flac", "opus", "vorbis", *_PCM}, "pcm_s24le"),
}
# Lossy decoders need to hear a little of what came before. MP4 and MOV hide it behind an edit list.
_RUN_UP = Fraction(1, 10)


def carry_sound(
    source: InputContainer, target: OutputContainer, kind: str, start: Fraction, end: Fraction
) -> Iterator[av.Packet]:
    """Add the tracks to `target` now, and yield their packets from `start` to `end` on the source's clock."""
    tracks = {
        stream.index: _Track(stream, target, kind, start, end)
        for stream in source.streams.audio
        if stream.cctx and stream.cctx.sample_rate
    }
    for stream in source.streams:
        stream.discard = Discard.default if stream.index in tracks else Discard.all

    def packets() -> Iterator[av.Packet]:
        running = set(tracks)
        for packet in source.demux([track.stream for track in tracks.values()]):
            if packet.pts is None or not packet.size:
                continue
            time = packet.pts * packet.time_base
            if time >= end:
                running.discard(packet.stream_index)
                if not running:
                    break
            elif time + (packet.duration or 0) * packet.time_base > start - _RUN_UP:
                yield from tracks[packet.stream_index].carry(packet)
        for track in tracks.values():
            yield from track.finish()

    return packets() if tracks else iter(())


class _Track:
    def __init__(
        self, stream: av.AudioStream, target: OutputContainer, kind: str, start: Fraction, end: Fraction
    ) -> None:
        self.stream, self._start, self._end = stream, start, end
        self._edit_list = kind in ("mp4", "mov")
        self._last: int | None = None
        self._trim: av.filter.Graph | None = None
        accepted, fallback = _CONTAINERS[kind]
        self._copied = stream.cctx.codec.canonical_name in accepted
        if self._copied:
            self._out = target.add_stream_from_template(stream)
            # Matroska gets no packets from before the start, so it must not tell players to skip any.
            if not self._edit_list and stream.cctx.codec.canonical_name != "opus":
                self._out.cctx.initial_padding = 0
        else:
            rate = stream.cctx.sample_rate if fallback.startswith("pcm") else 48000
            layout = _layout(stream, fallback)
            self._out = cast(av.AudioStream, target.add_stream(fallback, rate, layout=layout))
            self._out.cctx.bit_rate = 96_000 * self._out.cctx.layout.nb_channels
        self._out.metadata.update({k: v for k, v in stream.metadata.items() if k in ("language", "title")})

    def carry(self, packet: av.Packet) -> Iterator[av.Packet]:
        if not self._copied:
            yield from self._encode(packet)
            return
        stamp = (packet.pts or 0) - round(self._start / packet.time_base)
        if self._last is not None and stamp <= self._last:  # recorders repeat stamps, which muxers refuse
            stamp = self._last + 1
        packet.pts = packet.dts = self._last = stamp
        # Matroska would delay the picture to make room for earlier sound.
        if self._edit_list or stamp >= 0:
            packet.stream = self._out
            yield packet

    def finish(self) -> Iterator[av.Packet]:
        if self._trim:
            yield from self._out.encode(None)

    def _encode(self, packet: av.Packet) -> Iterator[av.Packet]:
        try:
            frames = self.stream.decode(packet)
        except av.InvalidDataError as error:
            seconds = float((packet.pts or 0) * packet.time_base - self._start)
            if seconds < _RUN_UP:  # a stream may begin in the middle of a packet
                return
            raise BadFile(f"the sound is damaged {seconds:.2f} s into the render") from error
        for frame in frames:
            if self._trim is None:
                self._trim = self._trimmer(frame)
            if frame.pts is not None:
                frame.pts -= round(self._start / packet.time_base)
            try:
                self._trim.push(frame)
                while True:
                    yield from self._out.encode(cast(av.AudioFrame, self._trim.pull()))
            except (av.BlockingIOError, av.EOFError):
                continue

    def _trimmer(self, frame: av.AudioFrame) -> av.filter.Graph:
        """Cuts to the sample, and fills gaps with silence so that what follows them stays in step."""
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_abuffer(
                sample_rate=frame.sample_rate,
                format=frame.format.name,
                layout=frame.layout.name,
                time_base=self.stream.time_base,
            ),
            graph.add("aresample", f"{self._out.cctx.sample_rate}:async=1:min_hard_comp=0.01:first_pts=0"),
            graph.add("atrim", f"end={float(self._end - self._start):.6f}"),
            graph.add("abuffersink"),
        ).configure()
        return graph


def _layout(stream: av.AudioStream, encoder: str) -> str:
    """The lossy encoders take only the standard layouts, of up to eight channels."""
    if encoder.startswith("pcm"):
        return stream.cctx.layout.name
    standard = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")
    return standard[stream.cctx.channels - 1] if stream.cctx.channels <= len(standard) else "stereo"
