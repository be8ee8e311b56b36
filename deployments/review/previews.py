"""The previews' child process. It keeps one clip open, with all that has been worked out about it."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from matting_core.media.panels import Still, to_still
from matting_core.settings import Settings
from matting_core.subject.shot import Shot
from tasks.job import Job
from tasks.storage.local import LocalPlace
from tasks.storage.pinned import digest
from tasks.storage.working_folder import working_folder

if TYPE_CHECKING:
    from matting_core.pipeline.preview import Previewer


class _OpenClip:
    def __init__(self, job: Job, parent: Path) -> None:
        from matting_core.pipeline.preview import Previewer

        self.cleanup, self.source = ExitStack(), str(job.source)
        self.folder = self.cleanup.enter_context(working_folder(LocalPlace(parent)))
        self.previewer = Previewer(job.source, self.folder)
        self.versions: dict[str, str] = {}  # of every file that has been read
        self.paths: dict[str, Path] = {}

    def suits(self, job: Job) -> bool:
        """Whether this is the job's clip, and none of the job's files has changed since it was read."""
        files = job.source, *job.inputs.values()
        unchanged = all(self.versions.get(str(file), file.version) == file.version for file in files)
        return unchanged and self.source == str(job.source)

    def settings(self, job: Job) -> Settings:
        self.versions |= {str(file): file.version for file in (job.source, *job.inputs.values())}
        for name in job.inputs.keys() - self.paths.keys():
            self.paths[name] = job.inputs[name].fetch(self.folder / digest(name))
        return job.options.settings(self.paths.__getitem__, job.machine)


_open: list[_OpenClip] = []


def preview_frame(job: Job, folder: Path, frame: int) -> Still:
    previewer, settings = _previewer(job, folder)
    return to_still(previewer.layers(settings, frame))


def list_subjects(job: Job, folder: Path, frame: int) -> tuple[Shot, bytes]:
    previewer, settings = _previewer(job, folder)
    return previewer.subjects(settings, frame)


def prepare_for_hints(job: Job, folder: Path, frame: int) -> None:
    previewer, settings = _previewer(job, folder)
    previewer.prepare_for_hints(settings, frame)


def _previewer(job: Job, folder: Path) -> tuple["Previewer", Settings]:
    if _open and not _open[0].suits(job):
        _open.pop().cleanup.close()
    if not _open:
        _open.append(_OpenClip(job, folder))
    return _open[0].previewer, _open[0].settings(job)
