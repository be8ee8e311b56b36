"""Write an object unless it exists, so that one of several writers wins, on any S3 server.

A server that honours `If-None-Match` decides that itself. On one that rejects or ignores the header, writers
take turns: each puts a claim beside the object, and goes ahead only if a listing shows no other claim.
Of two writers, the one whose claim came later is sure to see both.
"""

import random
import time
from contextlib import suppress
from typing import Literal
from uuid import uuid4

from tasks.storage.place import Replaced
from tasks.storage.s3_errors import Refused, Unanswered
from tasks.storage.s3_object import S3Object

CLAIM_SECONDS = 20.0  # a claim that stays for longer is taken to be a dead writer's
LONGEST_PAUSE = 1.0  # in seconds, between the tries of writers that are in each other's way

Support = Literal["honoured", "ignored", "rejected"]
_support: dict[tuple[str, str], Support] = {}  # for If-None-Match, by credentials and bucket


def create(target: S3Object, data: bytes) -> None:
    store = target.account.credentials, target.bucket
    if store not in _support:
        _support[store] = _find_support(target)
    condition = {} if _support[store] == "rejected" else {"IfNoneMatch": "*"}
    with suppress(Replaced):
        if _support[store] == "honoured":
            target.call("put_object", Body=data, **condition)
        else:
            _create_in_turn(target, data, condition)


def _find_support(target: S3Object) -> Support:
    """See what the server does when asked to create an object that exists."""
    probe = target.sibling(f"{target.name}.probe-{uuid4().hex}")
    probe.write(b"")
    try:
        probe.call("put_object", Body=b"", IfNoneMatch="*")
        return "ignored"
    except Replaced:
        return "honoured"
    except Refused as refusal:
        if not refusal.unsupported:
            raise
        return "rejected"
    finally:
        probe.delete()


def _create_in_turn(target: S3Object, data: bytes, condition: dict[str, str]) -> None:
    first_seen: dict[str, float] = {}
    # After an outage the turn starts again, as its claim may have been taken for dead meanwhile.
    while rivals := target.account.retry(lambda: _take_turn(target, data, condition)):
        for name in rivals:
            if time.monotonic() - first_seen.setdefault(name, time.monotonic()) > CLAIM_SECONDS:
                target.sibling(name).delete()
        time.sleep(random.uniform(0, LONGEST_PAUSE))


def _take_turn(target: S3Object, data: bytes, condition: dict[str, str]) -> set[str]:
    """Try once. Returns the names of the claims that were in the way, or none if the object now exists."""
    target, start = target.impatient(), time.monotonic()
    claim = target.sibling(f"{target.name}.claim-{uuid4().hex}")
    try:
        claim.write(b"")
        claims = {key.rpartition("/")[2] for key, _ in target.starting_with(f"{target.key}.claim-")}
        if target.stat():  # looked at last, because a writer withdraws its claim only after it has written
            return set()
        if rivals := claims - {claim.name}:
            return rivals
        if not claims or time.monotonic() - start > CLAIM_SECONDS / 2:
            raise Unanswered(f"{target}: the S3 server is too slow to list a new object")
        target.call("put_object", Body=data, **condition)
        return set()
    finally:
        claim.delete()
