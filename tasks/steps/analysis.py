"""A clip's analysis and dear mattes are kept beside its result, so that a revision tracks nothing again."""

from dataclasses import replace

from pydantic import TypeAdapter

from matting_core.media.read import common
from matting_core.pipeline.stages import AFTER_MATTING
from matting_core.subject.shot import Shot
from matting_core.tracking.store import BLOCK, Store, block_name, mattes_name
from tasks.job import Job, engine
from tasks.storage.pinned import digest
from tasks.storage.place import Place, in_parallel

SHOTS = "shots.json"
_shots = TypeAdapter(list[Shot])


def analysis_place(job: Job) -> Place:
    """Named for all that decides the analysis and the mattes. Despill is in the mattes' own names."""
    values = {
        name: value for name, value in job.identified.items() if name not in (*AFTER_MATTING, "despill")
    }
    return _folder(job) / digest(job.recipe.source, values, engine())


def read_shots(job: Job, frames: range, store: Store) -> list[Shot]:
    """The shots that an earlier run found, if any. Part of a clip takes them from the whole clip's."""
    if (shots := _complete_shots(analysis_place(job))) or not job.options.frames:
        return shots
    options = job.options.model_copy(update={"frames": ""})
    whole = analysis_place(replace(job, destination=job.whole_clip or job.destination, options=options))
    shots = [shot for shot in _complete_shots(whole) if common(shot.frames, frames)]
    for name in _mask_files(shots):
        if (masks := (whole / name).read()) is None:
            return []
        store.write(name, masks)
    return shots


def write_shots(shots: list[Shot], store: Store) -> None:
    store.write(SHOTS, _shots.dump_json(shots))


def discard_other_analyses(job: Job) -> None:
    """Keep only this job's shots, masks, sheets and mattes. SAM's memories only served to resume tracking."""
    folder, own = _folder(job), analysis_place(job).name
    wanted = tuple(
        f"{own}/{start}" for start in (SHOTS, "masks-", "subjects-", mattes_name(job.options.despill))
    )
    in_parallel(
        lambda name: (folder / name).remove(), [n for n in folder.files() if not n.startswith(wanted)]
    )
    folder.prune()


def _complete_shots(place: Place) -> list[Shot]:
    """The stored shots, or an empty list if any of their masks has been deleted."""
    shots = _shots.validate_json((place / SHOTS).read() or "[]")
    return shots if shots and _mask_files(shots) <= place.files().keys() else []


def _mask_files(shots: list[Shot]) -> set[str]:
    masked = (shot for shot in shots if shot.kept or shot.dropped or shot.objects)
    return {f"{block_name(shot.first, frame)}.npz" for shot in masked for frame in shot.frames[::BLOCK]}


def _folder(job: Job) -> Place:
    return job.destination / f".matteflow.analysis.{job.stem}"
