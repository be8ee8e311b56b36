"""The record of what a source is: small, plain and free of any location."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from typing import Literal

import numpy as np

from matting_core.media.color import Encoding
from matting_core.media.timecode import advance

Margins = tuple[int, int, int, int]  # pixels at the left, top, right and bottom


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """When each frame is shown."""

    frames: int
    rate: str  # frames a second, as a fraction; the usual rate if it varies
    steady: bool = True
    tick: str = "1"  # seconds per unit of the stamps
    packed_stamps: str = ""
    packed_keys: str = ""
    in_decode_order: bool = False  # the stamps follow the order in which frames are stored, not shown

    @property
    def stamps(self) -> np.ndarray:
        """A movie's own timestamps, rising."""
        return _unpack(self.packed_stamps)

    @property
    def keys(self) -> np.ndarray:
        """The frames that decoding can start from. The first is 0."""
        return _unpack(self.packed_keys) if self.packed_keys else np.arange(self.frames)

    def seconds(self, index: int) -> Fraction:
        """Time from the first frame, continued at the usual rate before it and after the last."""
        inside = 0 if self.steady else min(max(index, 0), self.frames - 1)
        ticks = int(self.stamps[inside] - self.stamps[0]) if inside else 0
        return ticks * Fraction(self.tick) + (index - inside) / Fraction(self.rate)


@dataclass(frozen=True, kw_only=True)
class Numbering:
    """How the files of a folder of frames are named."""

    first: int = 0
    prefix: str = ""
    digits: int = 0
    suffix: str = ""
    exceptions: dict[str, str] = field(default_factory=dict)

    def name(self, index: int) -> str:
        usual = f"{self.prefix}{self.first + index:0{self.digits}}{self.suffix}"
        return self.exceptions.get(usual, usual)


@dataclass(frozen=True, kw_only=True)
class Clip:
    """A movie, a folder of frames or a still. Sizes are those of the upright frame."""

    name: str
    stem: str
    kind: Literal["movie", "sequence", "still"]
    width: int
    height: int
    pixel_aspect: str
    orientation: tuple[bool, bool, bool]  # to set upright: transpose, then mirror left-right, then up-down
    codec: str
    bits: int
    interlaced: bool
    encoding: Encoding
    timeline: Timeline
    numbering: Numbering = field(default_factory=Numbering)
    icc_profile: str = ""  # deflated, in base64
    timecode: str | None = None
    reel: str = ""
    hdr10: dict[str, str] = field(default_factory=dict)
    track: int = 0  # the picture's, among all of a movie's streams
    alpha_channel: bool = False
    unused_alpha: bool = False  # the footage has an alpha channel with nothing in it
    overscan: Margins = (0, 0, 0, 0)  # the part of the frame that lies outside an EXR's display window
    sound_tracks: int = 0
    assumed: tuple[str, ...] = ()

    @property
    def frames(self) -> int:
        return self.timeline.frames

    @property
    def rate(self) -> Fraction:
        return Fraction(self.timeline.rate)

    @property
    def deep(self) -> bool:
        """Whether frames are float32 rather than uint8."""
        return self.bits > 8 or self.encoding.needs_view

    @property
    def large(self) -> bool:
        """Whether frames are so big that queues and encoders must hold as few as they can."""
        return self.width * self.height > 2048 * 1200

    @property
    def displayed_width(self) -> int:
        return round(self.width * Fraction(self.pixel_aspect))

    @property
    def display_window(self) -> tuple[slice, slice]:
        """The frame's rows and columns without the overscan."""
        left, top, right, bottom = self.overscan
        return slice(top, self.height - bottom), slice(left, self.width - right)

    def without_overscan(self) -> "Clip":
        rows, columns = self.display_window
        width, height = columns.stop - columns.start, rows.stop - rows.start
        return replace(self, width=width, height=height, overscan=(0, 0, 0, 0))

    def timecode_at(self, index: int) -> str:
        """The source's timecode at a frame, or the time from its start if it has none."""
        elapsed = round(self.timeline.seconds(index) * self.rate)
        return advance(self.timecode or "00:00:00:00", elapsed, self.rate)

    def describe(self) -> dict[str, object]:
        """What a manifest says about the source."""
        names = "name kind frames width height pixel_aspect codec bits interlaced timecode sound_tracks"
        return {name: getattr(self, name) for name in names.split()} | {
            "rate": self.timeline.rate,
            "variable_rate": not self.timeline.steady,
            "transfer": self.encoding.transfer,
            "gamut": self.encoding.gamut,
            "assumed": list(self.assumed),
        }


def pack(rising: Sequence[int] | np.ndarray) -> str:
    """Integers as deflated differences: a day of evenly spaced frames takes under 100 kB."""
    steps = np.diff(np.asarray(rising, "<i8"), prepend=0)
    return base64.b64encode(zlib.compress(steps.tobytes())).decode()


@lru_cache(maxsize=16)
def _unpack(text: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<i8").cumsum()
