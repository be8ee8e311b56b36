"""Sheets of the objects that can be picked in each shot."""

from typing import NamedTuple

from matting_core.media.probe import probe
from matting_core.plan import plan
from matting_core.store import Folder
from matting_core.subject.shots import Shot
from tasks.chunks import Bench
from tasks.clip import step
from tasks.job import Job
from tasks.progress import Progress
from tasks.report import report_sheets


class Sheet(NamedTuple):
    shot: Shot
    location: str


@step
def draw_sheets(job: Job, bench: Bench, progress: Progress) -> list[Sheet]:
    from matting_core.subject.director import Director

    clip, store, sheets = probe(bench.source, bench.settings), Folder(bench.folder / "subjects"), []
    frames = plan(clip, bench.settings).frames
    director = Director(bench.source, clip, bench.settings, frames, store, bench.folder, progress.report)
    for shot in director.sheets():
        place = job.destination / f"{job.stem}_subjects_{shot.first}.jpg"
        place.write(store.read(shot.sheet) or b"")
        sheets.append(Sheet(shot, str(place)))
    report_sheets([sheet.shot for sheet in sheets], store)
    return sheets
