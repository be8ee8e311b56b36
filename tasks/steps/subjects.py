"""Sheets of the objects that can be picked in each shot."""

from typing import NamedTuple

from matting_core.media.probe import probe
from matting_core.pipeline.plan import plan
from matting_core.subject.shot import Shot
from matting_core.tracking.store import Folder
from tasks.job import Job
from tasks.results.report import report_sheets
from tasks.steps.chunks import Workspace
from tasks.steps.progress import Progress
from tasks.steps.step import step
from tasks.storage.local import LocalPlace


class Sheet(NamedTuple):
    shot: Shot
    location: str


@step
def draw_sheets(job: Job, workspace: Workspace, progress: Progress) -> list[Sheet]:
    from matting_core.pipeline.shot_analysis import ShotAnalyser

    folder = workspace.folder / "subjects"
    clip, store, sheets = probe(workspace.source, workspace.settings), Folder(folder), []
    frames = plan(clip, workspace.settings).frames
    analyser = ShotAnalyser(
        workspace.source, clip, workspace.settings, frames, store, workspace.folder, progress.report
    )
    for shot in analyser.sheets():
        place = job.destination / f"{job.stem}_subjects_{shot.first}.jpg"
        place.write(store.read(shot.sheet) or b"")
        sheets.append(Sheet(shot, str(place)))
    if request := report_sheets([sheet.shot for sheet in sheets], LocalPlace(folder)):
        request.join()
    return sheets
