"""Objects and prefixes in S3, as files and folders."""

import io
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Self

from tasks.storage import s3_create, s3_multipart
from tasks.storage.place import Entry, Place, Replaced, StorageError
from tasks.storage.s3_content import FileContent, ObjectContent
from tasks.storage.s3_errors import Refused
from tasks.storage.s3_object import S3Object
from tasks.storage.s3_reader import Reader


class S3Place(S3Object, Place):
    @property
    def _prefix(self) -> str:
        return self.key and f"{self.key}/"

    def _below(self, relative: str) -> Self:
        return type(self)(self.bucket, self._prefix + relative, self.account)

    def within(self, folder: Place) -> str | None:
        if not isinstance(folder, S3Place) or folder.bucket != self.bucket:
            return None
        return self._prefix[len(folder._prefix) : -1] if self._prefix.startswith(folder._prefix) else None

    def files(self, deep: bool = True) -> dict[str, Entry]:
        found = self.starting_with(self._prefix, **({} if deep else {"Delimiter": "/"}))
        # Consoles mark folders with empty objects.
        return {key[len(self._prefix) :]: entry for key, entry in found if not key.endswith("/")}

    def is_folder(self) -> bool:
        """True of a bucket, and of a prefix that holds an object or a console's mark of a folder."""
        return not self.key or self.first_key(self._prefix) is not None

    def open(self, entry: Entry) -> BinaryIO:
        return io.BufferedReader(Reader(self, entry))

    def create(self, data: bytes) -> None:
        s3_create.create(self, data)

    def take(self, path: Path) -> None:
        s3_multipart.fill(self, FileContent(path))
        path.unlink()

    def take_resuming(self, path: Path, attempts: Self) -> None:
        content = FileContent(path)
        if content.size > s3_multipart.WHOLE_BYTES and self._resume(content, attempts):
            path.unlink()
        else:
            self.take(path)

    def copy(self, target: Self, link: bool = False) -> None:
        self._copy(target, resumable=False)

    def move(self, target: Self) -> None:
        with suppress(FileNotFoundError):
            self._copy(target, resumable=True)  # the next run repeats a move that was cut off
            self.remove()

    def remove(self) -> None:
        if s3_multipart.is_note(self.name):
            s3_multipart.discard(self)
        else:
            self.delete()

    def _resume(self, content: FileContent, attempts: Self) -> bool:
        """Finish an earlier attempt's upload of the same bytes, and copy that here. False if there is none.

        An upload cannot change its key. Its own run may still be alive, so the object is also left there.
        """
        for folder in {name.partition("/")[0] for name in attempts.files()}:
            earlier = attempts / folder / self.name
            if earlier != self and s3_multipart.was_begun(earlier, content):
                s3_multipart.fill(earlier, content, resumable=True)
                with suppress(FileNotFoundError, Replaced):  # its own run has moved it on
                    earlier.copy(self)
                    return True
        return False

    def _copy(self, target: Self, resumable: bool) -> None:
        """Raises FileNotFoundError if this object is gone, and for no other cause."""
        content = ObjectContent(self)
        try:
            s3_multipart.fill(target, content, resumable)
        except (FileNotFoundError, Refused, Replaced) as error:
            content.verify()  # servers have many ways to say that the source of a copy is gone
            if isinstance(error, FileNotFoundError):
                raise StorageError(f"{self} could not be copied to {target}: {error}") from None
            raise
