"""The options of a render: one model behind the command line, the run form and sidecar files.

The form shows unions badly, so no field is optional: an empty text or list means "not given".
"""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from matting_core.errors import InputError
from matting_core.settings import Device, Mode, Output, Quality, Settings, Transfer, parse_box

FILE_OPTIONS = ("background", "weights", "trimap", "mask", "keep", "garbage")
_HINT = re.compile(r"(\s*\d{1,9}\s*:\s*)?(.*)", re.DOTALL)
_FORMS = {"point": "X,Y", "not_point": "X,Y", "box": "X0,Y0,X1,Y1", "subject": "N"}


def _as_list(value: Any) -> Any:
    """One value as a list, and a list without the blank items that the form leaves."""
    items = [value] if isinstance(value, str | int) else value
    return [item for item in items if str(item).strip()] if isinstance(items, list) else value


def _split_commas(value: Any) -> Any:
    items = _as_list(value)
    if not isinstance(items, list):
        return value
    return [name.strip().lower() for item in items for name in str(item).split(",") if name.strip()]


# The form's boxes take a line break for Enter, and Windows copies a path with quotes around it.
Location = Annotated[str, AfterValidator(lambda text: re.sub(r'^"(.*)"$', r"\1", text.strip()))]
Texts = Annotated[list[str], BeforeValidator(_as_list)]


class Options(BaseModel):
    """What to render. Everything has a default."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    background: str = Field(
        default="", description="The new background: '#rrggbb', a picture, a clip, or 'blur'."
    )
    outputs: Annotated[list[Output], BeforeValidator(_split_commas)] = Field(
        default=[],
        description="Files to write. By default alpha.mp4, with composite.mp4 if there is a background "
        "and foreground.mov if not.",
    )
    quality: Quality = Field(default="fast", description="'best' is slower, with finer edges.")
    mode: Mode = Field(
        default="auto",
        description="'screen' keeps all that stands before a screen, and 'subject' only the subject. "
        "'auto' decides for each shot.",
    )
    point: Texts = Field(default=[], description="A pixel on the subject: X,Y on frame 0, or FRAME:X,Y.")
    not_point: Texts = Field(default=[], description="A pixel on something to drop: X,Y or FRAME:X,Y.")
    box: Texts = Field(default=[], description="A box around the subject: X0,Y0,X1,Y1, or with FRAME: first.")
    subject: Texts = Field(
        default=[], description="A number from the sheet of subjects: N, or FRAME:N for a later shot."
    )
    frames: str = Field(
        default="", description="Only these frames, counted from 0: 100-199, or 100-100 to preview."
    )
    screen_color: str = Field(
        default="", description="The screen's colour as '#rrggbb', if it is not found unaided."
    )
    clip_black: float = Field(
        default=0.0, description="Alpha below this (0 to 1) becomes empty. Raise against haze."
    )
    clip_white: float = Field(
        default=1.0, description="Alpha above this (0 to 1) becomes solid. Lower against holes."
    )
    despill: float = Field(
        default=1.0, description="How much of the screen's colour to take off the subject, 0 to 1."
    )
    choke: float = Field(
        default=0.0, description="Shrink the matte by this many pixels; a negative number grows it."
    )
    feather: float = Field(default=0.0, description="Soften the matte's edge by this many pixels.")
    shadows: float = Field(
        default=0.0, description="How much of the shadows to carry to the new background, 0 to 1."
    )
    keep: Texts = Field(
        default=[], description="Always keep this: a box X0,Y0,X1,Y1, or the white of a picture or clip."
    )
    garbage: Texts = Field(
        default=[], description="Always remove this: a box, or the white of a picture or clip."
    )
    mask: Texts = Field(default=[], description="A rough mask, white on the subject: FILE or FRAME:FILE.")
    trimap: Texts = Field(
        default=[], description="White on the subject, black off it, grey where unsure: FILE or FRAME:FILE."
    )
    input_transfer: Transfer = Field(
        default="auto", description="The footage's curve, where the file does not name it."
    )
    fps: str = Field(default="", description="The rate of a folder of frames: 25, 29.97 or 30000/1001.")
    start_frame: str = Field(
        default="", description="The number of the first frame in file names and in the review."
    )
    weights: str = Field(
        default="",
        description="A checkpoint from 'matteflow train', or a folder of them, in place of the shipped.",
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Checked options, or an InputError that names the first wrong one."""
        options = cls.validate_fields(values)
        options.settings(Path)
        return options

    @classmethod
    def validate_fields(cls, values: Mapping[str, Any]) -> Self:
        """Check names and types only, for options that others will be laid over."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            if fault["type"] != "extra_forbidden":
                raise InputError(f"{name} cannot be {fault['input']!r}: {fault['msg']}") from None
            close = difflib.get_close_matches(name, cls.model_fields, 1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise InputError(f"there is no option {name!r}{hint}") from None

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, so that a release with more options sees no change."""
        return self.model_dump(exclude_defaults=True)

    def settings(self, local: Callable[[str], Path], machine: "Machine | None" = None) -> Settings:
        """The core's view of the options; `local` gives the path at which a named file can be read."""
        if self.start_frame and not re.fullmatch(r"\d{1,9}", self.start_frame.strip()):
            raise InputError(f"--start-frame must be a whole number, not {self.start_frame!r}")
        values = self.model_dump()
        values |= {name: values[name] or None for name in ("background", "screen_color", "fps")}
        values |= {
            name: tuple(parse_box(v) or local(v) for v in values[name]) for name in ("keep", "garbage")
        }
        values |= {
            name: tuple((frame, local(file)) for frame, file in _by_frame(name, values[name]))
            for name in ("mask", "trimap")
        }
        values |= {name: tuple(_numbers(name, values[name])) for name in _FORMS}
        values |= {
            "outputs": tuple(dict.fromkeys(self.outputs)),
            "frames": _frame_range(self.frames) if self.frames else None,
            "start_frame": int(self.start_frame) if self.start_frame else None,
            "weights": local(self.weights) if self.weights else None,
        }
        if _names_file("background", self.background):
            values["background"] = local(self.background)
        machine = machine or Machine()
        return Settings(
            **values, device=machine.device, sam=Path(machine.sam).expanduser() if machine.sam else None
        )


