"""Analyse every shot that a render touches. SAM is imported only if a subject has to be tracked."""

from collections.abc import Callable
from pathlib import Path

from matting_core.media.clip import Clip
from matting_core.media.read import Footage, read
from matting_core.ops.device import explaining_out_of_memory
from matting_core.screen.survey import insists_on_screen, survey
from matting_core.settings import Settings
from matting_core.subject.shot import Shot
from matting_core.tracking.store import Store

Report = Callable[[str, int, int], None]  # a stage's name, the frames that it has done, and of how many


@explaining_out_of_memory()
def find_shots(
    source: Footage,
    clip: Clip,
    settings: Settings,
    frames: range,
    store: Store,
    folder: Path,
    report: Report = lambda *_: None,
    *,
    sheets: bool = True,
) -> list[Shot]:
    """The shots that hold `frames`. Their masks go into `store`, from which a second call goes on.

    `folder` is for scratch files, about 100 kB a frame. `report` may raise to stop the work. Without
    `sheets`, no sheet of candidates is stored, and candidates are listed only where a hint picks by number.
    """
    plain = not settings.hinted and settings.mode != "subject" and not settings.separate
    if (plain or insists_on_screen(settings)) and (setups := survey(source, clip, settings)) and plain:
        return [Shot(first=0, last=clip.frames - 1, origin="screen", setups=tuple(setups))]
    if plain and is_cut_out(source, clip):
        return [Shot(first=0, last=clip.frames - 1, origin="own alpha")]
    from matting_core.pipeline.shot_analysis import ShotAnalyser

    return ShotAnalyser(source, clip, settings, frames, store, folder, report, sheets).shots()


def is_cut_out(source: Footage, clip: Clip) -> bool:
    """Whether the footage's own alpha removes anything from its first, middle or last frame."""
    if not clip.alpha_channel:
        return False
    spans = [range(index, index + 1) for index in sorted({0, clip.frames // 2, clip.frames - 1})]
    return any(picture.alpha is not None for picture in read(source, clip, spans))
