"""Reach a finished result from its manifest alone, as the review page does."""

from matting_core.errors import InputError
from tasks.job import Job
from tasks.options import Machine, Options
from tasks.results.files import load_manifest
from tasks.results.manifest import MANIFEST_SUFFIX, Manifest
from tasks.storage.pinned import Pinned
from tasks.storage.place import Entry, Place


def load_result(folder: Place, stem: str, machine: Machine) -> tuple[Job, Manifest]:
    """A result's manifest, and a job that only names its files: the source need no longer exist."""
    job = Job(Pinned(folder / f"{stem}.source", Entry(0, "")), folder, Options(), {}, machine, "run", False)
    if not (manifest := load_manifest(job)):
        raise InputError(f"{folder} no longer holds {stem}{MANIFEST_SUFFIX}")
    return job, manifest
