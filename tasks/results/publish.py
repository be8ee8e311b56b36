"""Replace a result as a whole, on storage that can only replace one file at a time.

A result is first staged in full under the job's scratch folder, with a copy of the result that it replaces.
Creating `commit.json` there decides that it wins; from then on anyone who finds that file may finish the
replacement, and every step can be repeated. So no run holds a lock, and a dead one blocks nobody.
"""

import time
from collections.abc import Callable, Set
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from matting_core.errors import InputError
from tasks.job import Job
from tasks.results.approval import is_protected
from tasks.results.files import files_of, is_complete, is_output, load_manifest, outputs_among
from tasks.results.manifest import Manifest, Record
from tasks.results.versions import is_version, next_version
from tasks.storage.local import LocalPlace
from tasks.storage.place import Place, StorageError, in_parallel
from tasks.storage.working_folder import clear_dead_working_folders

COMMIT = "commit.json"
STAGES = "stages"
STAGED_MANIFEST = "manifest.json"
STAGED_VERSION = "earlier"
GRACE_SECONDS = 3.0  # for a live run to get its own commit under way before another steps in


class Commit(Record):
    stage: str
    outputs: list[str]
    stale: list[str]  # files of the earlier result that the new one does not overwrite
    version: str = ""  # the folder in which the earlier result is kept, if it is


class Published(NamedTuple):
    """What a replacement did. Paths are below the destination."""

    manifest: Manifest
    version: str  # where the earlier result is kept; empty if it is not
    deleted: list[str]  # outputs that were replaced or removed, and not kept


def recover_result(job: Job, own: Commit | None = None) -> Manifest | None:
    """Finish any replacement that was cut off, and return the manifest that then stands."""
    clear_dead_working_folders(job.destination)
    deadline = time.monotonic() + GRACE_SECONDS
    while commit := Commit.load(job.scratch / COMMIT):
        if commit == own or time.monotonic() > deadline:
            _apply(job, commit)
            deadline = time.monotonic() + GRACE_SECONDS
        else:
            time.sleep(0.1)
    return load_manifest(job)


def check_names_are_free(job: Job, outputs: list[str]) -> None:
    """Refuse to write over an input, or unasked over a file that no manifest accounts for."""
    for output in outputs:
        if file := _input_within(job, output):
            raise InputError(f"{file} is read by this run and would be replaced by it")
    # Look at the files first: if another run put them there, its commit or manifest exists by now.
    taken = [output for output in outputs if not job.overwrite and files_of(job, output)]
    earlier = recover_result(job) if taken else None
    for output in taken:
        if not earlier or output not in earlier.outputs.values():
            raise InputError(f"{job.destination / output} already exists; --overwrite replaces it")


def replace_result(job: Job, manifest: Manifest, folder: Path, earlier: Manifest | None) -> Published:
    """Make `manifest` and the outputs in `folder` the job's result.

    Nothing changes if another run got there first, or if a sweep finds that `earlier` has been approved.
    """
    new = LocalPlace(folder).files().keys()

    def upload(stage: Place) -> None:
        movies = new & outputs_among(new)
        for movie in movies:  # on this thread, where Cancel can interrupt a long upload
            (stage / movie).take_resuming(folder / movie, job.scratch / STAGES)
        in_parallel(lambda frame: (stage / frame).take(folder / frame), new - movies)

    def still_wanted() -> bool:
        job.verify()
        return not is_protected(job, earlier)

    standing, published = _replace(job, manifest, new, upload, earlier, still_wanted)
    if not standing or not (job.reason_to_skip(standing) or is_protected(job, standing)):
        raise StorageError(f"another run changed {job.manifest} meanwhile; run again")
    return published if standing == manifest else Published(standing, "", [])


def restore_version(job: Job, version: str) -> Published:
    """Make a copy of an earlier version the result, and keep the present result as the latest version.

    It counts as made by hand, or the next sweep would render the clip again.
    """
    earlier, kept = recover_result(job), replace(job, destination=job.destination / version)
    if not (manifest := load_manifest(kept)):
        raise InputError(f"{kept.manifest} does not exist")
    for output in manifest.outputs.values():
        if not is_complete(kept, manifest, output):
            raise InputError(
                f"{kept.destination / output} is missing or incomplete, so it cannot be restored"
            )
    manifest.made_by = "run"
    new = {name for output in manifest.outputs.values() for name in files_of(kept, output)}

    def copy(stage: Place) -> None:
        in_parallel(lambda name: (kept.destination / name).copy(stage / name), new)

    standing, published = _replace(job, manifest, new, copy, earlier, lambda: True)
    if standing != manifest:
        raise StorageError(f"a run changed {job.manifest} meanwhile; try again")
    return published


