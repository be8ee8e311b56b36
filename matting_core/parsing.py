"""Reads an option's value, whether it was typed as text, written in TOML or passed from Python."""

import os
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, get_args

from matting_core.errors import InputError

MAX_RATE = 1000
MAX_FEATHER = 1000  # pixels
MAX_CANVAS = 8192  # pixels a side
_LEAST_CHROMA = 0.04  # of a screen's colour
_QUOTES = "\"'\u2018\u2019\u201c\u201d"
_ACROSS = {"left": 1 / 3, "right": 2 / 3}
_DOWN = {"top": 0.0, "bottom": 1.0}
_SWITCH = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}
_SHORT = reprlib.Repr()
_SHORT.maxstring, _SHORT.maxlevel = 80, 2
shorten = _SHORT.repr


def local_path(text: str) -> Path:
    return Path(os.path.expanduser(text))


@dataclass(frozen=True)
class Kind:
    """The values that an option takes."""

    takes: str  # completes "--option must be ..."
    parse: Callable[[Any], Any]  # one value that is not a path; ValueError or TypeError if it is wrong
    is_path: Callable[[str], bool] | None = None  # whether this text names a file
    separator: str = ""  # between the numbers of one value, if it has several
    several: bool = False  # one text may list several values, with commas between
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None
    canonical: bool = False  # a value is recorded as it is parsed, not as it was typed
    pattern: str = ""  # for the run form to check
    switch: bool = False  # on the command line it takes no value


@dataclass(frozen=True)
class Option:
    name: str
    default: Any  # () if the option can be repeated
    kind: Kind
    help: str
    hint: bool = False  # each value belongs to a frame

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def repeats(self) -> bool:
        return self.default == ()

    def error(self, value: Any) -> InputError:
        takes = self.kind.takes + (", alone or after FRAME:" if self.hint else "")
        return InputError(f"{self.flag} must be {takes}; got {' '.join(shorten(value).split())}")

    def parse(self, value: Any, local: Callable[[str], Path] = local_path) -> Any:
        """The value as `Settings` holds it. `local` gives the path at which a named file can be read."""
        by_frame = value if self.hint and isinstance(value, Mapping) else {0: value}
        found: dict[Any, Any] = {}  # keyed so that a value given twice counts once
        for frame, given in by_frame.items():
            for item in self.items(given):
                try:
                    for at, parsed in self._parse_item(frame, item, local):
                        key = id(parsed) if hasattr(parsed, "shape") else parsed
                        found[at, key] = (at, parsed) if self.hint else parsed
                except (TypeError, ValueError, OverflowError):
                    raise self.error(item) from None
        return tuple(found.values()) if self.repeats else next(iter(found.values()), self.default)

    def items(self, value: Any) -> list[Any]:
        """The separate values, unquoted and without blanks. `[0, 0, 200, 1080]` is one box, not four."""
        if hasattr(value, "tolist") and (self.kind.separator or self.kind.several):
            value = value.tolist()
        one = self.kind.separator and is_numbers(value)
        items = value if self.repeats and isinstance(value, list | tuple) and not one else [value]
        items = [unquote(item) if isinstance(item, str) else item for item in items if item is not None]
        return [item for item in items if not isinstance(item, str) or item]

    def split(self, text: str) -> tuple[str, str]:
        """A hint's `FRAME:` prefix, which may be empty, and the rest of the text."""
        prefix = match[0] if self.hint and (match := re.match(r"\d{1,9}\s*:\s*", text)) else ""
        return prefix, unquote(text[len(prefix) :])

    def _parse_item(self, frame: Any, item: Any, local: Callable[[str], Path]) -> Iterator[tuple[int, Any]]:
        if isinstance(item, str):
            prefix, item = self.split(item)
            frame = int(prefix.partition(":")[0]) if prefix else frame
        elif self.hint and isinstance(item, tuple) and not (self.kind.separator and is_numbers(item)):
            frame, item = item  # as Settings holds it
        if not hasattr(frame, "__index__") or (frame := int(frame)) < 0:
            raise InputError(
                f"{self.flag} takes frame numbers, which cannot be negative; got {shorten(frame)}"
            )
        if self.kind.is_path and isinstance(item, os.PathLike):
            yield frame, Path(item)
        elif self.kind.is_path and isinstance(item, str) and self.kind.is_path(item):
            yield frame, local(item)
        else:
            parts = _parts(item) if self.kind.several and isinstance(item, str) else [item]
            yield from ((frame, self.kind.parse(part)) for part in parts)


def unquote(text: str) -> str:
    """Text without the spaces and quotes around it. Windows copies a path with quotes."""
    text = text.strip()
    quoted = len(text) > 1 and text[0] in _QUOTES and text[-1] in _QUOTES
    return text.strip(_QUOTES + " \t\r\n").strip() if quoted else text


def is_numbers(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) > 1 and all(isinstance(n, Real) for n in value)


def fold(text: str) -> str:
    """A name without case or punctuation, so that `S-Log3` matches `slog3`."""
    return re.sub(r"[-_. ]", "", text).lower()


