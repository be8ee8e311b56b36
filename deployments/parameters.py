"""Command-line options made from the pydantic models, so that each option is declared once."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from matting_core.errors import InputError
from matting_core.settings import Output
from tasks.options import Machine, Options

FOLDER = click.Path(file_okay=False, path_type=Path)
FIELDS = Options.model_fields | Machine.model_fields

Command = Callable[..., None]


def options_named(*names: str) -> Callable[[Command], Command]:
    """Give a command these fields of Options and Machine."""

    def decorate(command: Command) -> Command:
        for name in reversed(names):
            command = _option(name, FIELDS[name])(command)
        return command

    return decorate


def parse(values: dict[str, Any]) -> dict[str, Any]:
    """The flows' `options` and `machine`, from what `render_options` collected."""
    given = {
        name: list(v) if isinstance(v, tuple) else v for name, v in values.items() if v not in (None, ())
    }
    try:
        machine = Machine.model_validate(
            {name: given.pop(name) for name in Machine.model_fields if name in given}
        )
    except ValueError:
        raise InputError("--credentials takes the name of a Prefect block: a-z, 0-9 and dashes") from None
    return {"options": Options.parse(given), "machine": machine}


def _option(name: str, field: FieldInfo) -> Callable[[Any], Any]:
    kind, text = get_origin(field.annotation), field.description or ""
    if name == "outputs":
        text += f" Any of these, with commas between: {', '.join(get_args(Output))}."
    if field.default not in ("", []):
        text += f"  [default: {field.default}]"
    choices = click.Choice(get_args(field.annotation), case_sensitive=False) if kind is Literal else None
    number = float if field.annotation is float else str
    return click.option(
        f"--{name.replace('_', '-')}", type=choices or number, multiple=kind is list, help=text
    )


render_options = options_named(*FIELDS)
