"""The single requests that can be made about one key in S3."""

import base64
import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from fsspec.asyn import sync
from s3fs import S3FileSystem

from tasks.storage.place import Entry, Replaced
from tasks.storage.s3 import Account
from tasks.storage.s3_errors import Refused


@dataclass(frozen=True)
class S3Object:
    bucket: str
    key: str
    account: Account = field(compare=False, repr=False)

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}"

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2] or self.bucket

    def sibling(self, name: str) -> Self:
        """Another key in the same folder."""
        return replace(self, key=self.key.removesuffix(self.name) + name)

    def impatient(self) -> Self:
        """The same key, with requests that raise `Unanswered` instead of waiting out an outage."""
        return replace(self, account=replace(self.account, patient=False))

    def call(self, method: str, **arguments: Any) -> Any:
        """Make one of botocore's requests about this key. A body goes with its MD5."""
        if "Body" in arguments:
            md5 = hashlib.md5(arguments["Body"], usedforsecurity=False)
            arguments["ContentMD5"] = base64.b64encode(md5.digest()).decode()
        return self._call(method, Key=self.key, **arguments)

    def head(self) -> dict[str, Any] | None:
        """The object's headers, or None if there is none."""
        with suppress(FileNotFoundError), self._telling_missing_from_denied():
            return self.call("head_object") if self.key else None
        return None

    def stat(self) -> Entry | None:
        return entry_of(head) if (head := self.head()) else None

    def read(self) -> bytes | None:
        try:
            return self._get()
        except FileNotFoundError:
            return None

    def read_range(self, entry: Entry, start: int, stop: int) -> bytes:
        try:
            return self._get(Range=f"bytes={start}-{stop - 1}", IfMatch=f'"{entry.version}"')
        except FileNotFoundError:
            raise Replaced(f"{self} was deleted while it was being read") from None

    def write(self, data: bytes) -> None:
        self.call("put_object", Body=data)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            self.call("delete_object")

    def starting_with(self, prefix: str, **query: Any) -> Iterator[tuple[str, Entry]]:
        """The bucket's keys that start with `prefix`, in order. Pages are fetched as they are needed."""
        while True:
            page = self._call("list_objects_v2", Prefix=prefix, **query)
            for item in page.get("Contents", ()):
                yield item["Key"], Entry(item["Size"], item["ETag"].strip('"'), _written(item))
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def first_key(self, prefix: str) -> str | None:
        return next((key for key, _ in self.starting_with(prefix, MaxKeys=1)), None)

    def _call(self, method: str, **arguments: Any) -> Any:
        source = arguments.get("CopySource")
        subject = f"copying s3://{source['Bucket']}/{source['Key']} to {self}" if source else str(self)
        return self.account.request(subject, lambda fs: fs.call_s3(method, Bucket=self.bucket, **arguments))

    def _get(self, **arguments: str) -> bytes:
        async def read(body: Any) -> bytes:
            with closing(body):
                return await body.read()

        def get(fs: S3FileSystem) -> bytes:
            reply = fs.call_s3("get_object", Bucket=self.bucket, Key=self.key, **arguments)
            return sync(fs.loop, read, reply["Body"])

        with self._telling_missing_from_denied():
            return self.account.request(str(self), get)

    @contextmanager
    def _telling_missing_from_denied(self) -> Iterator[None]:
        """Raise FileNotFoundError in place of a refusal, if a listing shows that there is no such object.

        A login that is scoped to `in/*` is denied the key `in`, and may be denied any key that is missing.
        And a refused HEAD has no body to say why, whereas a refused listing names the cause.
        """
        try:
            yield
        except Refused as refusal:
            if refusal.status not in (400, 401, 403) or self._is_listed():
                raise
            raise FileNotFoundError(str(self)) from None

    def _is_listed(self) -> bool:
        try:
            return self.first_key(self.key) == self.key
        except Refused:
            self.first_key(f"{self.key}/")  # if only this is allowed, the key names the login's own folder
            return False


def entry_of(head: dict[str, Any]) -> Entry:
    return Entry(head["ContentLength"], head["ETag"].strip('"'), _written(head))


def _written(description: dict[str, Any]) -> int:
    """In whole seconds, which is all that a HEAD gives."""
    return int(when.timestamp()) if (when := description.get("LastModified")) else 0
