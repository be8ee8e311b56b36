"""A finished chunk is kept as one archive in the destination, so it is there whole or not at all."""

import shutil
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ConfigDict

from matting_core.composite.finish import Framing
from matting_core.media.clip import Clip
from matting_core.media.review import letterboxed
from matting_core.media.source import Source
from matting_core.pipeline.plan import Plan, chunk_ranges
from matting_core.settings import Settings
from matting_core.subject.shot import Shot
from tasks.job import Job, engine
from tasks.results.manifest import Record
from tasks.steps.analysis import analysis_place
from tasks.steps.cached_store import CachedStore
from tasks.storage.local import LocalPlace
from tasks.storage.pinned import digest
from tasks.storage.place import Place, Replaced

if TYPE_CHECKING:
    from matting_core.matte.matte import Matte

RECORD = "chunk.json"
FEWEST_ROWS = 3  # of a contact sheet, however few chunks a clip has


class ChunkRecord(Record):
    """What the manifest and the contact sheet need to know of a chunk."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    device: str
    scores: list[list[float]]  # for each frame, one for each kind of fault
    rows: dict[int, bytes]  # the worst frames, for the contact sheet


class PreparedJob:
    """A job with its probed clip, plan and shots: all that a chunk depends on.

    It is not a dataclass, because Prefect would walk through it at every task call.
    """

    def __init__(self, job: Job, clip: Clip, plan: Plan, shots: list[Shot]) -> None:
        self.job, self.clip, self.plan, self.shots = job, clip, plan, shots
        self.engine, self.ranges = engine(), chunk_ranges(clip, plan.frames)
        self.archives = job.chunks / digest(plan.outputs)

    def archive(self, chunk: range) -> Place:
        return self.archives / f"{chunk.start}-{chunk.stop}.tar"


@dataclass(frozen=True)
class Workspace:
    """Where one process reads the source and the options' files, and may write."""

    source: Source
    settings: Settings
    folder: Path

    def subject_store(self, job: Job) -> CachedStore:
        """Where the shots, their subjects' masks and the mattes that are dear are kept."""
        return CachedStore(analysis_place(job), self.folder / "subjects")

    def folder_for(self, chunk: range) -> Path:
        return self.folder / "chunks" / str(chunk.start)


def measure_framings(*arguments: Any) -> tuple[Framing, ...]:
    """The core's, for a caller that must not import torch itself."""
    from matting_core.pipeline import framing

    return framing.measure_framings(*arguments)


def render(
    prepared: PreparedJob, chunk: range, workspace: Workspace, on_frames: Callable[[str, int], None]
) -> ChunkRecord:
    """Render a chunk into its folder in the workspace, and keep it in the destination.

    `on_frames` is given the device's name and a count of new frames, and may raise to stop the work. The
    count is 0 during the earlier passes of a large render.
    """
    from matting_core.pipeline.frames import make_engine
    from matting_core.pipeline.render import preview_composite, render_chunk
    from matting_core.quality.inspector import Inspector

    device = make_engine(workspace.settings).device.type
    folder, clip = workspace.folder_for(chunk), prepared.clip
    rows = -(-FEWEST_ROWS * len(chunk) // len(prepared.plan.frames))

    def composite(index: int, matte: "Matte") -> np.ndarray:
        picture = preview_composite(clip, prepared.plan, workspace.settings, index, matte)
        return letterboxed(picture, (clip.displayed_width, clip.height)) if settings.canvas else picture

    inspector = Inspector(chunk, rows, composite, clip.displayed_width / clip.height)

    def see(index: int, matte: "Matte") -> None:
        inspector.add(index, matte)
        on_frames(device, 1)

    pulse = partial(on_frames, device, 0)
    store, settings = workspace.subject_store(prepared.job), workspace.settings
    render_chunk(
        workspace.source, clip, prepared.plan, prepared.shots, store, chunk, settings, folder, see, pulse
    )
    record = ChunkRecord(device=device, scores=inspector.scores, rows=inspector.rows)
    (folder / RECORD).write_text(record.model_dump_json())
    prepared.job.verify()
    with tarfile.open(folder.with_suffix(".tar"), "w", copybufsize=2**20) as archive:  # type: ignore[call-overload]
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                archive.add(path, path.relative_to(folder).as_posix())
    try:
        prepared.archive(chunk).take(folder.with_suffix(".tar"))
    except FileNotFoundError:  # a run that has just finished is clearing the scratch folder
        folder.with_suffix(".tar").unlink()
    return record


def restore(prepared: PreparedJob, chunk: range, workspace: Workspace) -> ChunkRecord | None:
    """Unpack a kept chunk into its folder in the workspace, if there is one."""
    place, folder = prepared.archive(chunk), workspace.folder_for(chunk)
    if (entry := place.stat()) is None:
        return None
    try:
        with place.open(entry) as file, tarfile.open(fileobj=file, mode="r|", bufsize=2**21) as archive:
            for member in archive:
                path = (LocalPlace(folder) / member.name).path
                path.parent.mkdir(parents=True, exist_ok=True)
                archive.makefile(member, str(path))
        return ChunkRecord.model_validate_json((folder / RECORD).read_bytes())
    except (FileNotFoundError, Replaced, tarfile.TarError):  # another run has cleared or rewritten it
        shutil.rmtree(folder, ignore_errors=True)
        return None
