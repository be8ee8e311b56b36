"""Fill a large object in parallel parts, going on from those that have already arrived.

Each unfinished upload has a note: a hidden object beside its target, which holds the upload's id. A later
run finds the upload by its note, and whoever clears a folder aborts the uploads whose notes are in it.
S3's own list of uploads would not do. It does not say what an upload is a copy of, and a login that is
scoped to a prefix may not be allowed to read it.
"""

import json
import re
from contextlib import suppress
from typing import Any, Protocol

from tasks.storage.pinned import digest
from tasks.storage.place import Replaced, StorageError, in_parallel
from tasks.storage.s3_errors import Refused, Unanswered
from tasks.storage.s3_object import S3Object

WHOLE_BYTES = 64 * 2**20  # up to this size, one request does it
PART_BYTES = 32 * 2**20
MOST_PARTS = 10_000  # S3's limit
ATTEMPTS = 3
NOTE_PREFIX = ".matteflow.upload."
_TAG = "matteflow-upload"  # in an object's metadata, it names the upload that made the object


class Content(Protocol):
    """What an object is to be filled with."""

    size: int
    headers: dict[str, Any]  # as arguments for botocore

    @property
    def identity(self) -> str:
        """Differs whenever the bytes may."""

    def send_whole(self, target: S3Object) -> None: ...

    def send_part(self, target: S3Object, span: range, **part: Any) -> str:
        """Send the bytes `span` as the part that botocore's arguments `part` name, and return its ETag."""

    def verify(self) -> None:
        """Fail if the content has gone or changed."""


def fill(target: S3Object, content: Content, resumable: bool = False) -> None:
    """Make `target` hold `content`. After a failure, the parts are kept only if it is `resumable`."""
    if content.size <= WHOLE_BYTES:
        return content.send_whole(target)
    upload = _Upload(target, content)
    try:
        upload.finish()
    except BaseException as error:
        if not resumable or isinstance(error, FileNotFoundError | Replaced):  # the content is no more
            with suppress(StorageError):
                discard(upload.note.impatient())
        raise


def was_begun(target: S3Object, content: Content) -> bool:
    """Whether a run has sent some or all of this very content to `target`, in parts."""
    upload = _Upload(target, content)
    return bool(_read_note(upload.note)) or upload.stored_size() == content.size


def split(size: int) -> dict[int, range]:
    """The bytes of each part, by its number. Parts grow so that any size fits into S3's count of them."""
    step = max(PART_BYTES, -(-size // MOST_PARTS))
    return {n: range(start, min(start + step, size)) for n, start in enumerate(range(0, size, step), 1)}


def is_note(name: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(NOTE_PREFIX)}[0-9a-f]+", name))


def discard(note: S3Object) -> None:
    """Abort the upload that a note stands for, and delete the note."""
    if upload := _read_note(note):
        with suppress(FileNotFoundError, Refused):  # it is gone, or the login may not abort it
            note.sibling(upload["name"]).call("abort_multipart_upload", UploadId=upload["id"])
    note.delete()


def _read_note(note: S3Object) -> dict[str, str] | None:
    with suppress(ValueError):
        match json.loads(note.read() or b"null"):
            case {"name": str(name), "id": str(upload_id)} if name and upload_id and "/" not in name:
                return {"name": name, "id": upload_id}
    return None


class _Upload:
    """One multipart upload. Two runs that finish the same replacement may both work on it."""

    def __init__(self, target: S3Object, content: Content) -> None:
        self.target, self.content, self.spans = target, content, split(content.size)
        self.tag = digest(target.key, content.identity, len(self.spans[1]))
        self.note = target.sibling(NOTE_PREFIX + self.tag)
        self.id = ""
        self.etags: dict[int, str] = {}  # of the parts that have arrived

    def finish(self) -> None:
        lost = ""
        for _ in range(ATTEMPTS):
            noted = _read_note(self.note)
            if self.stored_size() == self.content.size:
                break  # another run has completed it, or this one did and the answer was lost
            try:
                if noted and noted["id"] != lost:
                    self._resume(noted["id"])
                else:
                    self._begin()
                while self.etags.keys() != self.spans.keys():
                    self.target.account.retry(self._send_parts)
                self._complete()
                break
            except FileNotFoundError:  # the upload has been completed or aborted, or the content has gone
                self.content.verify()
                lost = self.id
            except Refused as refusal:
                self.content.verify()
                if refusal.code != "InvalidPart":  # which means that another run has sent a part again
                    raise
        else:
            raise StorageError(f"{self.target}: the server keeps losing parts of the upload; run again")
        discard(self.note)

    def _begin(self) -> None:
        metadata = self.content.headers.get("Metadata", {}) | {_TAG: self.tag}
        headers = self.content.headers | {"Metadata": metadata}
        self.id, self.etags = self.target.call("create_multipart_upload", **headers)["UploadId"], {}
        self.note.write(json.dumps({"name": self.target.name, "id": self.id}).encode())

    def _resume(self, upload_id: str) -> None:
        self.id, self.etags = upload_id, {}
        page: dict[str, Any] = {"IsTruncated": True, "NextPartNumberMarker": 0}
        with suppress(Refused):  # a login that may not list the parts has to send them all again
            while page.get("IsTruncated"):
                after = page["NextPartNumberMarker"]
                page = self.target.call("list_parts", UploadId=self.id, PartNumberMarker=after)
                for part in page.get("Parts", ()):
                    if part["Size"] == len(self.spans.get(part["PartNumber"], "")) > 0:
                        self.etags[part["PartNumber"]] = part["ETag"]

    def _send_parts(self) -> None:
        """Send missing parts until one fails. No thread here waits out an outage, so Cancel is quick."""
        target, before = self.target.impatient(), len(self.etags)

        def send(number: int) -> None:
            part = {"UploadId": self.id, "PartNumber": number}
            self.etags[number] = self.content.send_part(target, self.spans[number], **part)

        try:
            in_parallel(send, sorted(self.spans.keys() - self.etags.keys()))
        except Unanswered:
            if len(self.etags) == before:  # with progress, the wait for the server starts afresh
                raise

    def _complete(self) -> None:
        self.content.verify()
        parts = [{"PartNumber": number, "ETag": etag} for number, etag in sorted(self.etags.items())]
        self.target.call("complete_multipart_upload", UploadId=self.id, MultipartUpload={"Parts": parts})
        if (size := self.stored_size()) not in (None, self.content.size):
            raise StorageError(f"{self.target}: the server stored {size} bytes, not {self.content.size}")

    def stored_size(self) -> int | None:
        """The size of the target, if it was made from this content."""
        head = self.target.head() or {}
        return head["ContentLength"] if self.tag in head.get("Metadata", {}).values() else None