def matching(pattern: str, value: Any) -> re.Match[str]:
    if not (match := re.fullmatch(pattern, str(value), re.IGNORECASE)):
        raise ValueError
    return match


def _parts(text: str) -> list[str]:
    return [unquote(part) for part in re.findall(r"[^\s,;]+", text.strip("()[] "))] or [text]


def _lists_numbers(text: str) -> bool:
    """Whether the text is meant as a box or a colour, even a wrong one, and not as a file's name."""
    return len(parts := _parts(text)) > 2 and all(re.fullmatch(r"-?[\d.]+", part) for part in parts)


def _within(value: Any, low: float, high: float) -> Any:
    if not low <= value <= high:
        raise ValueError
    return value


def choice(literal: Any, several: bool = False) -> Kind:
    names = get_args(literal)
    folded = [fold(name) for name in names]
    takes = f"{', '.join(names[:-1])} or {names[-1]}"
    return Kind(
        takes, lambda text: names[folded.index(fold(text))], several=several, choices=names, canonical=True
    )


def transfer(literal: Any) -> Kind:
    """One of these names, or that of an OpenColorIO colour space."""
    short = choice(literal)

    def parse(text: Any) -> str:
        if fold(text) in map(fold, short.choices):
            return str(short.parse(text))
        from matting_core.color_spaces import find_space

        if (space := find_space(text)) is None:
            raise ValueError
        return str(space.getName())

    return Kind(f"{', '.join(short.choices)} or an OpenColorIO colour space", parse, canonical=True)


def number(low: float, high: float, unit: str = "%") -> Kind:
    """The text may have a decimal comma, and may end in `unit`: % or px."""

    def parse(value: Any) -> float:
        if isinstance(value, str):
            digits = re.sub(r",(?=\d\d?$)", ".", value.removesuffix(unit).strip())
            value = float(digits) / (100 if value.endswith("%") else 1)
        return _within(float(value), low, high)

    return Kind(f"from {low} to {high}", parse, limits=(low, high), canonical=True)


def whole(low: int, high: int, several: bool = False) -> Kind:
    def parse(value: Any) -> int:
        return _within(int(matching(r"(\d+)(\.0*)?", value)[1]), low, high)

    return Kind(f"a whole number from {low} to {high}", parse, several=several)


def _pixels(value: Any, count: int) -> tuple[int, ...]:
    """Rounded coordinates. Fractions of the frame, such as 0.5,0.5, are refused."""
    numbers = [_within(float(n), -1e9, 1e9) for n in (_parts(value) if isinstance(value, str) else value)]
    if len(numbers) != count or (max(numbers) <= 1 and any(n % 1 for n in numbers)):
        raise ValueError
    return tuple(map(round, numbers))


def _frame_range(value: Any) -> tuple[int, int]:
    text = "-".join(map(str, value)) if isinstance(value, list | tuple) else value
    first, last = matching(r"(\d{1,9})(?:\s*(?:[-\u2013\u2014]|\.\.|to)\s*(\d{1,9}))?", text).groups()
    return _within(int(first), 0, int(last or first)), int(last or first)


def parse_rate(text: str) -> Fraction:
    """Frames a second. 23.976, 29.97 and the like stand for the exact NTSC rates."""
    digits = matching(r"(\d{1,9}([.,]\d{1,20}|/[1-9]\d{0,8})?) ?(fps|p)?", text)[1]
    rate = Fraction(digits.replace(",", "."))
    _within(float(rate), 0.01, MAX_RATE)
    ntsc = Fraction(round(rate) * 1000, 1001)
    return ntsc if rate.denominator > 1 and abs(rate - ntsc) < 0.005 else rate.limit_denominator(1001)


def parse_color(text: str) -> tuple[float, float, float]:
    """RGB in 0..1 from a CSS name, `255,0,0`, `#rrggbb` or `#rgb`. Shells drop a `#`, so it is optional."""
    from PIL import ImageColor

    text = text.strip().lower().removeprefix("rgb")
    if _lists_numbers(text):
        red, green, blue = (_within(int(part), 0, 255) for part in _parts(text))
        if max(red, green, blue) == 1:  # meant in 0..1, or nearly black
            raise ValueError
    else:
        name = fold(text) if fold(text) in ImageColor.colormap else ""
        red, green, blue = ImageColor.getrgb(name or "#" + matching(r"#?((\w{3}){1,2})", text)[1])[:3]
    return red / 255, green / 255, blue / 255


def parse_canvas(text: str) -> tuple[int, int] | Fraction:
    """A width and height from `1080x1920`, or their ratio from a shape such as `9:16` or `2.39:1`."""
    if ":" in text:
        wide, high = map(Fraction, matching(r"(\d{1,4}(?:\.\d{1,4})?) ?: ?([1-9]\d{0,3})", text).groups())
        return _within(wide / high, 1 / 8, 8)
    width, height = map(int, matching(r"(\d{1,5}) ?[x\u00d7] ?(\d{1,5})", text).groups())
    return _within(width, 16, MAX_CANVAS), _within(height, 16, MAX_CANVAS)


