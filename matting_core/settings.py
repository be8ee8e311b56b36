"""What a render can be told. Only the standard library is imported, so that a CLI can start quickly."""

import re
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from matting_core.errors import InputError

if TYPE_CHECKING:
    import numpy as np

Quality = Literal["fast", "best"]
Mode = Literal["auto", "screen", "subject"]
Device = Literal["auto", "cpu", "cuda", "mps"]
Output = Literal[
    "alpha.mp4", "composite.mp4", "foreground.mov", "foreground.webm", "alpha.mkv", "trimap.mkv",
    "review.mp4", "png", "exr", "alpha.png", "foreground.png", "composite.png", "trimap.png",
]  # fmt: skip
Transfer = Literal[
    "auto", "bt709", "srgb", "linear", "hlg", "pq",
    "slog3", "vlog", "logc3", "logc4", "clog3", "flog", "nlog", "dlog", "applelog", "cineon",
]  # fmt: skip
Box = tuple[int, int, int, int]
Point = tuple[int, int]
Color = tuple[float, float, float]
Painted: TypeAlias = "Path | np.ndarray"  # a mask or a trimap

BACKGROUND_OUTPUTS = frozenset({"composite.mp4", "composite.png", "review.mp4"})
HINTS = ("mask", "trimap", "point", "not_point", "box", "subject")
MAX_CANDIDATES = 9
MAX_RADIUS = 100
MAX_RATE = 1000
CLIP_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mxf", ".mts", ".m2ts", ".ts", ".avi"})
PICTURE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".dpx", ".exr", ".webp", ".bmp"})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Local paths and plain values. A value out of range raises InputError."""

    background: Path | str | None = None  # a picture, clip or folder of frames; "#rrggbb"; or "blur"
    outputs: tuple[Output, ...] = ()  # empty for the defaults
    frames: tuple[int, int] | None = None  # inclusive, from 0
    quality: Quality = "fast"
    device: Device = "auto"
    weights: Path | None = None
    sam: Path | None = None  # a folder with SAM 2.1, in place of its download
    mode: Mode = "auto"
    # Hints, each after the index of its frame. Places are in displayed pixels.
    mask: tuple[tuple[int, Painted], ...] = ()
    trimap: tuple[tuple[int, Painted], ...] = ()
    point: tuple[tuple[int, Point], ...] = ()
    not_point: tuple[tuple[int, Point], ...] = ()
    box: tuple[tuple[int, Box], ...] = ()
    subject: tuple[tuple[int, int], ...] = ()  # a number on the sheet of the frame's shot
    fps: str | None = None  # of a folder of frames: "25", "29.97" or "30000/1001"
    input_transfer: Transfer = "auto"
    start_frame: int | None = None  # the number of the source's first frame in file names and the review
    screen_color: str | None = None
    clip_black: float = 0.0
    clip_white: float = 1.0
    despill: float = 1.0
    choke: float = 0.0  # pixels; negative grows the matte
    feather: float = 0.0  # pixels
    keep: tuple[Path | Box, ...] = ()
    garbage: tuple[Path | Box, ...] = ()
    shadows: float = 0.0

    def __post_init__(self) -> None:
        for name in ("clip_black", "clip_white", "despill", "shadows"):
            _check_range(name, getattr(self, name), 0, 1)
        _check_range("choke", self.choke, -MAX_RADIUS, MAX_RADIUS)
        _check_range("feather", self.feather, 0, MAX_RADIUS)
        _check_range("start_frame", self.start_frame or 0, 0, 99_999_999)
        _check_choice("quality", self.quality, get_args(Quality))
        _check_choice("mode", self.mode, get_args(Mode))
        _check_choice("input_transfer", self.input_transfer, get_args(Transfer))
        for output in self.outputs:
            _check_choice("outputs", output, get_args(Output))
        if self.clip_black >= self.clip_white:
            raise InputError("--clip-black must be below --clip-white")
        if self.frames and not 0 <= self.frames[0] <= self.frames[1]:
            raise InputError("--frames must be FIRST-LAST, counted from 0, with FIRST not after LAST")
        self._check_hints()
        if isinstance(self.background, str) and self.background != "blur":
            parse_color(self.background)
        if self.screen_color is not None:
            parse_color(self.screen_color)
        if self.fps is not None:
            parse_rate(self.fps)

    @property
    def hinted(self) -> bool:
        return any(getattr(self, name) for name in HINTS)

    @property
    def only_painted(self) -> bool:
        """Whether there are hints, and all are masks or trimaps."""
        return self.hinted and not (self.point or self.not_point or self.box or self.subject)

    def _check_hints(self) -> None:
        if any(frame < 0 for name in HINTS for frame, _ in getattr(self, name)):
            raise InputError("a hint's frame is counted from 0, and cannot be negative")
        trimapped = [frame for frame, _ in self.trimap]
        for frame in trimapped:
            if trimapped.count(frame) > 1 or frame in dict(self.mask):
                raise InputError(f"frame {frame} has a --trimap, so it can have no other and no --mask")
        for _, box in self.box:
            if box[0] == box[2] or box[1] == box[3]:
                raise InputError(f"--box {','.join(map(str, box))} is empty: give two opposite corners")
        for _, number in self.subject:
            _check_range("subject", number, 1, MAX_CANDIDATES)
        for frame, (x, y) in set(self.point) & set(self.not_point):
            raise InputError(f"{x},{y} on frame {frame} is both a --point and a --not-point")


def parse_color(text: str) -> Color:
    """RGB in 0..1 from `#rrggbb` or `#rgb`; the `#` may be left out, as shells take it for a comment."""
    digits = text.strip().removeprefix("#")
    if not re.fullmatch(r"([0-9a-fA-F]{3}){1,2}", digits):
        raise InputError(f"{text!r} is not a colour: write it as '#rrggbb'")
    red, green, blue = bytes.fromhex(digits if len(digits) == 6 else "".join(2 * d for d in digits))
    return red / 255, green / 255, blue / 255


def parse_box(text: str) -> Box | None:
    """The box `X0,Y0,X1,Y1`, or None if the text is something else, such as a path."""
    if not (match := re.fullmatch(",".join([r"\s*(-?\d{1,9})\s*"] * 4), text)):
        return None
    x0, y0, x1, y1 = map(int, match.groups())
    return x0, y0, x1, y1


def parse_rate(text: str) -> Fraction:
    """Frames a second. 23.976, 29.97 and the like stand for the exact NTSC rates."""
    if not re.fullmatch(r"\d{1,9}(\.\d{1,20}|/[1-9]\d{0,8})?", text.strip()):
        raise InputError(f"--fps must be a rate such as 25, 29.97 or 30000/1001, not {text!r}")
    rate = Fraction(text)
    _check_range("fps", float(rate), 0.01, MAX_RATE)
    ntsc = Fraction(round(rate) * 1000, 1001)
    return ntsc if rate.denominator > 1 and abs(rate - ntsc) < 0.005 else rate.limit_denominator(1001)


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"--{name.replace('_', '-')} must be from {low} to {high}, not {value}")


def _check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"--{name.replace('_', '-')} takes {', '.join(choices)}; not {value!r}")
