"""The files in a destination that belong to one clip's result. No other file is ever moved or deleted."""

import re
from collections.abc import Iterable

from matting_core.pipeline.naming import split_name
from tasks.job import Job
from tasks.results.manifest import Manifest, Result

_FRAME_OUTPUTS = ("png", "exr")


def load_manifest(job: Job) -> Manifest | None:
    """The clip's manifest, less any output that it lists under a name that is not this clip's."""
    if manifest := Manifest.load(job.manifest):
        manifest.outputs = {
            kind: name for kind, name in manifest.outputs.items() if split_name(name) == (job.stem, kind)
        }
    return manifest


def is_output(job: Job, name: str) -> bool:
    """Whether a path below the destination is one of the clip's outputs, or a frame in one."""
    output, slash, frame = name.partition("/")
    if not (parts := split_name(output)) or parts[0] != job.stem:
        return False
    stem, kind = parts
    numbered = re.fullmatch(rf"{re.escape(stem)}\.[0-9]+\.{kind}", frame)
    return not slash or (kind in _FRAME_OUTPUTS and bool(numbered))


def files_of(job: Job, output: str) -> list[str]:
    """The files that exist under an output's name: itself, or the frames in its folder."""
    place = job.destination / output
    if place.stat():
        return [output]
    return [name for frame in place.files(deep=False) if is_output(job, name := f"{output}/{frame}")]


def outputs_among(names: Iterable[str]) -> list[str]:
    """The outputs that these files belong to: `take_png` for `take_png/take.0001.png`."""
    return sorted({name.partition("/")[0] for name in names})


def is_complete(job: Job, result: Result, output: str) -> bool:
    """Whether an output of `result` is still there, with every one of its frames."""
    files = files_of(job, output)
    if output.rpartition("_")[2] not in _FRAME_OUTPUTS:
        return bool(files)
    numbers = sorted({int(name.split(".")[-2]) for name in files if "/" in name})
    span = result.frames[1] - result.frames[0]
    return any(last - first == span for first, last in zip(numbers, numbers[span:], strict=False))
