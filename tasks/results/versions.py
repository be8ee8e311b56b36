"""Earlier versions of a result: `take_versions/v001/` holds a manifest and its outputs, as they were."""

import re

from tasks.job import Job
from tasks.results.files import is_output
from tasks.storage.place import in_parallel

VERSION_FOLDER = re.compile(r"([^/]+)_versions/v([0-9]{3,9})")  # the clip's stem, and the version's number


def list_versions(job: Job) -> list[str]:
    """The folders of the clip's earlier versions, as paths below the destination, oldest first."""
    parent = f"{job.stem}_versions"
    folders = {f"{parent}/{name.partition('/')[0]}" for name in (job.destination / parent).files()}
    return sorted((folder for folder in folders if is_version(job, folder)), key=version_number)


def is_version(job: Job, folder: str) -> bool:
    match = VERSION_FOLDER.fullmatch(folder)
    return match is not None and match[1] == job.stem


def next_version(job: Job) -> str:
    return f"{job.stem}_versions/v{max(map(version_number, list_versions(job)), default=0) + 1:03}"


def delete_surplus_versions(job: Job) -> list[str]:
    """Delete the oldest versions beyond the job's limit, and return their folders. A user's files stay."""
    if job.max_versions is None:
        return []
    versions = {
        folder: names
        for folder in list_versions(job)
        if (names := [name for name in (job.destination / folder).files() if is_output(job, name)])
    }
    surplus = list(versions)[: max(len(versions) - job.max_versions, 0)]
    for folder in surplus:
        place = job.destination / folder
        (place / job.manifest.name).remove()  # first, so that no manifest lists files that are gone
        in_parallel(lambda file: file.remove(), [place / name for name in versions[folder]])
    (job.destination / f"{job.stem}_versions").prune()
    return surplus


def version_number(folder: str) -> int:
    return int(folder.rpartition("/v")[2])
