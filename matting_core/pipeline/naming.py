"""Which outputs a render makes, and what they are called. Only the standard library is imported."""

from typing import cast

from matting_core.errors import InputError
from matting_core.settings import Output, Settings

_FOR_A_STILL = {"png": "foreground.png", "review.mp4": "composite.png", "exr": "exr"}


def choose_outputs(settings: Settings, still: bool) -> tuple[Output, ...]:
    """The outputs asked for, or the defaults. For a still, a movie output becomes its PNG."""
    if still:
        pictures = (_FOR_A_STILL.get(o, f"{o.partition('.')[0]}.png") for o in settings.outputs)
        chosen = cast(tuple[Output, ...], tuple(dict.fromkeys(pictures)))
        return chosen or ("alpha.png", "foreground.png", "composite.png")
    for output in settings.outputs:
        if output.endswith(".png"):
            raise InputError(f"{output} is an output of stills; for a clip's frames, ask for png")
    default: Output = "composite.mp4" if settings.background else "foreground.mov"
    return tuple(dict.fromkeys(settings.outputs)) or ("alpha.mp4", default)


def output_name(stem: str, output: str) -> str:
    return f"{stem}_{output}"
