"""What every kind of storage offers. Names are always literal: nothing here expands a pattern."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePath
from typing import BinaryIO, NamedTuple, Self

from matting_core.errors import InputError


class StorageError(InputError):
    """The storage failed, or a file changed under us. It says nothing about the footage."""


class Replaced(StorageError):
    """A file is not the version that was asked for."""


class Entry(NamedTuple):
    size: int
    version: str  # changes whenever the content does
    touched: float = 0.0  # when it was last written


class Listing(NamedTuple):
    """All that lies in a folder, by relative path. Only a disk has anything but files."""

    files: dict[str, Entry]
    odd_files: dict[str, str]  # broken links, pipes and the like, with what is wrong with each
    unlisted: dict[str, str]  # folders that could not be read, with the cause
    linked_folders: list[str]


class Place(ABC):
    """A file or folder that may or may not exist. Writes are atomic."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    def __truediv__(self, relative: str) -> Self:
        """A place strictly below this one, whatever `relative` holds."""
        native = PurePath(relative)
        if native.anchor or {"", ".", ".."} & {*relative.split("/"), *native.parts}:
            raise InputError(f"{relative!r} is not a plain path below {self}")
        return self._below(check_text(relative))

    @abstractmethod
    def _below(self, relative: str) -> Self: ...

    @abstractmethod
    def within(self, folder: "Place") -> str | None:
        """This place's path below `folder`, links followed: '' if they are the same, None if outside."""

    @abstractmethod
    def stat(self) -> Entry | None:
        """None unless this is a file."""

    @abstractmethod
    def files(self, deep: bool = True) -> dict[str, Entry]:
        """The files in this folder by relative path; empty if there is no such folder."""

    def listing(self) -> Listing:
        """The files in this folder and below, and all that `files` passes over."""
        return Listing(self.files(), {}, {}, [])

    @abstractmethod
    def is_folder(self) -> bool: ...

    @abstractmethod
    def read(self) -> bytes | None:
        """A small file's content, or None."""

    @abstractmethod
    def open(self, entry: Entry) -> BinaryIO:
        """A seekable reader of the version `entry`."""

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    @abstractmethod
    def create(self, data: bytes) -> None:
        """Write unless the file exists. Of several callers at once, one wins."""

    @abstractmethod
    def take(self, path: Path) -> None:
        """Store a local file here. The caller no longer needs it."""

    @abstractmethod
    def copy(self, target: Self, link: bool = False) -> None:
        """Copy this file to a new name. With `link`, the two may share their bytes on disk."""

    @abstractmethod
    def move(self, target: Self) -> None:
        """Move this file over `target`; do nothing if it is gone."""

    @abstractmethod
    def remove(self) -> None:
        """Delete this file if it exists."""

    def take_resuming(self, path: Path, attempts: Self) -> None:
        """`take`, going on from what an earlier run sent to this name in a folder of `attempts`."""
        self.take(path)

    def move_folder(self, target: Self) -> None:
        in_parallel(lambda name: (self / name).move(target / name), self.files())

    def remove_folder(self) -> None:
        in_parallel(lambda name: (self / name).remove(), self.files())

    def prune(self, deep: bool = True) -> None:  # noqa: B027
        """Delete this folder if it is empty, and with `deep` first the empty ones below it. S3 has none."""

    def local(self) -> Path | None:
        """The path, if this place is on this machine."""
        return None


def check_text(name: str) -> str:
    """Python keeps a name's undecodable bytes as lone surrogates, which no JSON record can hold."""
    if re.search("[\ud800-\udfff]", name):
        raise InputError(f"the name {name} is not valid UTF-8; rename it")
    return name


def in_parallel[T, R](work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map over many small storage requests, whose time is mostly latency."""
    pool = ThreadPoolExecutor(8)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
