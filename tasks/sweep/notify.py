"""Tell people what a sweep has to report, through a Prefect notification block, and never the same twice."""

import asyncio
import inspect
from contextlib import suppress
from importlib import import_module

from prefect import get_client
from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from pydantic import Field

from matting_core.errors import InputError
from tasks.results.links import REVIEW_PATH, full_url
from tasks.results.manifest import Record
from tasks.results.outcome import Summary
from tasks.sweep.message import compose
from tasks.sweep.triage import Sweep

NOTIFIED = ".matteflow.notified.json"


class _Notified(Record):
    """Kept in the destination, which several swept folders may share."""

    failed: dict[str, dict[str, str]] = Field(default_factory=dict)  # by swept folder, each clip's version
    unsent: dict[str, str] = Field(
        default_factory=dict
    )  # new results whose message was lost, with their flags


def load_block(name: str) -> NotificationBlock:
    """The notification block that is called NAME, or TYPE/NAME."""
    import_module("prefect.blocks.notifications")  # which registers their classes
    wanted = {
        "block_documents": {"name": {"any_": [name.rpartition("/")[2]]}},
        "block_schemas": {"block_capabilities": {"all_": ["notify"]}},
    }
    with get_client(sync_client=True) as client:
        documents = client.request("POST", "/block_documents/filter", json=wanted).json()
    slugs = [f"{it['block_type']['slug']}/{it['name']}" for it in documents]
    if not (slugs := [slug for slug in slugs if f"/{slug}".endswith(f"/{name}")]):
        raise InputError(f"Prefect has no notification block named {name!r}; add one under Blocks in its UI")
    if len(slugs) > 1:
        raise InputError(f"--notify {name} could be {' or '.join(sorted(slugs))}; give one of those")
    with suppress(KeyError, RuntimeError):
        if isinstance(block := Block.load(slugs[0]), NotificationBlock):
            return block
    raise InputError(
        f"the block {slugs[0]} cannot be loaded; is the package that defines its type installed?"
    )


def notify(block: NotificationBlock, sweep: Sweep, summary: Summary) -> str:
    """Send one message, if there is news. If that fails, the next sweep tries again, and this returns why."""
    place, root, before = sweep.out / NOTIFIED, str(sweep.root), _Notified()
    with suppress(InputError):
        before = _Notified.load(place) or before
    reasons = {outcome.clip: outcome.reason for outcome in summary.outcomes if outcome.status == "failed"}
    # A name that is not UTF-8 cannot be stored as it is.
    failed = {ascii(clip): sweep.footage.version(clip) for clip in reasons}
    known = before.failed.get(root, {})
    newly_failed = {
        clip: why for clip, why in reasons.items() if known.get(ascii(clip)) != failed[ascii(clip)]
    }
    fresh, fault = before.unsent | summary.fresh, ""
    if fresh or newly_failed:
        ready = [clip for clip, flags in fresh.items() if not flags]
        to_check = {clip: flags.removeprefix("check this: ") for clip, flags in fresh.items() if flags}
        fault = _send(block, *compose(root, ready, to_check, newly_failed, full_url(REVIEW_PATH)))
    after = (
        _Notified(failed=before.failed, unsent=fresh)
        if fault
        else _Notified(failed=before.failed | {root: failed})
    )
    if after != before:
        place.write(after.encode())
    return fault


def _send(block: NotificationBlock, subject: str, body: str) -> str:
    try:
        with block.raise_on_failure():
            if inspect.iscoroutine(sending := block.notify(body, subject)):
                asyncio.run(sending)
    except Exception as error:  # its text is left out, as that may hold the webhook's secret address
        return f"The message was not delivered ({type(error).__name__}); the next sweep sends it again"
    return ""