def _replace(
    job: Job,
    manifest: Manifest,
    new: Set[str],
    fill: Callable[[Place], None],
    earlier: Manifest | None,
    still_wanted: Callable[[], bool],
) -> tuple[Manifest | None, Published]:
    """Stage the files `new` with `fill`, and commit them if that is then `still_wanted`.

    Returns the manifest that stands afterwards, and what was done if that is this one.
    """
    outputs = outputs_among(new)
    check_names_are_free(job, outputs)  # again: a user may have saved a file there during the render
    dropped = set(earlier.outputs.values() if earlier else ()) - set(manifest.outputs.values())
    displaced = {
        name
        for output in dropped | set(outputs)
        if not _input_within(job, output)
        for name in files_of(job, output)
    }
    commit = Commit(stage=uuid4().hex, outputs=outputs, stale=sorted(displaced - set(new)))
    stage = _stage(job, commit.stage)
    try:
        # The staged manifest is written first, and moved or deleted before anything else is deleted.
        # So as long as it exists, no staged file has been lost.
        (stage / STAGED_MANIFEST).write(manifest.encode())
        fill(stage)
        if earlier and displaced and job.keeps_versions:
            commit.version = next_version(job)
            _stage_version(job, earlier, displaced, stage / STAGED_VERSION)
        if still_wanted() and load_manifest(job) == earlier:
            (job.scratch / COMMIT).create(commit.encode())
    except FileNotFoundError:  # a run that finished meanwhile has cleared the scratch folder
        pass
    standing = recover_result(job, own=commit)
    stage.remove_folder()
    job.scratch.prune()
    return standing, Published(manifest, commit.version, [] if commit.version else outputs_among(displaced))


def discard_chunks(job: Job) -> None:
    job.chunks.remove_folder()
    job.scratch.prune()


def _input_within(job: Job, output: str) -> Place | None:
    """A file that the job reads, and that is or lies in this output."""
    places = (file.place for file in (job.source, *job.inputs.values()))
    return next((place for place in places if place.within(job.destination / output) is not None), None)


def _stage(job: Job, name: str) -> Place:
    return job.scratch / STAGES / name


def _stage_version(job: Job, earlier: Manifest, displaced: set[str], folder: Place) -> None:
    """Copy the whole earlier result. Files that stay in use get real copies, as they may yet be edited."""

    def copy(name: str) -> None:
        (job.destination / name).copy(folder / name, link=name in displaced)

    names = [name for output in earlier.outputs.values() for name in files_of(job, output)]
    in_parallel(copy, [job.manifest.name, *names])


def _apply(job: Job, commit: Commit) -> None:
    named = all(is_output(job, name) for name in commit.outputs + commit.stale)
    if not named or (commit.version and not is_version(job, commit.version)):
        raise InputError(f"{job.scratch / COMMIT} names files that are not this clip's; move it away")
    stage = _stage(job, commit.stage)
    standing = job.manifest.stat()  # looked at first: with the new one still staged, this is the old one
    if (stage / STAGED_MANIFEST).stat():
        if standing:
            job.manifest.remove()
        if commit.version:
            staged, version = stage / STAGED_VERSION, job.destination / commit.version
            in_parallel(lambda n: (staged / n).move(version / n), staged.files().keys() - {job.manifest.name})
            (staged / job.manifest.name).move(version / job.manifest.name)
        in_parallel(lambda name: (job.destination / name).remove(), commit.stale)
        for folder in outputs_among(name for name in commit.stale if "/" in name):
            (job.destination / folder).prune(deep=False)
        for output in commit.outputs:
            move = (stage / output).move if (stage / output).stat() else (stage / output).move_folder
            move(job.destination / output)
        (stage / STAGED_MANIFEST).move(job.manifest)
    job.failure.remove()
    leftovers = job.scratch.files()
    if Commit.load(job.scratch / COMMIT) == commit:  # no other stage can be committed while this one is
        for name in {name.split("/")[1] for name in leftovers if name.startswith(f"{STAGES}/")}:
            (_stage(job, name) / STAGED_MANIFEST).remove()
        in_parallel(lambda name: (job.scratch / name).remove(), leftovers.keys() - {COMMIT})
        (job.scratch / COMMIT).remove()
        job.scratch.prune()
