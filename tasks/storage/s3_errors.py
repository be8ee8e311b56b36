"""Turn the failures of s3fs and botocore into errors that name their cause."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import botocore.exceptions

from tasks.storage.place import Replaced, StorageError

_DROPPED = (
    botocore.exceptions.ConnectionError,
    botocore.exceptions.HTTPClientError,
    botocore.exceptions.IncompleteReadError,
    aiohttp.ClientError,
    ConnectionError,
    TimeoutError,
)
_FAILURES = (OSError, botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError, aiohttp.ClientError)
_BUSY_STATUSES = (408, 429, 500, 502, 503, 504)
_BUSY_CODES = ("RequestTimeout", "ConditionalRequestConflict", "InternalError")
_ARCHIVED_CODES = ("InvalidObjectState", "ObjectNotInActiveTierError")
_EXPIRED_CODES = ("ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired")
_EXPIRED_SSO = (botocore.exceptions.TokenRetrievalError, botocore.exceptions.UnauthorizedSSOTokenError)


class Unanswered(StorageError):
    """The server is unreachable or busy, so the same request may succeed later."""


class Expired(StorageError):
    """The login's temporary token is no longer valid."""


class Refused(StorageError):
    """The server answered with an error, which has an HTTP status and an S3 code."""

    def __init__(self, message: str, status: int = 0, code: str = "") -> None:
        super().__init__(message)
        self.status, self.code = status, code

    @property
    def unsupported(self) -> bool:
        """Whether the server may just lack the feature. Servers do not agree on how to say so."""
        return self.status in (400, 405, 501)


@contextmanager
def explained(subject: str) -> Iterator[None]:
    """A missing key or upload raises FileNotFoundError, and every other failure a StorageError."""
    try:
        yield
    except _FAILURES as error:
        raise _explain(subject, error) from None
    except RuntimeError as error:  # botocore has no class for a token past its stated expiry
        if "credentials are still expired" not in str(error):
            raise
        raise _expired(subject) from None


def _explain(subject: str, error: Exception) -> Exception:
    # s3fs keeps the server's reply as the cause of its own error.
    reply = getattr(error.__cause__, "response", None) or getattr(error, "response", None) or {}
    status = reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    code = reply.get("Error", {}).get("Code", "")
    if isinstance(error, _DROPPED) or code in _BUSY_CODES or status in _BUSY_STATUSES:
        return Unanswered(f"{subject}: the S3 server does not answer ({error})")
    if code == "NoSuchBucket":
        return StorageError(f"{subject}: there is no such bucket")
    if isinstance(error, FileNotFoundError):
        return error
    if status == 412:
        return Replaced(f"{subject} was replaced while it was being read; run again")
    if code in _ARCHIVED_CODES:
        return StorageError(f"{subject}: the object is archived; restore it from cold storage and run again")
    if code in _EXPIRED_CODES or isinstance(error, _EXPIRED_SSO):
        return _expired(subject)
    if isinstance(error, botocore.exceptions.NoCredentialsError):
        return StorageError(f"{subject}: no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    if status in (401, 403):  # the server's own words may quote the access key
        denial = f"access was denied ({code}); check the credentials and their rights"
        return Refused(f"{subject}: {denial}", status, code)
    return Refused(f"{subject}: {error}", status, code)


def _expired(subject: str) -> Expired:
    return Expired(f"{subject}: the login's token has expired; renew it and run again")