class Coordinate(NamedTuple):
    """Where the subject's centre goes along one axis."""

    share: float  # of the canvas
    exact: bool  # it was a number; a word gives way to keep the subject whole


def parse_position(text: str) -> tuple[Coordinate | None, Coordinate | None]:
    """Across and down, from words or numbers. None leaves that one as it is."""
    parts = re.findall(r"[^\s,;]+", re.sub(r"(?<=[a-z])-(?=[a-z])", " ", text.lower()))

    def coordinate(part: str, words: dict[str, float]) -> Coordinate:
        if part in words or part in ("centre", "center", "middle"):
            return Coordinate(words.get(part, 0.5), False)
        return Coordinate(number(-1, 2).parse(part), True)

    if len(parts) == 1:
        return (
            (None, coordinate(parts[0], _DOWN))
            if parts[0] in _DOWN
            else (coordinate(parts[0], _ACROSS), None)
        )
    across, down = parts
    if across in _DOWN or down in _ACROSS:
        across, down = down, across
    return coordinate(across, _ACROSS), coordinate(down, _DOWN)


@dataclass(frozen=True)
class Polygon:
    """A region in displayed pixels, which fades out over `feather` pixels beyond its outline."""

    corners: tuple[tuple[int, int], ...]
    feather: float = 0.0


def _region(value: Any) -> Any:
    """A box as its four numbers. A feathered box, or three corners or more, is a `Polygon`."""
    if isinstance(value, Polygon):
        return value
    if isinstance(value, str):
        outline, feathered, feather = value.partition("~")
        numbers = _parts(outline)
    else:
        feathered, feather = "", ""
        numbers = [n for part in value for n in (part if hasattr(part, "__len__") else [part])]
    if len(numbers) < 4 or len(numbers) % 2:
        raise ValueError
    pixels = _pixels(numbers, len(numbers))
    if len(pixels) == 4:
        if not feathered:
            return pixels
        left, top, right, bottom = pixels
        pixels = left, top, right, top, right, bottom, left, bottom
    width = number(0, MAX_FEATHER, "px").parse(feather) if feathered else 0.0
    return Polygon(tuple(zip(pixels[::2], pixels[1::2], strict=True)), width)


def _canvas(value: Any) -> str:
    parse_canvas(text := "x".join(map(str, value)) if is_numbers(value) else str(value))
    return text


def _position(value: Any) -> str:
    parse_position(text := ",".join(map(str, value)) if is_numbers(value) else str(value))
    return text


def _switch(value: Any) -> bool:
    return _SWITCH[matching("|".join(_SWITCH), value)[0].lower()]


def _color(value: Any) -> str:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    parse_color(text)
    return text


def _screen_color(value: Any) -> str:
    rgb = parse_color(text := _color(value))
    if max(rgb) - min(rgb) < _LEAST_CHROMA:
        raise InputError(
            f"--screen-color {text} has no hue to key: for a neutral backdrop, use --mode subject"
        )
    return text


def _is_background_path(text: str) -> bool:
    if re.fullmatch(r"blur|#\w*|rgb\(.*\)", text, re.IGNORECASE) or _lists_numbers(text):
        return False
    try:
        return "." in text or not parse_color(text)
    except ValueError:
        return True


def _array(value: Any) -> Any:
    import numpy as np

    if not isinstance(value, np.ndarray):
        raise TypeError
    return value


def _rate(value: Any) -> str:
    parse_rate(text := str(value))
    return text


SWITCH = Kind("true or false", _switch, canonical=True, switch=True)
AMOUNT = replace(number(0, 1), limits=None)  # text in the run form, so that it can be left empty
CANVAS = Kind(f"WxH, from 16 to {MAX_CANVAS} pixels a side, or a shape such as 9:16", _canvas, separator="x")
POSITION = Kind(
    "left, centre, right, top or bottom, or X or X,Y as shares of the canvas, such as 0.3,1",
    _position,
    separator=",",
)
PATH = Kind("a path", Path, is_path=bool)
PICTURE = Kind("a path, or in Python a NumPy array", _array, is_path=bool)
POINT = Kind("X,Y in pixels", lambda value: _pixels(value, 2), separator=",")
BOX = Kind("X0,Y0,X1,Y1 in pixels", lambda value: _pixels(value, 4), separator=",")
REGION = Kind(
    f"a path, or a box {BOX.takes}, or a polygon X,Y,X,Y,X,Y..., with ~PIXELS after either to feather it",
    _region,
    lambda text: not _lists_numbers(text.partition("~")[0]),
    ",",
)
FRAMES = Kind("FIRST-LAST, counted from 0, such as 100-199", _frame_range, separator="-")
RATE = Kind(f"a rate up to {MAX_RATE}, such as 25, 29.97 or 30000/1001", _rate)
COLOR = Kind("a colour such as white, '#ff8800' or 255,136,0", _color, separator=",")
SCREEN_COLOR = Kind(COLOR.takes, _screen_color, separator=",")
BACKGROUND = Kind(
    f"a path, 'blur' or {COLOR.takes}",
    lambda value: "blur" if str(value).lower() == "blur" else _color(value),
    _is_background_path,
    ",",
)
