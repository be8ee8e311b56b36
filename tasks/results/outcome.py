"""What became of a clip, in words for a person."""

from dataclasses import dataclass, field
from typing import Literal

from matting_core.errors import InputError
from tasks.results.manifest import Manifest


@dataclass(frozen=True)
class Outcome:
    clip: str
    status: Literal["done", "skipped", "failed", "would render"]
    reason: str = ""
    manifest: Manifest | None = field(default=None, repr=False)
    outputs: list[str] = field(default_factory=list)  # their paths or URLs
    earlier_version: str = ""  # where the result that was replaced is kept
    deleted: list[str] = field(default_factory=list)  # outputs and earlier versions that are gone
    crashed: bool = False  # it failed because the process that rendered it died

    def changes(self) -> list[str]:
        """A line for each thing that was replaced, which says whether it was kept."""
        kept = [f"Kept the earlier result in {self.earlier_version}"] * bool(self.earlier_version)
        return [printable(line) for line in kept + [f"Deleted the earlier {name}" for name in self.deleted]]


@dataclass(frozen=True)
class Summary:
    """A whole sweep."""

    outcomes: list[Outcome]
    not_taken: dict[str, str] = field(default_factory=dict)  # other footage and stray files, with the reason
    page: str = ""
    fresh: dict[str, str] = field(default_factory=dict)  # the new results, worst first, with what to check
    warning: str = ""

    def count(self, status: str) -> int:
        return sum(outcome.status == status for outcome in self.outcomes)

    def __str__(self) -> str:
        first = "would render" if self.count("would render") else "done"
        return ", ".join(f"{self.count(status)} {status}" for status in (first, "skipped", "failed"))

    def rows(self, most_skipped: int = 100) -> list[tuple[str, str, str]]:
        """(clip, status, reason), failures first, and without thousands of finished clips."""
        rows: list[tuple[str, str, str]] = []
        for status in ("failed", "would render", "done", "skipped"):
            rows += [
                (o.clip, status, o.reason)
                for o in self.outcomes
                if o.status == status and not _is_up_to_date(o)
            ]
        others = [(name, "not taken", reason) for name, reason in self.not_taken.items()]
        if len(others) > most_skipped:
            others[most_skipped:] = [(f"{len(others) - most_skipped} more", "not taken", "")]
        rows += others
        current = [o for o in self.outcomes if _is_up_to_date(o)]
        if len(current) > most_skipped:
            return [*rows, (f"{len(current)} more clips", "skipped", current[0].reason)]
        return rows + [(o.clip, o.status, o.reason) for o in current]


class RunCancelled(InputError):
    """Someone pressed Cancel."""


class SweepFailed(InputError):
    """Some clips of a sweep failed. The message gives the counts, and the first few with their causes."""

    def __init__(self, summary: Summary) -> None:
        super().__init__(summary)
        self.summary = summary

    def __str__(self) -> str:
        failed = [f"{o.clip}: {o.reason}" for o in self.summary.outcomes if o.status == "failed"]
        return printable(f"{self.summary}. {_first_of(failed, 5)}")

    def __repr__(self) -> str:  # which is what Prefect logs
        return f"SweepFailed({str(self)!r})"


def _is_up_to_date(outcome: Outcome) -> bool:
    return outcome.reason == "up to date"


def explain(error: Exception) -> str:
    """An error as one line."""
    if isinstance(error, InputError):
        text = str(error)
    elif isinstance(error, MemoryError):
        text = "this machine ran out of memory"
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        text = f"{type(error).__name__}: {error}"
    return printable(text)


def printable(text: str) -> str:
    """Text on one line, with no control characters or undecodable bytes from a file's name."""
    if text.isprintable():  # a page's thumbnails pass through here
        return text
    return "".join(
        c if c.isprintable() or (c.isspace() and c > "\x9f") else " " if c.isspace() else "?" for c in text
    )


def describe_flags(manifest: Manifest, most: int = 3) -> str:
    """The verdict "check this", with its reasons and the worst stretches; or nothing."""
    doubts = [f"frames {shot.first}-{shot.last}: {shot.doubt}" for shot in manifest.shots if shot.doubt]
    flags = sorted(manifest.flags, key=lambda flag: -flag.score)
    where = _first_of([f"{flag.kind} {flag.start} to {flag.end}" for flag in flags], most)
    if not doubts:  # an earlier release's manifest can have flags alone
        return where and f"check this: {where}"
    return f"check this: {_first_of(doubts, most)}" + (where and f" ({where})")


def _first_of(items: list[str], most: int) -> str:
    return "; ".join(items[:most] + [f"{len(items) - most} more"] * (len(items) > most))
