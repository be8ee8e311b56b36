"""The `matteflow` command. Whatever is slow to import is imported by the command that needs it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from deployments.main import INTERRUPTED, STOPPED
from deployments.parameters import FOLDER, options_named, parse, render_options, sweep_options
from deployments.training import train
from matting_core.errors import InputError
from tasks.options import SWEEP_OPTIONS, Machine, Options, SweepOptions, map_files
from tasks.results.outcome import SweepFailed, explain
from tasks.steps.children import prestart_child
from tasks.storage import locate

watch_option = click.option(
    "--watch", nargs=2, metavar="SOURCE OUT", help="Sweep SOURCE into OUT on a schedule."
)
cron_option = click.option(
    "--cron", help="When to sweep, in this machine's time zone.  [default: */10 * * * *]"
)
max_versions_option = click.option(
    "--max-versions",
    type=click.IntRange(min=0),
    metavar="N",
    help="How many earlier versions of each result a sweep keeps.  [default: all]",
)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="matteflow")
def cli() -> None:
    """Alpha mattes, transparent clips and new backgrounds, with or without a green screen."""


@cli.command()
@click.argument("source")
@click.argument("out")
@render_options
@click.option("--overwrite", is_flag=True, help="Replace, and so delete, a result that was made differently.")
@click.option("--revise", is_flag=True, help="Replace such a result, but keep it as an earlier version.")
def run(source: str, out: str, overwrite: bool, revise: bool, **values: Any) -> None:
    """Matte one clip, folder of frames or still.

    SOURCE and OUT are local paths or s3:// URLs.
    """
    _run_clip(source, out, overwrite=overwrite, revise=revise, **parse(values))


@cli.command()
@click.argument("source")
@click.argument("out")
@render_options
@click.option(
    "--overwrite",
    is_flag=True,
    help="Delete the results that are replaced, rather than keep them. "
    "Also render what was redone by hand, failed, or is from an older release.",
)
@click.option("--dry-run", is_flag=True, help="Only list what would be done.")
@max_versions_option
@sweep_options
def sweep(source: str, out: str, overwrite: bool, dry_run: bool, **values: Any) -> None:
    """Render every new or changed clip under a prefix or folder.

    The results for SOURCE/day1/take1.mov go into OUT/day1/take1.mov/.
    """
    parameters = _sweep_parameters(values)

    def warm_up() -> None:
        if not dry_run and not parameters["machine"].dask:
            prestart_child("tasks.steps.chunks", "matting_core.pipeline.render")
        import_module("flows.bucket")

    with _session(source, out, warm_up):
        from deployments.terminal import progress_bar, show_summary
        from flows.bucket import bucket

        try:
            with progress_bar():
                summary = bucket(source, out, overwrite=overwrite, dry_run=dry_run, **parameters)
        except SweepFailed as failure:
            show_summary(failure.summary)
            sys.exit(1)
        show_summary(summary)


@cli.command()
@click.argument("source")
@click.argument("out")
@options_named(
    "frames",
    "mode",
    "screen_color",
    "input_transfer",
    "input_range",
    "fps",
    "weights",
    "device",
    "sam",
    "credentials",
)
def subjects(source: str, out: str, **values: Any) -> None:
    """Draw each shot's objects, numbered for --subject, with a pixel grid for --point and --box."""
    parameters = parse(values)
    with _session(source, out, lambda: import_module("flows.subjects")):
        from deployments.terminal import progress_bar, show_sheets
        from flows.subjects import subjects

        with progress_bar():
            sheets = subjects(source, out, **parameters)
        show_sheets(sheets)


@cli.command()
@click.argument("out", type=FOLDER, default="matteflow-demo")
def demo(out: Path) -> None:
    """Draw a short green-screen clip in OUT and replace its background."""
    from matting_core.demo import draw_demo

    with tempfile.TemporaryDirectory() as folder:
        clip, background = (_place_drawing(path, out) for path in draw_demo(Path(folder)))
    _run_clip(str(clip), str(out), Options(background=str(background)), Machine(), overwrite=False)


@cli.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Beyond loopback, set MATTEFLOW_PASSWORD."
)
@click.option("--port", type=click.IntRange(0, 65535), default=4200, show_default=True)
@watch_option
@cron_option
@max_versions_option
@sweep_options
@render_options
def serve(host: str, port: int, watch: tuple[str, str] | None, cron: str | None, **values: Any) -> None:
    """Start the Prefect UI and the deployments on this machine.

    The options of a sweep apply to the one that --watch schedules.
    """
    from deployments.serve import serve

    schedule = _schedule(watch, cron, values, lambda path: str(locate(path)))
    password = os.environ.get("MATTEFLOW_PASSWORD", "")
    serve(host, port, password, *schedule, announce=lambda address: click.echo(f"Matteflow is at {address}"))


