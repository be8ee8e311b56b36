"""The connection to S3, which retries every request through an outage."""

import random
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from s3fs import S3FileSystem

from tasks.storage.s3_errors import Expired, Unanswered, explained

OUTAGE_SECONDS = 600  # how long to wait for a server that has answered before
FIRST_CONTACT_SECONDS = 2  # one that never has is more likely a wrong address
RENEWAL_SECONDS = 10  # how often at most an expired login is read again

_logged_in: dict[str, float] = {}  # when each login was last read


@dataclass
class Account:
    """A way into S3. It holds a block's name and never a secret, so it can travel to other workers."""

    credentials: str
    answered: bool = False
    patient: bool = True  # whether `request` waits out an outage

    def request[T](self, subject: str, action: Callable[[S3FileSystem], T]) -> T:
        """Run `action`. A missing key raises FileNotFoundError, all else a StorageError about `subject`."""
        attempt = partial(self._attempt, subject, action)
        return self.retry(attempt) if self.patient else attempt()

    def retry[T](self, attempt: Callable[[], T]) -> T:
        """Call `attempt` again, with back-off, for as long as it is worth waiting for the server."""
        deadline = time.monotonic() + (OUTAGE_SECONDS if self.answered else FIRST_CONTACT_SECONDS)
        pause = 0.5
        while True:
            try:
                result = attempt()
            except Unanswered:
                if time.monotonic() > deadline:
                    self.answered = False
                    raise
                if self.answered and pause == 2:  # say it once, when it is more than a blip
                    print(f"S3 does not answer; waiting for up to {OUTAGE_SECONDS} s", file=sys.stderr)
                time.sleep(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, 30)
            else:
                self.answered = True
                return result

    def _attempt[T](self, subject: str, action: Callable[[S3FileSystem], T]) -> T:
        try:
            with explained(subject):
                return action(_filesystem(self.credentials))
        except Expired:  # the credentials file may hold a newer token than the one that was read from it
            if time.monotonic() - _logged_in[self.credentials] > RENEWAL_SECONDS:
                _filesystem.cache_clear()
        with explained(subject):
            return action(_filesystem(self.credentials))


@cache
def account(credentials: str) -> Account:
    return Account(credentials)


@cache
def _filesystem(credentials: str) -> S3FileSystem:
    login = {}
    if credentials:
        from tasks.storage.credentials import load_login

        login = load_login(credentials)
    _logged_in[credentials] = time.monotonic()
    config = {
        "retries": {"mode": "standard", "total_max_attempts": 3},
        # Many servers reject the CRC32 that botocore adds by default. Uploads carry an MD5 instead.
        "request_checksum_calculation": "when_required",
        "response_checksum_validation": "when_required",
    }
    return S3FileSystem(skip_instance_cache=True, config_kwargs=config, **login)
