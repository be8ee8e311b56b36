"""The core's store, kept in the destination."""

from contextlib import suppress
from pathlib import Path

from matting_core.tracking.store import Folder
from tasks.storage.place import Place


class CachedStore:
    """Files in the destination, with a copy on this machine in case another run finishes and clears them."""

    lasting = True

    def __init__(self, place: Place, folder: Path) -> None:
        self.place, self.copy = place, Folder(folder)

    def read(self, name: str) -> bytes | None:
        if (data := self.copy.read(name)) is None and (data := (self.place / name).read()) is not None:
            self.copy.write(name, data)
        return data

    def write(self, name: str, data: bytes) -> None:
        self.copy.write(name, data)
        with suppress(FileNotFoundError):  # a run that has just finished is clearing the scratch folder
            (self.place / name).write(data)
