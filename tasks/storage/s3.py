"""Objects in S3, with every request retried through an outage."""

import io
import random
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar

import aiohttp
import botocore.exceptions
from fsspec.asyn import sync
from s3fs import S3FileSystem

from tasks.storage.place import Entry, Place, Replaced, StorageError

T = TypeVar("T")

OUTAGE_SECONDS = 600  # how long to wait for a server that has answered before
FIRST_CONTACT_SECONDS = 2  # one that never has is more likely a wrong address
# Small blocks waste little at a chunk's ends, and large ones spare a large file many round trips.
SMALLEST_BLOCK, LARGEST_BLOCK = 2**17, 2**22
_DROPPED = (
    botocore.exceptions.ConnectionError,
    botocore.exceptions.HTTPClientError,
    botocore.exceptions.IncompleteReadError,
    aiohttp.ClientError,
    ConnectionError,
    TimeoutError,
)
_FAILURES = (OSError, botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError, aiohttp.ClientError)


@dataclass
class Account:
    """A way into S3. It holds a block's name and never a secret, so it can travel to other workers."""

    credentials: str
    answered: bool = False

    def request(self, place: Place, action: Callable[[S3FileSystem], T]) -> T:
        """Run `action`, with back-off. A missing key raises FileNotFoundError, all else StorageError."""
        deadline = time.monotonic() + (OUTAGE_SECONDS if self.answered else FIRST_CONTACT_SECONDS)
        pause = 0.5
        while True:
            try:
                result = action(_filesystem(self.credentials))
            except _FAILURES as error:
                if not _is_transient(error):
                    raise _explain(place, error) from None
                if time.monotonic() > deadline:
                    self.answered = False
                    raise StorageError(f"{place}: the S3 server does not answer ({error})") from None
                if self.answered and pause == 2:  # say it once, when it is more than a blip
                    print(f"S3 does not answer; waiting for up to {OUTAGE_SECONDS} s", file=sys.stderr)
                time.sleep(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, 30)
            else:
                self.answered = True
                return result


@cache
def account(credentials: str) -> Account:
    return Account(credentials)


@cache
def _filesystem(credentials: str) -> S3FileSystem:
    login = {}
    if credentials:
        from tasks.storage.credentials import load_login

        login = load_login(credentials)
    # botocore's few quick retries save the finished parts of a large upload from a passing fault.
    config = {"retries": {"mode": "standard", "total_max_attempts": 3}}
    return S3FileSystem(use_listings_cache=False, max_concurrency=4, config_kwargs=config, **login)


def _reply(error: BaseException) -> tuple[int, str]:
    """The HTTP status and S3 code behind an error, which s3fs keeps as its cause."""
    response = getattr(error.__cause__, "response", None) or getattr(error, "response", None) or {}
    return response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0), response.get("Error", {}).get(
        "Code", ""
    )


def _is_transient(error: BaseException) -> bool:
    status, code = _reply(error)
    busy = code in ("RequestTimeout", "ConditionalRequestConflict", "InternalError")
    return isinstance(error, _DROPPED) or busy or status in (408, 429, 500, 502, 503, 504)


