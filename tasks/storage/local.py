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

from tasks.storage.place import Entry, Place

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
        path, root = self.path.resolve(), folder.local()
        if root is None or not path.is_relative_to(root := root.resolve()):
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
        def complain(error: OSError) -> None:
            if error.filename == str(self.path) and not isinstance(error, _ABSENT):
                raise error

        found: dict[str, Entry] = {}
        for folder, _, names in os.walk(self.path, onerror=complain):
            prefix = "".join(f"{part}/" for part in Path(folder).relative_to(self.path).parts)
            found |= {
                prefix + name: entry for name in names if (entry := LocalPlace(Path(folder, name)).stat())
            }
            if not deep:
                break
        return found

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
        with path.open("rb+") as file:
            os.fsync(file.fileno())  # or a power cut could leave an empty file under the new name
        self.path.parent.mkdir(parents=True, exist_ok=True)
        path.replace(self.path)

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

    def prune(self) -> None:
        for folder, _, _ in os.walk(self.path, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)

    def local(self) -> Path:
        return self.path
