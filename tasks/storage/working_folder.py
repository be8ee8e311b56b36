"""A run's working folder on this machine. A lock marks it as in use, so a dead run's can be cleared away."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from tasks.storage.place import Place

PREFIX = ".matteflow.work."
START_SECONDS = 60


@contextmanager
def working_folder(destination: Place) -> Iterator[Path]:
    """An empty folder, on a local destination's own disk so that results are renamed into place."""
    clear_dead_working_folders(destination)
    folder = _parent(destination) / f"{PREFIX}{uuid4().hex}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _holding(folder):
        folder.mkdir(mode=0o777 if destination.local() else 0o700)
        yield folder


def clear_dead_working_folders(destination: Place) -> None:
    for name in {path.name.removesuffix(".lock") for path in _parent(destination).glob(f"{PREFIX}*")}:
        if _is_starting(_parent(destination) / name):
            continue
        with suppress(OSError), _holding(_parent(destination) / name, timeout=0):  # in use, or another user's
            pass


def _is_starting(folder: Path) -> bool:
    """A run makes its lock's file, takes the lock, and only then makes its folder."""
    with suppress(OSError):
        return not folder.exists() and Path(f"{folder}.lock").stat().st_mtime > time.time() - START_SECONDS
    return True


def _parent(destination: Place) -> Path:
    return destination.local() or Path(tempfile.gettempdir())


@contextmanager
def _holding(folder: Path, timeout: float = -1) -> Iterator[None]:
    """Hold the folder's lock, and delete both afterwards."""
    path = folder.with_name(f"{folder.name}.lock")
    lock = FileLock(path)
    lock.acquire(timeout)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        path.unlink(missing_ok=True)