@cli.command()
@click.option("--pool", required=True, help="A work pool on the server at PREFECT_API_URL.")
@click.option("--image", default="", help="For Docker and Kubernetes pools: an image with Matteflow in it.")
@watch_option
@cron_option
@max_versions_option
@sweep_options
@render_options
def deploy(pool: str, image: str, watch: tuple[str, str] | None, cron: str | None, **values: Any) -> None:
    """Put the deployments on a Prefect work pool.

    The options of a sweep apply to the one that --watch schedules. Paths are those of the workers.
    """
    schedule = _schedule(watch, cron, values, _for_workers)
    from deployments.catalog import deploy
    from deployments.session import check_server

    check_server()
    for name in deploy(pool, image, *schedule):
        click.echo(f"Deployed {name} on {pool}")


cli.add_command(train)


def _session(source: str, out: str, meanwhile: Callable[[], object]) -> AbstractContextManager[None]:
    from deployments.session import prefect_session

    for location in (source, out):
        locate(location)  # a URL with a secret in it must not become a run's parameter
    return prefect_session(meanwhile)


def _run_clip(
    source: str, out: str, options: Options, machine: Machine, overwrite: bool, revise: bool = False
) -> None:
    from tasks.job import Job

    def warm_up() -> None:
        if not machine.credentials:  # a block can only be read once the server is up
            Job.for_run(source, out, options, machine, overwrite).destination.files(deep=False)
        import_module("flows.clip")
        if not machine.dask and not options.weights:
            import_module("matting_core.pipeline.render")
            import_module("matting_core.pipeline.frames").make_engine(
                settings := options.settings(Path, machine)
            )
            if settings.hinted or settings.mode == "subject":
                import_module("matting_core.pipeline.shot_analysis")
                import_module("transformers.models.sam2_video.modeling_sam2_video")

    with _session(source, out, warm_up):
        from deployments.terminal import progress_bar, show_outcome
        from flows.clip import clip

        with progress_bar():
            outcome = clip(source, out, options, machine, overwrite, revise)
        show_outcome(outcome)


def _place_drawing(drawing: Path, out: Path) -> Path:
    """Put a drawn file in `out`, but never over a file of the user's."""
    target = out / drawing.name
    if not target.exists():
        out.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(drawing, target)
    return target


def _for_workers(location: str) -> str:
    """A checked location, left as it was typed: this machine's folders mean nothing to a worker."""
    locate(location)
    return location


def _sweep_parameters(values: dict[str, Any]) -> dict[str, Any]:
    limit = values.pop("max_versions")
    sweep = SweepOptions(**{name: values[name] for name in SWEEP_OPTIONS})
    return parse(values) | {"sweep": sweep} | ({} if limit is None else {"max_versions": limit})


def _schedule(
    watch: tuple[str, str] | None, cron: str | None, values: dict[str, Any], resolve: Callable[[str], str]
) -> tuple[str, dict[str, Any] | None]:
    """The cron expression and parameters of a scheduled sweep."""
    parameters = _sweep_parameters(values)
    options = parameters.pop("options").given()
    machine = parameters.pop("machine").model_dump(exclude_defaults=True)
    if sweep := parameters.pop("sweep").model_dump(exclude_defaults=True):
        parameters["sweep"] = sweep
    if not watch:
        if cron or options or machine or parameters:
            raise InputError("--cron and the options of a sweep need --watch SOURCE OUT")
        return "", None
    parameters |= {"source": resolve(watch[0]), "destination": resolve(watch[1])}
    return cron or "*/10 * * * *", parameters | {"options": map_files(options, resolve), "machine": machine}


def run_command() -> int:
    """Run the command, and return its exit status."""
    try:
        return cli(prog_name="matteflow", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        return _fail(error.format_message(), 2)
    except click.ClickException as error:
        return _fail(f"matteflow: {' '.join(error.format_message().split())}", 2)
    except click.Abort:
        return _fail(STOPPED, INTERRUPTED)
    except (InputError, OSError, MemoryError) as error:
        return _fail(f"matteflow: {explain(error)}", 1)


def _fail(message: str, status: int) -> int:
    click.echo(message, err=True)
    return status