class Machine(BaseModel):
    """Where the work is done. None of this changes the result, and a sidecar cannot set it."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    device: Device = Field(default="auto", description="'auto' takes a GPU if there is one.")
    sam: Location = Field(default="", description="A local folder with SAM 2.1, in place of its download.")
    dask: str = Field(
        default="", description="The address of a Dask scheduler, to spread a clip over its workers."
    )
    credentials: str = Field(
        default="",
        pattern=r"^[a-z0-9-]*$",
        description="The name of a 'Matteflow S3' block. Without one, the usual AWS settings are used.",
    )


def map_files(values: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """Raw option values, with `change` applied to every file that they name."""

    def visit(option: str, value: Any) -> Any:
        if option in FILE_OPTIONS and type(value) in (int, float):
            value = str(value)  # as the model will, which would make it a path that `change` never saw
        if isinstance(value, list):
            return [visit(option, item) for item in value]
        if not isinstance(value, str) or not _names_file(option, value):
            return value
        frame, file = _split_hint(value) if option in ("mask", "trimap") else ("", value)
        return frame + change(file)

    return {option: visit(option, value) for option, value in values.items()}


def named_files(values: Mapping[str, Any]) -> list[str]:
    """Every file that raw option values name."""
    files: dict[str, str] = {}
    map_files(values, lambda file: files.setdefault(file, file))
    return list(files)


def _names_file(option: str, text: str) -> bool:
    if option == "background" and re.fullmatch(r"blur|#\w*|[0-9a-fA-F]{6}", text):
        return False
    if option in ("keep", "garbage") and parse_box(text):
        return False
    return bool(text) and option in FILE_OPTIONS


def _split_hint(text: str) -> tuple[str, str]:
    """`[FRAME:]FILE` as its prefix, colon included, and its file."""
    frame, file = _HINT.findall(text)[0]
    return frame, file


def frame_of(hint: str) -> int:
    return int(_split_hint(hint)[0].partition(":")[0] or 0)


def _by_frame(option: str, hints: list[str]) -> Iterator[tuple[int, str]]:
    for hint in dict.fromkeys(hints):
        if not (rest := _split_hint(hint)[1]):
            raise InputError(f"--{option.replace('_', '-')} {hint} names only a frame")
        yield frame_of(hint), rest


def _numbers(option: str, hints: list[str]) -> Iterator[tuple[int, Any]]:
    """Brackets and spaces are allowed, as viewers and Python print places."""
    for frame, text in _by_frame(option, hints):
        parts, form = re.split(r"\s*[,;]\s*|\s+", text.strip("()[] ")), _FORMS[option]
        counted = option == "subject" or len(parts) == len(form.split(","))
        if not counted or not all(re.fullmatch(r"-?[0-9]{1,9}(\.0*)?", part) for part in parts):
            raise InputError(
                f"--{option.replace('_', '-')} must be {form} or FRAME:{form}, in whole numbers, not {text!r}"
            )
        numbers = tuple(int(float(part)) for part in parts)
        yield from ((frame, number) for number in numbers) if option == "subject" else [(frame, numbers)]


def _frame_range(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:[-\u2013]\s*(\d{1,9})\s*)?", text)):
        raise InputError(f"--frames must be FIRST-LAST, such as 100-199, not {text!r}")
    return int(match[1]), int(match[2] or match[1])
