"""What a run shows in a terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident

import click
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tasks.results.outcome import Outcome, Summary, describe_flags, printable
from tasks.steps.progress import Progress, listener
from tasks.steps.subjects import Sheet


@contextmanager
def progress_bar() -> Iterator[None]:
    """A bar for each clip in hand, with its device, speed and time left. A log gets one line a clip."""
    console = Console(stderr=True)
    text = bars.TextColumn("{task.description}", markup=False)
    pace = bars.TextColumn("{task.fields[pace]}", markup=False)
    display = bars.Progress(
        text, bars.BarColumn(), pace, console=console, refresh_per_second=2, transient=True
    )
    rows: dict[int, bars.TaskID] = {}  # a thread has one clip in hand at a time
    began: dict[int, float] = {}
    opening = display.add_task("starting", total=None, pace="")

    def show(progress: Progress) -> None:
        if (thread := get_ident()) not in rows:
            display.update(opening, visible=False)
            rows[thread] = display.add_task("", total=None, pace="")
        if progress.stage != "matte" or progress.done == progress.restored or thread not in began:
            began[thread] = time.monotonic()
        name, pace = printable(progress.name), progress.activity or progress.stage
        if progress.stage == "matte" and progress.restored < progress.done:
            rate = (progress.done - progress.restored) / max(time.monotonic() - began[thread], 1e-3)
            minutes, seconds = divmod(round((progress.total - progress.done) / rate), 60)
            pace = f"{progress.done}/{progress.total} frames on {progress.device}, {rate:.1f} frames/s"
            if progress.done == progress.total and "matte" not in progress.seconds:
                console.print(Text(f"{name}: {pace}"), soft_wrap=True)
            pace += f", {minutes}:{seconds:02} left"
        display.update(
            rows[thread], description=name, completed=progress.done, total=progress.total or None, pace=pace
        )

    token = listener.set(show)
    display.disable = not console.is_terminal
    with display:
        try:
            yield
        finally:
            listener.reset(token)


def show_outcome(outcome: Outcome) -> None:
    """The outputs' locations on standard output, and all else on standard error."""
    assert outcome.manifest
    if outcome.status == "skipped":
        click.echo(f"{printable(outcome.clip)}: {outcome.reason}", err=True)
    for line in outcome.changes():
        click.echo(line, err=True)
    for location in outcome.outputs:
        click.echo(printable(location))
    if flags := describe_flags(outcome.manifest):
        click.echo(f"{printable(outcome.clip)}: {flags}", err=True)


def show_sheets(sheets: list[Sheet]) -> None:
    for shot, location in sheets:
        kept = (
            "all before the screen" if shot.origin == "screen" else ", ".join(map(str, shot.chosen)) or "none"
        )
        doubt = f"; check this: {shot.doubt}" if shot.doubt else ""
        click.echo(printable(location))
        frames = f"Frames {shot.first}-{shot.last}"
        click.echo(f"{frames}: {shot.candidates} to pick from; kept with no hint: {kept}{doubt}", err=True)


def show_summary(summary: Summary) -> None:
    table = Table("Clip", "Result", "Reason", box=None)
    for column in table.columns:
        column.overflow = "fold"
    for row in summary.rows():
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 1000  # in a log, one line a clip
    if table.rows:
        console.print(table)
    for outcome in summary.outcomes:
        for line in outcome.changes():
            click.echo(line)
    click.echo(summary if summary.outcomes else "No clips were found.")
    if summary.page:
        click.echo(f"Thumbnails: {printable(summary.page)}")
    if summary.warning:
        click.echo(f"matteflow: {summary.warning}", err=True)
