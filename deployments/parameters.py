"""The command line's options, made from their declarations."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from matting_core.parsing import Option, fold
from tasks.options import (
    MACHINE_OPTIONS,
    RENDER_OPTIONS,
    SWEEP_OPTIONS,
    Machine,
    Options,
    describe,
    prefer_file,
)

FOLDER = click.Path(file_okay=False, path_type=Path)
_DECLARED = RENDER_OPTIONS | MACHINE_OPTIONS | SWEEP_OPTIONS

Command = Callable[..., None]


class _Choice(click.Choice[str]):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        return super().convert(
            {fold(name): name for name in self.choices}.get(fold(value), value), param, ctx
        )


def options_named(*names: str) -> Callable[[Command], Command]:
    """A decorator that gives a command these options."""

    def decorate(command: Command) -> Command:
        for name in reversed(names):
            command = _option(_DECLARED[name])(command)
        return command

    return decorate


def parse(values: dict[str, Any]) -> dict[str, Any]:
    """The flows' `options` and `machine`, from a command's values."""
    options = prefer_file({name: values[name] for name in values if name in RENDER_OPTIONS}, os.path.exists)
    machine = {name: values[name] for name in values if name in MACHINE_OPTIONS}
    return {"options": Options.parse(options), "machine": Machine(**machine)}


def _option(option: Option) -> Callable[[Any], Any]:
    kind, text = option.kind, describe(option)
    if kind.switch:
        return click.option(option.flag, is_flag=True, help=text)
    if kind.choices and kind.several:
        text += f" Any of these, with commas between: {', '.join(kind.choices)}."
    if option.default not in (None, ()):
        text += f"  [default: {option.default}]"
    return click.option(
        option.flag,
        type=_Choice(kind.choices) if kind.choices and not kind.several else str,
        metavar="NUMBER" if kind.limits else None,
        multiple=option.repeats,
        help=text,
    )


render_options = options_named(*RENDER_OPTIONS, *MACHINE_OPTIONS)
sweep_options = options_named(*SWEEP_OPTIONS)
