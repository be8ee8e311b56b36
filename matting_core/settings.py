"""The options of a render. The command line, the run form and sidecars are all made from these declarations.

Only the standard library is imported, so that the command starts quickly.
"""

import re
from collections import Counter
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from matting_core.errors import InputError
from matting_core.parsing import (
    AMOUNT,
    BACKGROUND,
    BOX,
    CANVAS,
    FRAMES,
    PATH,
    PICTURE,
    POINT,
    POSITION,
    RATE,
    REGION,
    SCREEN_COLOR,
    SWITCH,
    Kind,
    Option,
    Polygon,
    choice,
    number,
    transfer,
    whole,
)
from matting_core.parsing import MAX_RATE as MAX_RATE
from matting_core.parsing import parse_color as parse_color
from matting_core.parsing import parse_rate as parse_rate

if TYPE_CHECKING:
    import numpy as np

Quality = Literal["fast", "best"]
Mode = Literal["auto", "screen", "subject", "key"]
Device = Literal["auto", "cpu", "cuda", "mps"]
Output = Literal[
    "alpha.mp4", "composite.mp4", "composite.mov", "foreground.mov", "foreground.webm", "alpha.mkv",
    "trimap.mkv", "review.mp4", "png", "exr", "alpha.png", "foreground.png", "composite.png", "trimap.png",
]  # fmt: skip
ExrLayer = Literal["shadow", "plate", "core"]
Transfer = Literal[
    "auto", "bt709", "srgb", "linear", "hlg", "pq",
    "slog3", "vlog", "logc3", "logc4", "clog3", "flog", "nlog", "dlog", "applelog", "cineon",
]  # fmt: skip
Range = Literal["auto", "full", "video"]
Box = tuple[int, int, int, int]
Point = tuple[int, int]
Color = tuple[float, float, float]
Region = Path | Box | Polygon
type Painted = "Path | np.ndarray"  # a mask or a trimap

BACKGROUND_OUTPUTS = frozenset({"composite.mp4", "composite.mov", "composite.png", "review.mp4"})
COMPOSITE_OPTIONS = (
    "canvas",
    "scale",
    "position",
    "finish",
    "match",
    "light_wrap",
    "defocus",
)  # change no matte
MAX_CANDIDATES = 9
MAX_RADIUS = 100
TRANSFERS = get_args(Transfer)
CLIP_SUFFIXES = frozenset({
    ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mxf", ".mts", ".m2ts", ".ts", ".avi",
    ".mpg", ".mpeg", ".vob", ".wmv", ".asf", ".flv", ".ogv", ".dv",
})  # fmt: skip
PICTURE_SUFFIXES = frozenset({
    ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".dpx", ".exr", ".webp", ".bmp",
    ".tga", ".heic", ".heif", ".avif",
})  # fmt: skip


def object_output(output: str, number: int) -> str:
    """The output like this matte that holds one object's: `alpha_2.mp4` for `alpha.mp4`."""
    return output.replace(".", f"_{number}.")


def object_number(output: str) -> int:
    """The number of the object whose matte an output holds, counted from 1; 0 for any other output."""
    match = re.fullmatch(r"alpha_([1-9][0-9]{0,3})\.(mp4|mkv|png)", output)
    return int(match[1]) if match else 0


def whole_output(output: str) -> str:
    """`alpha.mp4` for `alpha_2.mp4`. Any output that is not an object's stays as it is."""
    return re.sub("_[0-9]+", "", output) if object_number(output) else output


def option(default: Any, kind: Kind, help: str, hint: bool = False) -> Any:
    """A field of `Settings`. With the default (), the option can be repeated."""
    return field(default=default, metadata={"kind": kind, "help": help, "hint": hint})


