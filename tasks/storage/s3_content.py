"""The two things that an object in S3 can be filled with: a local file, and another object."""

import hashlib
import mimetypes
from functools import cached_property
from pathlib import Path
from typing import Any

from tasks.storage.place import Replaced
from tasks.storage.s3_errors import Refused
from tasks.storage.s3_object import S3Object, entry_of

_COPIED_HEADERS = ("CacheControl", "ContentDisposition", "ContentEncoding", "ContentType", "Metadata")


class FileContent:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.size, self._status = path.stat().st_size, self._stat()
        kind, _ = mimetypes.guess_type(path)
        self.headers: dict[str, Any] = {"ContentType": kind} if kind else {}

    @cached_property
    def identity(self) -> str:
        """A digest of the bytes, since the next run makes the file anew, under another path."""
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def send_whole(self, target: S3Object) -> None:
        target.call("put_object", Body=self.path.read_bytes(), **self.headers)

    def send_part(self, target: S3Object, span: range, **part: Any) -> str:
        with self.path.open("rb") as file:
            file.seek(span.start)
            data = file.read(len(span))
        self.verify()  # or a later run might take this part for one of the bytes that were digested
        return target.call("upload_part", Body=data, **part)["ETag"]

    def verify(self) -> None:
        if self._stat() != self._status:
            raise Replaced(f"{self.path} changed while it was being uploaded; run again")

    def _stat(self) -> tuple[int, int, int]:
        status = self.path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns


class ObjectContent:
    """The server copies it if it can. If it cannot copy parts, they pass through this machine."""

    def __init__(self, source: S3Object) -> None:
        if not (head := source.head()):
            raise FileNotFoundError(str(source))
        self.source, self.entry = source, entry_of(head)
        self.size, self.identity = self.entry.size, f"{source} {self.entry.version}"
        self.headers = {name: head[name] for name in _COPIED_HEADERS if name in head}
        self._address = {"Bucket": source.bucket, "Key": source.key}
        self._server_copies_parts = True

    def send_whole(self, target: S3Object) -> None:
        target.call("copy_object", CopySource=self._address)

    def send_part(self, target: S3Object, span: range, **part: Any) -> str:
        if self._server_copies_parts and (etag := self._copy_part(target, span, **part)):
            return etag
        self._server_copies_parts = False
        data = self.source.impatient().read_range(self.entry, span.start, span.stop)
        return target.call("upload_part", Body=data, **part)["ETag"]

    def verify(self) -> None:
        if not (entry := self.source.stat()):
            raise FileNotFoundError(str(self.source))
        if entry != self.entry:
            raise Replaced(f"{self.source} was replaced while it was being copied; run again")

    def _copy_part(self, target: S3Object, span: range, **part: Any) -> str | None:
        """The part's ETag, or None if the server rejects the request or takes it for an empty upload."""
        extent = f"bytes={span.start}-{span.stop - 1}"
        try:
            reply = target.call("upload_part_copy", CopySource=self._address, CopySourceRange=extent, **part)
        except Refused as refusal:
            if refusal.unsupported:
                return None
            raise
        return reply.get("CopyPartResult", {}).get("ETag")
