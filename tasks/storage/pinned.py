"""An input as it was when a run began, so that a replaced file never yields a mixed render."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, BinaryIO, Self

from matting_core.errors import InputError
from matting_core.settings import PICTURE_SUFFIXES
from tasks.storage.place import Entry, Place, Replaced, in_parallel


def digest(*values: Any) -> str:
    """A short, stable name for JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


class Pinned:
    """One version of a file, or of a folder of frames or checkpoints. The core can read it as a `Source`.

    It is not a dataclass, because Prefect would walk through every frame's entry at each task call.
    """

    def __init__(self, place: Place, content: Entry | dict[str, Entry], weights: bool = False) -> None:
        self.place, self.content, self.weights = place, content, weights
        if isinstance(content, Entry):
            self.version = content.version
        else:
            self.version = digest({name: entry.version for name, entry in content.items()})

    def __str__(self) -> str:
        return str(self.place)

    @classmethod
    def now(cls, place: Place, weights: bool = False) -> Self:
        """Pin the present version. A folder stands for its frames, or with `weights` for its checkpoints."""
        if content := _look(place, weights):
            return cls(place, content, weights)
        kind = "checkpoints" if weights else "frames"
        raise InputError(f"{place}: there is no such file, or folder of {kind}")

    def verify(self) -> None:
        """Fail if this is no longer the present version."""
        if Pinned(self.place, _look(self.place, self.weights)).version != self.version:
            raise Replaced(f"{self.place} changed during the run; run again")

    def fetch(self, folder: Path) -> Path:
        """A path on this machine: the file itself, or else a copy in `folder`."""
        if path := self.place.local():
            return path
        if isinstance(self.content, Entry):
            folder.mkdir(parents=True, exist_ok=True)
            with self.open() as remote, (folder / self.name).open("wb") as copy:
                shutil.copyfileobj(remote, copy, 32 * 2**20)
        else:
            in_parallel(lambda frame: frame.fetch(folder / self.name), self.iterdir())
        return folder / self.name

    @property
    def name(self) -> str:
        return self.place.name

    @property
    def entries(self) -> list[Entry]:
        """The file's own entry, or those of the folder's files."""
        return [self.content] if isinstance(self.content, Entry) else list(self.content.values())

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.entries)

    def is_dir(self) -> bool:
        return not isinstance(self.content, Entry)

    def open(self, mode: str = "rb") -> BinaryIO:
        assert isinstance(self.content, Entry)
        return self.place.open(self.content)

    def iterdir(self) -> Iterator["Pinned"]:
        assert not isinstance(self.content, Entry)
        return (self / name for name in self.content)

    def __truediv__(self, name: str) -> "Pinned":
        assert not isinstance(self.content, Entry)
        return Pinned(self.place / name, self.content[name])


def _look(place: Place, weights: bool) -> Entry | dict[str, Entry]:
    suffixes = [".safetensors"] if weights else PICTURE_SUFFIXES
    return place.stat() or {
        name: entry
        for name, entry in place.files(deep=False).items()
        if PurePath(name).suffix.lower() in suffixes and not name.startswith(".")
    }
