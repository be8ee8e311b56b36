"""What is checked and decided before the first frame is rendered. Nothing here imports torch."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from matting_core.composite.background import measure_background, probe_background
from matting_core.composite.finish import Framing, finish_of
from matting_core.composite.keep_and_garbage import check_region
from matting_core.composite.layout import canvas_of
from matting_core.composite.match import Tones
from matting_core.errors import InputError
from matting_core.media.clip import Clip
from matting_core.media.review import require_ffmpeg
from matting_core.pipeline.clean_plates import probe_clean_plate
from matting_core.pipeline.naming import choose_outputs
from matting_core.settings import BACKGROUND_OUTPUTS, Settings
from matting_core.subject.hints import read_hints

_LEAD_IN = 4  # frames between a key frame and a chunk's start, for the neighbours that its first matte needs


@dataclass(frozen=True)
class Plan:
    outputs: tuple[str, ...]
    first: int
    last: int
    background: Clip | None = None
    keep: tuple[Clip | None, ...] = ()  # None for a box
    garbage: tuple[Clip | None, ...] = ()
    clean_plate: Clip | None = None
    background_tones: Tones | None = None  # if the subject is matched to them
    framings: tuple[Framing, ...] = ()  # from `measure_framings`, once the shots are known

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
    read_hints(settings, clip)
    background = tones = None
    if isinstance(settings.background, Path):
        background = probe_background(settings.background, clip, settings)
        if finish_of(settings).match:
            tones = measure_background(settings.background, background, canvas_of(clip, settings))
    keep = tuple(check_region(region, clip, range(first, last + 1)) for region in settings.keep)
    garbage = tuple(check_region(region, clip, range(first, last + 1)) for region in settings.garbage)
    plate = probe_clean_plate(settings.clean_plate, clip, settings) if settings.clean_plate else None
    return Plan(outputs, first, last, background, keep, garbage, plate, tones)


def needs_framings(plan: Plan, settings: Settings) -> bool:
    """Whether an output shows a subject that is laid out or matched."""
    shown = BACKGROUND_OUTPUTS.intersection(plan.outputs)
    return bool(shown) and (settings.laid_out or plan.background_tones is not None)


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
