"""What became of a clip, in words for a person."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from matting_core.errors import InputError, Unavailable
from tasks.results.manifest import Manifest
from tasks.storage.place import StorageError


@dataclass(frozen=True)
class Outcome:
    clip: str
    status: Literal["done", "skipped", "failed", "would render"]
    reason: str = ""
    manifest: Manifest | None = None


@dataclass(frozen=True)
class Summary:
    """A whole sweep."""

    outcomes: list[Outcome]
    page: str = ""

    def count(self, status: str) -> int:
        return sum(outcome.status == status for outcome in self.outcomes)

    def __str__(self) -> str:
        first = "would render" if self.count("would render") else "done"
        return ", ".join(f"{self.count(status)} {status}" for status in (first, "skipped", "failed"))

    def rows(self, most_skipped: int = 100) -> list[tuple[str, str, str]]:
        """(clip, status, reason), failures first, and without thousands of finished clips."""
        rows: list[tuple[str, str, str]] = []
        for status in ("failed", "would render", "done", "skipped"):
            rows += [(o.clip, status, o.reason) for o in self.outcomes if o.status == status and not _dull(o)]
        dull = [o for o in self.outcomes if _dull(o)]
        if len(dull) > most_skipped:
            return [*rows, (f"{len(dull)} more clips", "skipped", dull[0].reason)]
        return rows + [(o.clip, o.status, o.reason) for o in dull]


class BadFootage(InputError):
    """The fault lies in the clip, so trying again is of no use until it changes."""


class RunCancelled(InputError):
    """Someone pressed Cancel."""


@contextmanager
def reading_footage() -> Iterator[None]:
    try:
        yield
    except (StorageError, RunCancelled, Unavailable):
        raise
    except InputError as error:
        raise BadFootage(*error.args) from error


class SweepFailed(InputError):
    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.summary = summary


def _dull(outcome: Outcome) -> bool:
    return outcome.reason == "up to date"


def explain(error: Exception) -> str:
    """An error as one line."""
    if isinstance(error, InputError):
        text = str(error)
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        text = f"{type(error).__name__}: {error}"
    return printable(text)


def printable(text: str) -> str:
    """Text on one line, with no control characters or undecodable bytes from a file's name."""
    return "".join(
        c if c.isprintable() or (c.isspace() and c > "\x9f") else " " if c.isspace() else "?" for c in text
    )


def _doubts(manifest: Manifest, most: int) -> str:
    """The shots whose subject was unclear, lost or missing."""
    doubts = [f"frames {shot.first}-{shot.last}: {shot.doubt}" for shot in manifest.shots if shot.doubt]
    return f"check this: {_first_of(doubts, most)}" if doubts else ""


def describe_flags(manifest: Manifest, most: int = 3) -> str:
    flags = sorted(manifest.flags, key=lambda flag: -flag.score)
    faults = _first_of([f"{flag.kind} {flag.start} to {flag.end}" for flag in flags], most)
    return "; ".join(filter(None, [_doubts(manifest, most), faults]))


def _first_of(items: list[str], most: int) -> str:
    return "; ".join(items[:most] + [f"{len(items) - most} more"] * (len(items) > most))
