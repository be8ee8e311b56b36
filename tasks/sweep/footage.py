"""Tell the footage under a swept folder from everything else that lies there."""

import posixpath
import time
from pathlib import PurePosixPath
from typing import get_args

from matting_core.settings import CLIP_SUFFIXES, Output
from tasks.job import SCRATCH_PREFIX
from tasks.results.manifest import MANIFEST_SUFFIX
from tasks.results.publish import COMMIT
from tasks.storage.place import Entry, Place

QUIET_SECONDS = 5  # a local file that has not changed for this long has finished arriving
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "#recycle", "System Volume Information"}


def find_clips(files: dict[str, Entry], destination: str | None) -> list[str]:
    """The clips among `files`. `destination` is the sweep's own output folder, if it lies among them."""
    return sorted(
        name
        for name in files
        if posixpath.splitext(name)[1].lower() in CLIP_SUFFIXES
        and not _is_hidden(name)
        and not (destination and name.startswith(f"{destination}/"))
        and not _is_output(name, files)
    )


def still_arriving(root: Place, files: dict[str, Entry]) -> set[str]:
    """The files that are still being written. Those written just now are watched for a moment to tell."""
    recent = {name: entry for name, entry in files.items() if entry.touched > time.time() - QUIET_SECONDS}
    if recent:
        wait = max(entry.touched for entry in recent.values()) + QUIET_SECONDS - time.time()
        time.sleep(min(max(wait, 0), QUIET_SECONDS))
    return {name for name, entry in recent.items() if (root / name).stat() != entry}


def _is_hidden(name: str) -> bool:
    """A key with `..` in it is not hidden but wrong, and is left in to be reported."""
    return any(
        (part.startswith(".") and part.strip(".")) or part in _SYSTEM_FOLDERS for part in name.split("/")
    )


def _is_output(name: str, files: dict[str, Entry]) -> bool:
    """Whether another run or sweep wrote this: its manifest lies beside it, or is about to."""
    path = PurePosixPath(name)
    stem, _, output = path.name.rpartition("_")
    marks = path.parent / f"{stem}{MANIFEST_SUFFIX}", path.parent / f"{SCRATCH_PREFIX}{stem}" / COMMIT
    return output in get_args(Output) and any(str(mark) in files for mark in marks)