def _explain(place: Place, error: BaseException) -> BaseException:
    status, code = _reply(error)
    if code == "NoSuchBucket":
        return StorageError(f"{place}: there is no such bucket")
    if isinstance(error, FileNotFoundError):
        return error
    if status == 412:
        return Replaced(f"{place} was replaced while it was being read; run again")
    if status in (401, 403):  # the server's own words may quote the access key
        return StorageError(f"{place}: access was denied ({code}); check the credentials and their rights")
    if isinstance(error, botocore.exceptions.NoCredentialsError):
        return StorageError(f"{place}: no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    return StorageError(f"{place}: {error}")


@dataclass(frozen=True)
class S3Place(Place):
    bucket: str
    key: str
    account: Account = field(compare=False, repr=False)

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}"

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2] or self.bucket

    @property
    def _prefix(self) -> str:
        return self.key and f"{self.key}/"

    def _below(self, relative: str) -> Self:
        return type(self)(self.bucket, self._prefix + relative, self.account)

    def _call(self, method: str, **arguments: Any) -> Any:
        return self.account.request(self, lambda fs: fs.call_s3(method, Bucket=self.bucket, **arguments))

    def _get(self, **arguments: str) -> bytes:
        async def read(body: Any) -> bytes:
            with closing(body):
                return await body.read()

        def get(fs: S3FileSystem) -> bytes:
            reply = fs.call_s3("get_object", Bucket=self.bucket, Key=self.key, **arguments)
            return sync(fs.loop, read, reply["Body"])

        return self.account.request(self, get)

    def within(self, folder: Place) -> str | None:
        if not isinstance(folder, S3Place) or folder.bucket != self.bucket:
            return None
        return self._prefix[len(folder._prefix) : -1] if self._prefix.startswith(folder._prefix) else None

    def stat(self) -> Entry | None:
        with suppress(FileNotFoundError):
            if self.key:
                head = self._call("head_object", Key=self.key)
                return Entry(head["ContentLength"], head["ETag"].strip('"'))
        return None

    def files(self, deep: bool = True) -> dict[str, Entry]:
        query = {"Prefix": self._prefix} | ({} if deep else {"Delimiter": "/"})
        found = {}
        while True:
            page = self._call("list_objects_v2", **query)
            for item in page.get("Contents", ()):
                if not item["Key"].endswith("/"):  # consoles mark folders with empty objects
                    found[item["Key"][len(self._prefix) :]] = Entry(item["Size"], item["ETag"].strip('"'))
            if not page.get("IsTruncated"):
                return found
            query["ContinuationToken"] = page["NextContinuationToken"]

    def is_folder(self) -> bool:
        """True of a bucket, and of a prefix that holds an object or a console's mark of a folder."""
        return not self.key or "Contents" in self._call("list_objects_v2", Prefix=self._prefix, MaxKeys=1)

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

    def open(self, entry: Entry) -> BinaryIO:
        return io.BufferedReader(_Reader(self, entry))

    def write(self, data: bytes) -> None:
        self._call("put_object", Key=self.key, Body=data)

    def create(self, data: bytes) -> None:
        with suppress(Replaced):
            self._call("put_object", Key=self.key, Body=data, IfNoneMatch="*")

    def take(self, path: Path) -> None:
        self.account.request(self, lambda fs: fs.put_file(str(path), str(self)))
        path.unlink()

    def copy(self, target: Self, link: bool = False) -> None:
        self.account.request(self, lambda fs: fs.cp_file(str(self), str(target)))

    def move(self, target: Self) -> None:
        with suppress(FileNotFoundError):
            self.copy(target)
            self.remove()

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            self._call("delete_object", Key=self.key)


@lru_cache(maxsize=32)
def _block(place: S3Place, entry: Entry, start: int, length: int) -> bytes:
    """Kept across readers, because every chunk of a clip starts by reading the same header and index."""
    return place.read_range(entry, start, min(start + length, entry.size))


class _Reader(io.RawIOBase):
    """One version of an object. Long reads go straight to the server; short ones share cached blocks."""

    def __init__(self, place: S3Place, entry: Entry) -> None:
        self.place, self.entry, self.position = place, entry, 0
        self.block = min(max(entry.size // 256, SMALLEST_BLOCK), LARGEST_BLOCK)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.entry.size)[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        start, stop = self.position, min(self.position + len(buffer), self.entry.size)
        if start >= stop:
            return 0
        if len(buffer) > LARGEST_BLOCK:
            data = self.place.read_range(self.entry, start, stop)
        else:
            offset = start % self.block
            data = _block(self.place, self.entry, start - offset, self.block)[offset : offset + stop - start]
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
