"""Replace a result as a whole, on storage that can only replace one file at a time.

A result is first staged in full under the job's scratch folder. Creating `commit.json` there decides that
it wins; from then on anyone who finds that file may finish the replacement, and every step can be repeated.
So no run holds a lock, and a dead one blocks nobody.
"""

import time
from pathlib import Path
from uuid import uuid4

from matting_core.errors import InputError
from tasks.job import Job
from tasks.results.manifest import Manifest, Record
from tasks.storage.local import LocalPlace
from tasks.storage.place import Place, StorageError, in_parallel
from tasks.storage.workspace import clear_dead_workspaces

COMMIT = "commit.json"
STAGED_MANIFEST = "manifest.json"
GRACE_SECONDS = 3.0  # for a live run to get its own commit under way before another steps in


class Commit(Record):
    stage: str
    outputs: list[str]
    stale: list[str]  # files of the earlier result that the new one does not overwrite


def settle(job: Job, own: Commit | None = None) -> Manifest | None:
    """Finish any replacement that was cut off, and return the result that then stands."""
    clear_dead_workspaces(job.destination)
    deadline = time.monotonic() + GRACE_SECONDS
    while commit := Commit.load(job.scratch / COMMIT):
        if commit == own or time.monotonic() > deadline:
            _apply(job, commit)
            deadline = time.monotonic() + GRACE_SECONDS
        else:
            time.sleep(0.1)
    return Manifest.load(job.manifest)


def files_of(job: Job, output: str) -> list[str]:
    """The files that exist under an output's name: itself, or a folder's frames."""
    place = job.destination / output
    if place.stat():
        return [output]
    return [f"{output}/{name}" for name in place.files(deep=False) if name.startswith(f"{job.stem}.")]


def check_names_are_free(job: Job, outputs: list[str]) -> None:
    """Refuse to write over an input, or unasked over a file that no manifest accounts for."""
    for output in outputs:
        for file in (job.source, *job.inputs.values()):
            if file.place.within(job.destination / output) is not None:
                raise InputError(f"{file.place} is read by this run and would be replaced by it")
    # Look at the files first: if another run put them there, its commit or manifest exists by now.
    taken = [output for output in outputs if not job.overwrite and files_of(job, output)]
    earlier = settle(job) if taken else None
    for output in taken:
        if not earlier or output not in earlier.outputs.values():
            raise InputError(f"{job.destination / output} already exists; --overwrite replaces it")


def replace_result(job: Job, manifest: Manifest, folder: Path, earlier: Manifest | None) -> Manifest:
    """Make `manifest` and the outputs in `folder` the job's result, unless another run got there first."""
    new = LocalPlace(folder).files()
    outputs = sorted({name.partition("/")[0] for name in new})
    dropped = set(earlier.outputs.values() if earlier else ()) - set(manifest.outputs.values())
    read = [file.place for file in (job.source, *job.inputs.values())]
    stale = [
        name
        for output in sorted(dropped | set(outputs))
        if all(place.within(job.destination / output) is None for place in read)
        for name in files_of(job, output)
        if name not in new
    ]
    commit = Commit(stage=uuid4().hex, outputs=outputs, stale=stale)
    stage = _stage(job, commit.stage)
    try:
        # The staged manifest is written first, and moved or deleted before anything else is deleted.
        # So as long as it exists, no staged file has been lost.
        (stage / STAGED_MANIFEST).write(manifest.encode())
        for movie in new.keys() & outputs:  # on this thread, where Cancel can interrupt a long upload
            (stage / movie).take(folder / movie)
        in_parallel(lambda frame: (stage / frame).take(folder / frame), new.keys() - outputs)
        job.verify()
        if Manifest.load(job.manifest) == earlier:
            (job.scratch / COMMIT).create(commit.encode())
    except FileNotFoundError:  # a run that finished meanwhile has cleared the scratch folder
        pass
    standing = settle(job, own=commit)
    stage.remove_folder()
    job.scratch.prune()
    if not standing or not job.reason_to_skip(standing):
        raise StorageError(f"another run changed {job.manifest} meanwhile; run again")
    return standing


def discard_chunks(job: Job) -> None:
    job.chunks.remove_folder()
    job.scratch.prune()


def _stage(job: Job, name: str) -> Place:
    return job.scratch / "stages" / name


def _apply(job: Job, commit: Commit) -> None:
    stage = _stage(job, commit.stage)
    standing = job.manifest.stat()  # looked at first: with the new one still staged, this is the old one
    if (stage / STAGED_MANIFEST).stat():
        if standing:
            job.manifest.remove()
        in_parallel(lambda name: (job.destination / name).remove(), commit.stale)
        for folder in {name.partition("/")[0] for name in commit.stale if "/" in name}:
            (job.destination / folder).prune()
        for output in commit.outputs:
            move = (stage / output).move if (stage / output).stat() else (stage / output).move_folder
            move(job.destination / output)
        (stage / STAGED_MANIFEST).move(job.manifest)
    job.failure.remove()
    leftovers = job.scratch.files()
    if Commit.load(job.scratch / COMMIT) == commit:  # no other stage can be committed while this one is
        for name in {name.split("/")[1] for name in leftovers if name.startswith("stages/")}:
            (_stage(job, name) / STAGED_MANIFEST).remove()
        in_parallel(lambda name: (job.scratch / name).remove(), leftovers.keys() - {COMMIT})
        (job.scratch / COMMIT).remove()
        job.scratch.prune()
