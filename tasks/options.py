"""The options as the user gave them: pydantic models made from the declarations in `Settings`.

The run form shows unions badly, so each field is a choice, a number, a text or a list. An empty one is unset.
"""

import difflib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic

from matting_core.errors import InputError
from matting_core.parsing import SWITCH, Kind, Option, is_numbers, matching, shorten, unquote, whole
from matting_core.settings import OPTIONS, Settings

_ADDRESS = Kind("an address such as tcp://HOST:8786", str)
_NAME = "^[a-z0-9-]*$"
_BLOCK = Kind(
    "a Prefect block's name: a-z, 0-9 and dashes", partial(matching, f"(?-i:{_NAME})"), pattern=_NAME
)
_TYPED_NAME = "^([a-z0-9-]+/)?[a-z0-9-]*$"
_TYPED_BLOCK = Kind(
    "a Prefect block's name, such as studio or slack-webhook/studio",
    partial(matching, f"(?-i:{_TYPED_NAME})"),
    pattern=_TYPED_NAME,
)
MACHINE_OPTIONS = {name: OPTIONS[name] for name in ("device", "sam")} | {
    name: Option(name, None, kind, help)
    for name, kind, help in [
        ("dask", _ADDRESS, "The address of a Dask scheduler, whose workers are to do the rendering."),
        (
            "credentials",
            _BLOCK,
            "The name of a 'Matteflow S3' block. Without one, the usual AWS settings are used.",
        ),
    ]
}
RENDER_OPTIONS = {name: option for name, option in OPTIONS.items() if name not in MACHINE_OPTIONS}
SWEEP_OPTIONS = {
    option.name: option
    for option in [
        Option("stills", False, SWITCH, "Also take single pictures."),
        Option(
            "no_sequences", False, SWITCH, "Count numbered pictures as single ones, not as a clip's frames."
        ),
        Option(
            "jobs",
            None,
            replace(whole(1, 1024), canonical=True),
            "How many clips to render at once. By default, as many as the cores, GPUs and memory allow.",
        ),
        Option(
            "notify",
            None,
            _TYPED_BLOCK,
            "A Prefect notification block, as NAME or TYPE/NAME, to tell what is ready and what failed.",
        ),
    ]
}
FOLDER_OPTIONS = ("stills", "no_sequences")  # those of a sweep that a folder's sidecar can set

Location = Annotated[str, pydantic.AfterValidator(unquote)]


def describe(option: Option) -> str:
    """The option's help, with its range."""
    return option.help + (f" {option.kind.takes.capitalize()}." if option.kind.limits else "")


def _items(option: Option, value: Any) -> list[Any]:
    """The option's separate values, with a path as text even if it was given as a number."""
    paths = (int, float, os.PathLike) if option.kind.is_path else ()
    return [str(item) if isinstance(item, paths) else item for item in option.items(value)]


def _validate(option: Option, value: Any) -> Any:
    """Parse a choice or a number. Check anything else but keep it as given, which recipes digest."""
    items = _items(option, value)
    for item in items:
        if not (isinstance(item, str | int | float) or (option.kind.separator and is_numbers(item))):
            raise option.error(item)
    parsed = option.parse(items if option.repeats else next(iter(items), None))
    if option.kind.canonical:
        return "" if parsed is None else parsed
    return items if option.repeats else next(iter(items), "")


def _field(option: Option) -> tuple[Any, Any]:
    """The annotation and default of an option's field."""

    def as_text(item: Any) -> str:
        return option.kind.separator.join(map(str, item)) if is_numbers(item) else str(item)

    kind = option.kind
    schema = {"type": "string"} | ({"pattern": kind.pattern} if kind.pattern else {})
    item: Any = Annotated[Any, pydantic.WithJsonSchema(schema), pydantic.PlainSerializer(as_text)]
    if kind.choices:
        item = Literal[kind.choices]
    elif kind.switch:
        item = bool
    elif kind.limits:
        item = Annotated[float, pydantic.Field(ge=kind.limits[0], le=kind.limits[1])]
    validator = pydantic.BeforeValidator(partial(_validate, option))
    default = [] if option.repeats else "" if option.default is None else option.default
    annotation: Any = Annotated[list[item] if option.repeats else item, validator]
    return annotation, pydantic.Field(default, description=describe(option))


class _Model(pydantic.BaseModel, extra="forbid", defer_build=True):
    @pydantic.model_validator(mode="before")
    @classmethod
    def _check_names(cls, values: Any) -> Any:
        for name in values if isinstance(values, Mapping) else ():
            if name not in cls.model_fields:
                close = difflib.get_close_matches(name, cls.model_fields, 1)
                hint = f"; did you mean {close[0]!r}?" if close else ""
                raise InputError(f"there is no option {shorten(name)}{hint}")
        return values


def _model(options: Iterable[Option]) -> Any:
    fields: dict[str, Any] = {option.name: _field(option) for option in options}
    return pydantic.create_model("Fields", __base__=_Model, **fields)


_MachineFields: Any = _model(MACHINE_OPTIONS.values())
_RenderFields: Any = _model(RENDER_OPTIONS.values())
_SweepFields: Any = _model(SWEEP_OPTIONS.values())


class Machine(_MachineFields):
    """Where the work is done. None of this changes the result, and a sidecar cannot set it."""


class SweepOptions(_SweepFields):
    """What a sweep takes for footage, how many clips it renders at once, and whom it tells."""


class Options(_RenderFields):
    """What to render. Everything has a default."""

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Check the options against each other too, where the model itself checks each one alone."""
        options = cls.model_validate(values)
        options.settings(Path)
        return options

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults, so that a release with more options sees no change."""
        return self.model_dump(exclude_defaults=True)

    def settings(self, local: Callable[[str], Path], machine: Machine | None = None) -> Settings:
        """The options parsed for the core. `local` gives the path at which a named file can be read."""
        values = {name: OPTIONS[name].parse(value, local) for name, value in self}
        return Settings(**values, **(machine.model_dump(include=set(OPTIONS)) if machine else {}))


def map_files(values: Mapping[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """Option values, checked or not, with `change` applied to every path in them."""
    changed = dict(values)
    for name, value in values.items():
        if (option := RENDER_OPTIONS.get(name)) and (is_path := option.kind.is_path):
            items = _items(option, value)
            for number, item in enumerate(items):
                prefix, text = option.split(item) if isinstance(item, str) else ("", "")
                if text and is_path(text):
                    items[number] = prefix + change(text)
            changed[name] = items if option.repeats else next(iter(items), "")
    return changed


def named_files(values: Mapping[str, Any]) -> list[str]:
    """Every path in option values, checked or not."""
    files: dict[str, str] = {}
    map_files(values, lambda file: files.setdefault(file, file))
    return list(files)


def prefer_file(values: dict[str, Any], exists: Callable[[str], bool]) -> dict[str, Any]:
    """A background such as `snow` or `010` is a file or folder if one has that name, and a colour if not."""
    word = str(values.get("background") or "").strip()
    ambiguous = re.fullmatch(r"(?!blur$|[0-9a-fA-F]{6}$)\w[\w -]{0,30}", word)
    return values | {"background": f"./{word}"} if ambiguous and exists(word) else values
