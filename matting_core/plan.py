"""Everything that is settled before the first frame is rendered. Nothing here imports torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from matting_core.composite.regions import check_region
from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.color import view
from matting_core.media.masks import read_mask, read_trimap
from matting_core.media.probe import probe
from matting_core.media.read import read
from matting_core.media.review import require_ffmpeg
from matting_core.media.source import Source
from matting_core.naming import choose_outputs
from matting_core.settings import Output, Settings, parse_color
from matting_core.subject.shots import Shot, find_shots

MAX_SAMPLES = 600
_DENSE_SAMPLES = 24
_LEAD_IN = 4  # frames between a key frame and a chunk's start, for the neighbours that its first matte needs


@dataclass(frozen=True)
class Plan:
    outputs: tuple[Output, ...]
    first: int
    last: int
    background: Clip | None = None
    keep: tuple[Clip | None, ...] = ()  # None for a box
    garbage: tuple[Clip | None, ...] = ()

    @property
    def frames(self) -> range:
        return range(self.first, self.last + 1)


def plan(clip: Clip, settings: Settings) -> Plan:
    """Check the settings, and every file that they name, against the clip."""
    outputs = choose_outputs(settings, clip.kind == "still")
    if "review.mp4" in outputs:
        require_ffmpeg()
    first, last = settings.frames or (0, clip.frames - 1)
    if last >= clip.frames:
        raise InputError(
            f"--frames {first}-{last} is past the end: {clip.name} has frames 0-{clip.frames - 1}"
        )
    if settings.trimap or settings.mask:
        check_takes_hints(clip)
    if settings.trimap:
        read_trimap(settings.trimap, clip)
    if settings.mask:
        read_mask(settings.mask, clip)
    background = None
    if isinstance(settings.background, Path):
        background = probe(settings.background, Settings(fps=clip.timeline.rate))
    keep, garbage = (
        tuple(check_region(region, clip, range(first, last + 1)) for region in given)
        for given in (settings.keep, settings.garbage)
    )
    return Plan(outputs, first, last, background, keep, garbage)


def check_takes_hints(clip: Clip) -> None:
    if clip.kind != "still":
        raise InputError(f"--trimap and --mask work only on stills, and {clip.name} is a clip: try --garbage")


def survey(source: Source, clip: Clip, settings: Settings) -> list[Shot]:
    """The screens of the whole clip, whatever frames are rendered, so that a preview matches the render."""
    if settings.trimap or settings.mask:
        return []
    color = parse_color(settings.screen_color) if settings.screen_color else None
    for indices in _samplings(clip):
        if shots := find_shots(_samples(source, clip, indices), color):
            return shots
    raise no_screen(clip.name)


def no_screen(name: str) -> InputError:
    return InputError(
        f"no screen found in {name}: name its colour with --screen-color, or give a still a --mask"
    )


def _samples(source: Source, clip: Clip, indices: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
    """Frames that follow one key frame are decoded in one go."""
    keys, wanted = clip.timeline.keys, set(indices)
    runs = (list(run) for _, run in groupby(indices, lambda index: np.searchsorted(keys, index, "right")))
    spans = [range(run[0], run[-1] + 1) for run in runs]
    for index, picture in zip(chain(*spans), read(source, clip, spans), strict=True):
        if index in wanted:
            yield index, view(picture.rgb, clip.encoding)


def _samplings(clip: Clip) -> Iterator[Sequence[int]]:
    """Key frames about a second apart, which cost one decoded frame each; then frames spread evenly."""
    keys = clip.timeline.keys
    spacing = max(round(clip.rate), -(-clip.frames // MAX_SAMPLES), 1)
    sparse = keys[np.unique(keys // spacing, return_index=True)[1]].tolist()
    yield sparse
    dense = np.union1d(sparse, np.linspace(0, clip.frames - 1, _DENSE_SAMPLES).astype(int)).tolist()
    if dense != sparse:
        yield dense


def chunk_ranges(clip: Clip, frames: range, length: int = 120) -> list[range]:
    """Split `frames` on a grid that the source alone sets.

    A chunk starts just after a key frame, so that little is decoded twice. It holds at least `length`
    frames, and at most eight times that, unless the clip or `frames` ends first.
    """
    starts = clip.timeline.keys + _LEAD_IN
    chunks, start = [], 0
    while start < frames.stop:
        after = starts[np.searchsorted(starts, start + length) :]
        stop = min(int(after[0]) if len(after) else clip.frames, start + 8 * length)
        if stop > frames.start:
            chunks.append(range(max(start, frames.start), min(stop, frames.stop)))
        start = stop
    return chunks
