"""The page's controls, and its options as text. Both are made from the options' declarations."""

import json
import shlex
from pathlib import Path
from typing import Any, Literal, NamedTuple

from matting_core.parsing import AMOUNT, Option, Polygon
from tasks.options import MACHINE_OPTIONS, RENDER_OPTIONS, Machine, Options, describe

Widget = Literal["slider", "switch", "select", "checkboxes", "list", "text"]


class Control(NamedTuple):
    option: Option
    widget: Widget
    label: str
    help: str

    @property
    def limits(self) -> tuple[float, float]:
        return self.option.kind.limits or (0, 1)


def controls() -> list[Control]:
    return [
        Control(option, _widget(option), name.replace("_", " ").capitalize(), describe(option))
        for name, option in RENDER_OPTIONS.items()
    ]


def as_command(source: str, destination: str, options: Options, machine: Machine) -> str:
    """For a POSIX shell. Each value is joined to its flag, so that a negative number is not taken for one."""
    flags = []
    for name, value in (options.given() | machine.model_dump(exclude_defaults=True)).items():
        option = (RENDER_OPTIONS | MACHINE_OPTIONS)[name]
        items = value if option.repeats else [value]
        flags += [option.flag] if option.kind.switch else [f"{option.flag}={item}" for item in items]
    lines = [shlex.join(["matteflow", "run", source, destination]), *map(shlex.quote, flags), "--overwrite"]
    return " \\\n  ".join(lines)


def as_sidecar(options: Options, earlier: dict[str, Any]) -> str:
    """An option that `earlier` had and that is now unset is written too: a sweep may have given it."""
    values = options.model_dump(include={*options.given(), *earlier})
    return "".join(f"{name} = {_toml(value)}\n" for name, value in values.items())


def marks(options: Options) -> list[dict[str, Any]]:
    """The values that are points or shapes on the picture, with their frame if they have one."""
    found = []
    for name, items in options.given().items():
        option = RENDER_OPTIONS[name]
        for item in items if option.repeats and option.kind.separator else ():
            for parsed in option.parse(item):
                frame, shape = parsed if option.hint else (None, parsed)
                shape = shape.corners if isinstance(shape, Polygon) else shape
                if not isinstance(shape, Path):
                    found.append({"option": name, "frame": frame, "shape": shape})
    return found


def _widget(option: Option) -> Widget:
    if option.kind.limits or option.kind is AMOUNT:
        return "slider"
    if option.kind.switch:
        return "switch"
    if option.kind.choices:
        return "checkboxes" if option.repeats else "select"
    return "list" if option.repeats else "text"


def _toml(value: Any) -> str:
    """JSON's texts, numbers and lists are TOML too, once DEL is escaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
