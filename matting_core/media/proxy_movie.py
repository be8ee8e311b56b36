"""A small MP4 of a result's panels, with its sound, that any browser plays."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from fractions import Fraction
from pathlib import Path

import av

from matting_core.media.color import DISPLAY
from matting_core.media.panels import Layout, join_panels, lay_out
from matting_core.media.pixels import pack_yuv
from matting_core.media.rendered import Rendered
from matting_core.media.sound import carry_sound
from matting_core.media.source import create_container, open_container

LONGEST_SIDE = 960  # of a panel
_TICK = Fraction(1, 120_000)
# A key frame every 12 frames, and none stored out of order, let a browser step and scrub at once.
_X264 = {"preset": "superfast", "crf": "21", "g": "12", "bf": "0"}
_FROM_FRAME = ("width", "height", "colorspace", "color_range", "color_primaries", "color_trc")
_NOT_IN_BROWSERS = ("ac3", "eac3", "alac")


def proxy_layout(rendered: Rendered) -> Layout:
    return lay_out(rendered.sizes(LONGEST_SIDE))


def frame_times(rendered: Rendered) -> list[Fraction]:
    """When each frame of the proxy begins, in seconds, and then when the last one ends."""
    timeline, first = rendered.timing.clip.timeline, rendered.timing.first
    start = timeline.seconds(first)
    return [timeline.seconds(first + index) - start for index in range(rendered.frames + 1)]


def write_proxy(rendered: Rendered, path: Path, on_frame: Callable[[int], None]) -> None:
    """`on_frame` is given the count of frames done, and may raise to stop the work."""
    layout, times, timing = proxy_layout(rendered), frame_times(rendered), rendered.timing
    with ExitStack() as stack:
        container = stack.enter_context(create_container(path, "mp4"))
        video = container.add_stream("libx264", timing.clip.rate, _X264)
        video.time_base = video.cctx.time_base = _TICK

        def pictures() -> Iterator[av.Packet]:
            with closing(rendered.layers(range(rendered.frames), LONGEST_SIDE)) as frames:
                for index, layers in enumerate(frames):
                    frame = pack_yuv(join_panels(layers, layout), None, "yuv420p", DISPLAY)
                    if not index:
                        for name in _FROM_FRAME:
                            setattr(video.cctx, name, getattr(frame, name))
                    frame.pts, frame.time_base = round(times[index] / _TICK), _TICK
                    yield from video.encode(frame)
                    on_frame(index + 1)
            yield from video.encode(None)

        tracks = [pictures()]
        if timing.clip.sound_tracks:
            source, timeline = stack.enter_context(open_container(timing.file)), timing.clip.timeline
            start = int(timeline.stamps[0]) * Fraction(timeline.tick) + timeline.seconds(timing.first)
            codecs = {stream.cctx.codec.canonical_name for stream in source.streams.audio if stream.cctx}
            kind = "webm" if codecs.intersection(_NOT_IN_BROWSERS) else "mp4"  # Opus, or else AAC
            tracks.append(carry_sound(source, container, kind, start, start + times[-1]))
        for packet in heapq.merge(*tracks, key=lambda packet: (packet.dts or 0) * packet.time_base):
            container.mux(packet)