def hint(kind: Kind, help: str) -> Any:
    """A field that holds (frame, value) pairs. Coordinates are displayed pixels."""
    return option((), kind, help, hint=True)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Local paths and plain values. A value as typed is parsed, and a wrong one raises InputError."""

    background: Path | str | None = option(
        None, BACKGROUND, "The new background: a picture, a clip, 'blur', or a colour: white, '#2040ff'."
    )
    outputs: tuple[Output, ...] = option(
        (),
        choice(Output, several=True),
        "Files to write. By default alpha.mp4, with composite.mp4 if there is a background or a layout, "
        "and foreground.mov if not.",
    )
    exr_layers: tuple[ExrLayer, ...] = option(
        (), choice(ExrLayer, several=True), "Further layers for the exr output."
    )
    quality: Quality = option("fast", choice(Quality), "'best' is slower, with finer edges.")
    mode: Mode = option(
        "auto",
        choice(Mode),
        "'screen' keeps all that stands before a screen, 'subject' only the subject, and 'key' removes "
        "only the screen's colour. 'auto' decides for each shot.",
    )
    point: tuple[tuple[int, Point], ...] = hint(
        POINT, "A pixel on the subject: X,Y on frame 0, or FRAME:X,Y."
    )
    not_point: tuple[tuple[int, Point], ...] = hint(POINT, "A pixel on something to drop: X,Y or FRAME:X,Y.")
    box: tuple[tuple[int, Box], ...] = hint(
        BOX, "A box around the subject: X0,Y0,X1,Y1, or with FRAME: first."
    )
    subject: tuple[tuple[int, int], ...] = hint(
        whole(1, MAX_CANDIDATES, several=True),
        "A number from the sheet of subjects: N, or FRAME:N for a later shot.",
    )
    separate: bool = option(False, SWITCH, "Also write a matte for each object. They add up to the whole.")
    frames: tuple[int, int] | None = option(
        None, FRAMES, "Only these frames, counted from 0: 100-199, or 100-100 to preview."
    )
    screen_color: str | None = option(
        None, SCREEN_COLOR, "The screen's colour as '#rrggbb', if it is not found unaided."
    )
    clean_plate: Path | None = option(
        None, PATH, "A picture or clip of the empty set, from the same place. It evens out the screen."
    )
    clip_black: float = option(0.0, number(0, 1), "Alpha below this becomes empty. Raise against haze.")
    clip_white: float = option(1.0, number(0, 1), "Alpha above this becomes solid. Lower against holes.")
    despill: float = option(
        1.0,
        number(0, 2),
        "How much of the screen's colour to take off the subject. Above 1 its own goes too.",
    )
    choke: float = option(
        0.0,
        number(-MAX_RADIUS, MAX_RADIUS, "px"),
        "Shrink the matte by this many pixels; a negative number grows it.",
    )
    feather: float = option(0.0, number(0, MAX_RADIUS, "px"), "Soften the matte's edge by this many pixels.")
    shadows: float = option(0.0, number(0, 1), "How much of the shadows to carry to the new background.")
    keep: tuple[Region, ...] = option(
        (),
        REGION,
        "Always keep this: a box X0,Y0,X1,Y1, a polygon X,Y,X,Y,X,Y..., or the white of a picture or clip. "
        "~20 after a box or a polygon feathers it by 20 pixels.",
    )
    garbage: tuple[Region, ...] = option(
        (), REGION, "Always remove this: a box, a polygon, or the white of a picture or clip."
    )
    canvas: str | None = option(
        None,
        CANVAS,
        "The composite's frame: 1080x1920, or a shape such as 9:16. The subject is framed in it.",
    )
    scale: float = option(1.0, number(0.05, 8), "Multiplies the subject's size in the composite.")
    position: str | None = option(
        None,
        POSITION,
        "Where the subject stands in the composite: left, centre, right, top, bottom, "
        "or X,Y from 0,0 at the top left to 1,1.",
    )
    finish: bool = option(False, SWITCH, "Turn on good amounts of match, light wrap and defocus.")
    match: float | None = option(
        None,
        AMOUNT,
        "From 0 to 1: bring the subject's exposure, white balance and black to the background's.",
    )
    light_wrap: float | None = option(
        None, AMOUNT, "From 0 to 1: let the background's light over the subject's edge."
    )
    defocus: float | None = option(None, AMOUNT, "From 0 to 1: blur the new background as a lens would.")
    mask: tuple[tuple[int, Painted], ...] = hint(
        PICTURE, "A rough mask, white on the subject: FILE or FRAME:FILE."
    )
    trimap: tuple[tuple[int, Painted], ...] = hint(
        PICTURE, "White on the subject, black off it, grey where unsure: FILE or FRAME:FILE."
    )
    input_transfer: str = option(
        "auto",
        transfer(Transfer),
        f"The footage's curve, where the file does not name it: {', '.join(TRANSFERS[1:])}, "
        "or an OpenColorIO colour space such as ACEScg.",
    )
    input_range: Range = option(
        "auto",
        choice(Range),
        "Whether the footage has full or video levels, where its tag is wrong or missing.",
    )
    background_transfer: str = option(
        "auto",
        transfer(Transfer),
        "The background's curve or colour space. 'auto' takes the footage's for a file from the same camera.",
    )
    fps: str | None = option(None, RATE, "The rate of a folder of frames: 25, 29.97 or 30000/1001.")
    start_frame: int | None = option(
        None, whole(0, 99_999_999), "The number of the first frame in file names and in the review."
    )
    weights: Path | None = option(
        None, PATH, "A checkpoint from 'matteflow train', or a folder of them, in place of the shipped."
    )
    device: Device = option("auto", choice(Device), "'auto' takes a GPU if there is one.")
    sam: Path | None = option(None, PATH, "A local folder with SAM 2.1, in place of its download.")

    def __post_init__(self) -> None:
        for name, declared in OPTIONS.items():
            object.__setattr__(self, name, declared.parse(getattr(self, name)))
        if self.clip_black >= self.clip_white:
            raise InputError("--clip-black must be below --clip-white")
        painted = Counter(frame for frame, _ in self.trimap + self.mask)
        for frame, _ in self.trimap:
            if painted[frame] > 1:
                raise InputError(f"frame {frame} has a --trimap, so it can have no other and no --mask")
        for _, box in self.box:
            if box[0] == box[2] or box[1] == box[3]:
                raise InputError(f"--box {','.join(map(str, box))} is empty: give two opposite corners")
        for frame, (x, y) in set(self.point) & set(self.not_point):
            raise InputError(f"{x},{y} on frame {frame} is both a --point and a --not-point")

    @property
    def hinted(self) -> bool:
        return any(getattr(self, name) for name in HINTS)

    @property
    def laid_out(self) -> bool:
        """Whether the composite has a frame of its own, or the subject is moved in it."""
        return self.canvas is not None or self.position is not None or self.scale != 1

    @property
    def only_painted(self) -> bool:
        """Whether there are hints, and all are masks or trimaps."""
        return self.hinted and not (self.point or self.not_point or self.box or self.subject)


OPTIONS = {each.name: Option(each.name, each.default, **each.metadata) for each in fields(Settings)}
HINTS = tuple(name for name, declared in OPTIONS.items() if declared.hint)
