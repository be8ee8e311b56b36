"""Tell the footage under a swept folder from everything else that lies there."""

import posixpath
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from matting_core.pipeline.naming import split_name
from matting_core.settings import CLIP_SUFFIXES, PICTURE_SUFFIXES
from tasks.job import SCRATCH_PREFIX
from tasks.results.manifest import MANIFEST_SUFFIX
from tasks.results.publish import COMMIT
from tasks.results.versions import VERSION_FOLDER
from tasks.storage.place import Entry, Place

QUIET_SECONDS = 5  # a local file that has not changed for this long has finished arriving
_SYSTEM_FOLDERS = {
    "__MACOSX",
    "@eaDir",
    "$RECYCLE.BIN",
    "#recycle",
    "System Volume Information",
    "lost+found",
}
_OTHER_FOOTAGE = {
    "stills and folders of frames need 'matteflow run'": PICTURE_SUFFIXES,
    "a sweep does not take this ending; try 'matteflow run'": {".3gp", ".3g2", ".f4v", ".gif", ".m2t", ".qt"},
    "this format cannot be read; convert it first": {
        *(".ari", ".arx", ".braw", ".cine", ".crm", ".dng", ".nev", ".r3d"),
        *(".h264", ".h265", ".hevc", ".insv", ".m2v", ".y4m"),
    },
}


def visible(names: Iterable[str], files: Collection[str], destination: str | None) -> list[str]:
    """The names that are neither hidden nor results.

    `files` is the whole listing, and `destination` the sweep's own output folder if it lies within it.
    """
    return sorted(
        name
        for name in names
        if not _is_hidden(name)
        and not (destination and f"{name}/".startswith(f"{destination}/"))
        and not _is_output(name, files)
    )


def is_clip(name: str) -> bool:
    return _suffix(name) in CLIP_SUFFIXES


def other_footage(names: Iterable[str]) -> dict[str, str]:
    """The footage among `names` that a sweep does not take, and why: one entry for each folder and kind."""
    groups = defaultdict[tuple[str, str], list[str]](list)
    for name in names:
        for reason, suffixes in _OTHER_FOOTAGE.items():
            if _suffix(name) in suffixes and not name.lower().endswith(".mask.png"):
                groups[posixpath.dirname(name), reason].append(name)
    return {
        first + f" and {len(rest)} more beside it" * bool(rest): reason
        for (_, reason), (first, *rest) in groups.items()
    }


def still_arriving(root: Place, files: dict[str, Entry]) -> set[str]:
    """The files that are still being written. Those written just now are watched for a moment to tell."""

    def changed(name: str) -> bool:
        try:
            return (root / name).stat() != files[name]
        except OSError:  # its render will name the cause
            return False

    recent = {name: entry for name, entry in files.items() if entry.touched > time.time() - QUIET_SECONDS}
    if recent:
        wait = max(entry.touched for entry in recent.values()) + QUIET_SECONDS - time.time()
        time.sleep(min(max(wait, 0), QUIET_SECONDS))
    return set(filter(changed, recent))


def _suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def _is_hidden(name: str) -> bool:
    """A key with `..` in it is not hidden but wrong, and is left in to be reported."""
    return any(
        (part.startswith(".") and part.strip(".")) or part in _SYSTEM_FOLDERS for part in name.split("/")
    )


def _is_output(name: str, files: Collection[str]) -> bool:
    """Whether a run or sweep wrote this: it is in an earlier version, or its manifest is or will be there."""
    for path in (PurePosixPath(name), PurePosixPath(name).parent):  # a frame's folder is the output
        if not (parts := split_name(path.name)):
            continue
        stem = parts[0]
        marks = path.parent / f"{stem}{MANIFEST_SUFFIX}", path.parent / f"{SCRATCH_PREFIX}{stem}" / COMMIT
        if VERSION_FOLDER.fullmatch("/".join(path.parent.parts[-2:])) or any(str(m) in files for m in marks):
            return True
    return False
