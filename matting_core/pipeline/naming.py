"""Which outputs a render makes, and what they are called. Only the standard library is imported."""

import re
from collections.abc import Iterable
from typing import cast, get_args

from matting_core.errors import InputError
from matting_core.settings import Output, Settings, object_output, whole_output

_FOR_A_STILL = {"png": "foreground.png", "review.mp4": "composite.png", "exr": "exr"}
# A name that says what kind of pictures these are, or which version, but not what they show.
_GENERIC = re.compile(
    r"(?i)(?:(?:plate|frame|image|img|picture|scan|source|src|footage|sequence|seq|render|input|output|out|main"
    r"|original|orig|raw|proxy|full|half|res|exr|dpx|png|tiff?|jpe?g|tga)s?\d{0,2}+"
    r"|[bf]g\d*+|v\d++|\d++x\d++|\dk|[-_. ])*+"
)


def choose_outputs(settings: Settings, still: bool) -> tuple[Output, ...]:
    """The outputs asked for, or the defaults. For a still, a movie output becomes its PNG."""
    chosen = settings.outputs or _defaults(settings, still)
    if settings.separate and not any(output.startswith(("alpha.", "exr")) for output in chosen):
        chosen = (*chosen, "alpha.mp4")
    if settings.exr_layers and "exr" not in chosen:
        chosen = (*chosen, "exr")
    if still:
        pictures = (_FOR_A_STILL.get(o, f"{o.partition('.')[0]}.png") for o in chosen)
        return cast(tuple[Output, ...], tuple(dict.fromkeys(pictures)))
    one_frame = settings.frames and settings.frames[0] == settings.frames[1]
    for output in chosen:
        if output.endswith(".png") and not one_frame:
            raise InputError(
                f"{output} is an output of stills, or of one frame such as --frames 0-0; "
                "for a clip's frames, ask for png"
            )
    return chosen


def _defaults(settings: Settings, still: bool) -> tuple[Output, ...]:
    if still:
        return "alpha.png", "foreground.png", "composite.png"
    return "alpha.mp4", "composite.mp4" if settings.background or settings.laid_out else "foreground.mov"


def object_outputs(outputs: Iterable[str], objects: int) -> tuple[str, ...]:
    """For each matte among the outputs, one like it for each of this many objects."""
    mattes = [output for output in outputs if output.startswith("alpha.")]
    return tuple(object_output(matte, number + 1) for matte in mattes for number in range(objects))


def shot_name(parent: str, folder: str, prefix: str) -> str:
    """The stem for frames that lie in `parent/folder`, and have `prefix` before their numbers.

    It is the folder's name, unless the frames name the shot and the folder does not.
    """
    shot = prefix.strip("-_. ")
    if _GENERIC.fullmatch(shot):
        return folder
    within_shot = parent and re.match(rf"{re.escape(parent)}([-_. ]|$)", shot) and parent not in folder
    return shot if within_shot or _GENERIC.fullmatch(folder) else folder


def output_name(stem: str, output: str) -> str:
    return f"{stem}_{output}"


def split_name(name: str) -> tuple[str, str] | None:
    """The stem and the output that `output_name` would give this name; None if it is no output's."""
    match = re.fullmatch(r"(?s)(.*?)_(alpha_[0-9]+\.[^_]*|[^_]*)", name)
    return (match[1], match[2]) if match and whole_output(match[2]) in get_args(Output) else None
