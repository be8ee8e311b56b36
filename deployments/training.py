"""The `matteflow train` commands."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from deployments.parameters import FOLDER, Command
from matting_core.settings import Device

if TYPE_CHECKING:
    from matting_core.training.trainer import Trainer

EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)

photos_option = click.option(
    "--photos", type=EXISTING_FOLDER, required=True, help="Photographs, for textures and backgrounds."
)
objects_option = click.option(
    "--data",
    type=EXISTING_FOLDER,
    required=True,
    help="A folder of pictures and one of their objects' masks, as in DUTS-TR.",
)


def run_options(steps: int) -> Callable[[Command], Command]:
    """What every network's training takes."""
    options = [
        click.argument("out", type=FOLDER),
        click.option(
            "--start", type=click.Path(exists=True, path_type=Path), help="A checkpoint to fine-tune."
        ),
        click.option("--steps", type=COUNT, default=steps, show_default=True),
        click.option(
            "--minutes", type=click.FloatRange(min=0, min_open=True), help="End the schedule by then."
        ),
        click.option("--batch", type=COUNT, help="Examples in a step."),
        click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True),
        click.option(
            "--device", "device_name", type=click.Choice(get_args(Device)), default="auto", show_default=True
        ),
    ]

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _trainer(run: dict[str, Any]) -> "Trainer":
    from matting_core.training.trainer import Trainer

    return Trainer(**run)


@click.group()
def train() -> None:
    """Retrain or fine-tune a shipped network. The same command resumes a run that was cut off."""


@train.command()
@photos_option
@click.option("--data", type=EXISTING_FOLDER, help="Your own foregrounds and alphas, to fine-tune on.")
@click.option(
    "--layout",
    "layouts",
    type=click.Choice(["fast", "best", "paper"]),
    multiple=True,
    default=["fast"],
    show_default=True,
    help="The network to train. Repeat it to train several on the same composites.",
)
@click.option("--crop", type=COUNT, help="A crop's side in pixels.  [default: by device]")
@run_options(10_000)
def matte(
    photos: Path, batch: int | None, data: Path | None, layouts: tuple[str, ...], crop: int | None, **run: Any
) -> None:
    """Train the matting network into OUT."""
    from matting_core.training.train_matte import train_matte

    train_matte(_trainer(run), photos, batch, data, layouts, crop)


@train.command()
@objects_option
@photos_option
@run_options(15_000)
def natural(data: Path, photos: Path, batch: int | None, **run: Any) -> None:
    """Train the matting network for footage with no screen into OUT."""
    from matting_core.training.train_natural import train_natural

    train_natural(_trainer(run), data, photos, batch)


@train.command()
@photos_option
@run_options(3000)
def trimap(photos: Path, batch: int | None, **run: Any) -> None:
    """Train the trimap network into OUT."""
    from matting_core.training.train_trimap import train_trimap

    train_trimap(_trainer(run), photos, batch)


@train.command()
@objects_option
@run_options(3000)
def memory(data: Path, batch: int | None, **run: Any) -> None:
    """Train the visual-memory network into OUT."""
    from matting_core.training.train_memory import train_memory

    train_memory(_trainer(run), data, batch)


@train.command()
@objects_option
@run_options(5000)
def saliency(data: Path, batch: int | None, **run: Any) -> None:
    """Train the saliency network into OUT."""
    from matting_core.training.train_saliency import train_saliency

    train_saliency(_trainer(run), data, batch)


@train.command()
@objects_option
@run_options(8000)
def segmenter(data: Path, batch: int | None, **run: Any) -> None:
    """Train the screen segmenter into OUT."""
    from matting_core.training.train_segmenter import train_segmenter

    train_segmenter(_trainer(run), data, batch)
