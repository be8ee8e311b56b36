"""Whether footage has finished arriving."""

import time
from itertools import pairwise

from matting_core.errors import InputError
from matting_core.media.sequence import MissingFrames, find_frames
from tasks.storage.pinned import Pinned
from tasks.storage.place import in_parallel

QUIET_SECONDS = 5  # a local file, or a folder of frames, that has not changed for this long may have arrived
LONGEST_QUIET = 600  # that is asked of frames which come slowly
LONGEST_WATCH = 15  # for which a sweep holds up its other clips
GAP_SECONDS = 3600  # after its last frame came, for which a folder's missing frames may still come


def awaited_frames(source: Pinned) -> str | None:
    """What a folder of frames lacks but may yet get. Fails if it is not one run of frames and will not be."""
    try:
        find_frames(source)
    except MissingFrames as error:
        if time.time() < _touched(source)[-1] + GAP_SECONDS:
            return f"still arriving: {error}"
        raise
    except InputError as error:
        raise InputError(f"{error}; if they are stills, set no_sequences") from None
    return None


def still_arriving(sources: dict[str, Pinned]) -> set[str]:
    """The footage that is still being written. What was written just now is watched for a moment to tell."""
    # A movie or a still in S3 appears whole.
    waits = {name: _until_quiet(it) for name, it in sources.items() if it.is_dir() or it.place.local()}
    watched = [name for name, wait in waits.items() if wait <= LONGEST_WATCH]
    time.sleep(max([0, *(waits[name] for name in watched)]))
    changed = dict(zip(watched, in_parallel(_has_changed, map(sources.__getitem__, watched)), strict=True))
    return {name for name in waits if changed.get(name, True)}


def _until_quiet(source: Pinned) -> float:
    """The seconds for which the source must yet stay as it is. Frames get thrice the pauses between them."""
    touched = _touched(source)[-20:]
    pauses = sorted(later - earlier for earlier, later in pairwise(touched))
    pause = min(pauses[-2:], default=0)  # the longest may only be the time until one frame was replaced
    quiet = min(max(3 * pause, QUIET_SECONDS), LONGEST_QUIET)
    return quiet - max(time.time() - touched[-1], 0)  # the storage's clock may be ahead


def _touched(source: Pinned) -> list[float]:
    return sorted(entry.touched for entry in source.entries)


def _has_changed(source: Pinned) -> bool:
    """Also if it has only been touched: a copy may set a file's size and modification time beforehand."""
    try:
        return _touched(now := Pinned.now(source.place)) != _touched(source) or now.version != source.version
    except (InputError, OSError):  # its render will name the cause
        return False
