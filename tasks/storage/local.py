"""Files on this machine."""

import os
import shutil
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self
from uuid import uuid4

from filelock import FileLock

from tasks.storage.place import Entry, Listing, Place

_ABSENT = (FileNotFoundError, NotADirectoryError)


@dataclass(frozen=True)
class LocalPlace(Place):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return self.path.name

    def _below(self, relative: str) -> Self:
        return type(self)(self.path / relative)

    def within(self, folder: Place) -> str | None:
        path, root = _resolve(self.path), folder.local()
        if root is None or not path.is_relative_to(root := _resolve(root)):
            return None
        return "/".join(path.relative_to(root).parts)

    def stat(self) -> Entry | None:
        try:
            status = self.path.stat()
        except _ABSENT:
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        # A copy may set the modification time back, but not the time of the inode's last change.
        touched = status.st_mtime if os.name == "nt" else status.st_ctime
        return Entry(status.st_size, f"{status.st_size}-{status.st_mtime_ns}", touched)

    def files(self, deep: bool = True) -> dict[str, Entry]:
        return self.listing(deep).files

    def listing(self, deep: bool = True) -> Listing:
        found = Listing({}, {}, {}, [])

        def note(error: OSError) -> None:
            if isinstance(error, _ABSENT):
                return
            if error.filename == str(self.path):
                raise error
            name = Path(error.filename).relative_to(self.path).as_posix()
            found.unlisted[name] = f"this folder cannot be read: {error.strerror}"

        for folder, folders, names in os.walk(self.path, onerror=note):
            prefix = "".join(f"{part}/" for part in Path(folder).relative_to(self.path).parts)
            found.linked_folders.extend(prefix + it for it in folders if os.path.islink(Path(folder, it)))
            for name in names:
                path = Path(folder, name)
                try:
                    if entry := LocalPlace(path).stat():
                        found.files[prefix + name] = entry
                    elif os.path.lexists(path):
                        cause = "it is not a regular file" if path.exists() else "it is a link to nothing"
                        found.odd_files[prefix + name] = cause
                except OSError as error:
                    found.odd_files[prefix + name] = f"it cannot be read: {error.strerror}"
            if not deep:
                break
        return found

    def is_folder(self) -> bool:
        return self.path.is_dir()

    def read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except _ABSENT:
            return None

    def open(self, entry: Entry) -> BinaryIO:
        return self.path.open("rb")

    def write(self, data: bytes) -> None:
        draft = self.path.with_name(f".{uuid4().hex}.draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            self.take(draft)
        finally:
            draft.unlink(missing_ok=True)

    def create(self, data: bytes) -> None:
        # A hard link would do this in one step, but camera cards and network shares have none.
        lock = self.path.with_suffix(".lock")
        with FileLock(lock):
            if not self.path.exists():
                self.write(data)
        with suppress(OSError):
            lock.unlink()

    def take(self, path: Path) -> None:
        _flush(path)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        path.replace(self.path)

    def copy(self, target: Self, link: bool = False) -> None:
        target.path.parent.mkdir(parents=True, exist_ok=True)
        if link:
            with suppress(OSError):  # camera cards and network shares have no hard links
                return os.link(_resolve(self.path), target.path)
        shutil.copyfile(self.path, target.path)
        _flush(target.path)

    def move(self, target: Self) -> None:
        target.path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            self.path.replace(target.path)

    def move_folder(self, target: Self) -> None:
        try:
            self.path.rename(target.path)
        except OSError:  # the target has files in it
            super().move_folder(target)

    def remove(self) -> None:
        with suppress(*_ABSENT):
            self.path.unlink()

    def remove_folder(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def prune(self, deep: bool = True) -> None:
        for folder in [found for found, _, _ in os.walk(self.path, topdown=False)] if deep else [self.path]:
            with suppress(OSError):
                os.rmdir(folder)

    def local(self) -> Path:
        return self.path


def _resolve(path: Path) -> Path:
    """`Path.resolve` raises at a loop of links."""
    return Path(os.path.realpath(path))


def _flush(path: Path) -> None:
    """Write a file through to the disk, or a power cut could leave it empty after it has been renamed."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
