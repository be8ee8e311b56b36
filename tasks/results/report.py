"""What a person sees of a run: its log and its artifacts in the Prefect UI."""

import base64
import logging
import re
from collections.abc import Iterable, Sequence

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from matting_core.parsing import unquote
from matting_core.subject.shot import Shot
from tasks.job import Job
from tasks.results.links import REVIEW_PATH, clip_path, full_url
from tasks.results.manifest import Manifest, checked_picture, worst_first
from tasks.results.outcome import Outcome, Summary, describe_flags, printable
from tasks.results.server import BackgroundRequest
from tasks.storage.place import Place

MAX_SHEETS = 12
MAX_THUMBNAILS = 200  # in an artifact; the page in the destination has them all
MAX_WORD = 30  # characters; the UI breaks no word, however far it overflows


def run_name(location: object) -> str:
    """The last part of a path or URL, as it was given to a flow."""
    return printable(re.split(r"[/\\]", unquote(str(location)).rstrip("/\\"))[-1]) or "/"


def log_outcome(outcome: Outcome) -> None:
    """Put what became of a clip in the current run's log: why it failed, or where its outputs are."""
    log = get_run_logger()
    headline = printable(": ".join(filter(None, [outcome.clip, outcome.status, outcome.reason])))
    lines = [headline, *(f"Output: {printable(output)}" for output in outcome.outputs), *outcome.changes()]
    log.log(logging.ERROR if outcome.status == "failed" else logging.INFO, "%s", "\n".join(lines))


def report_clip(job: Job, manifest: Manifest, sheet: str, seconds: dict[str, float], note: str = "") -> None:
    """The artifact with a clip's contact sheet, outputs, shots and flags. It and the log link to its page."""
    get_run_logger().info("Review: %s", full_url(clip_path(job.manifest)))
    outputs = [(kind, job.destination / name) for kind, name in manifest.outputs.items()]
    moments = [(m.timecode, m.frame, m.kind, m.score) for m in manifest.worth_checking]
    flags = [(flag.kind, flag.start, flag.end, flag.score) for flag in manifest.flags]
    shots = [(f"{s.first}-{s.last}", s.subject, s.status, s.doubt) for s in manifest.shots]
    parts = [
        f"# {_literal(job.name)}",
        note,
        f"[Watch, fix and approve it on the review page]({clip_path(job.manifest)})",
        f"![Contact sheet]({checked_picture(sheet)})",
        "## Outputs",
        _table(("Output", "Location"), [*outputs, ("manifest", job.manifest)]),
        "## Shots",
        _table(("Frames", "Subject", "Status", "Because"), shots),
        "## Frames most worth checking",
        _table(("Timecode", "Frame", "For", "Score"), moments) if moments else "None stands out.",
        "## Quality flags",
        _table(("Fault", "From", "To", "Score"), flags) if flags else "None: every score is below 1.",
        "## Time per stage",
        _table(("Stage", "Seconds"), seconds.items()),
    ]
    _send(parts, "Contact sheet and outputs").wait()


def report_sheets(shots: Sequence[Shot], folder: Place) -> BackgroundRequest | None:
    """Start to send the artifact with the numbered sheets in `folder`, those of doubtful shots first."""
    listed = sorted((shot for shot in shots if shot.candidates), key=lambda shot: not shot.doubt)
    parts = ["# Subjects"]
    for shot in listed[:MAX_SHEETS]:
        heading = f"## Frames {shot.first}-{shot.last}" + f": check this, {shot.doubt}" * bool(shot.doubt)
        other = next((n for n in range(1, shot.candidates + 1) if n not in shot.chosen), 1)
        usage = f"To keep number {other}, give `{shot.first}:{other}` as `subject`."
        parts += [heading, usage, f"![Candidates]({data_url((folder / shot.sheet).read() or b'')})"]
    if len(listed) > MAX_SHEETS:
        parts.append(f"`matteflow subjects` draws the other {len(listed) - MAX_SHEETS} shots.")
    return _send(parts, "Subjects to pick from") if listed else None


def report_sweep(summary: Summary, fresh: dict[str, Manifest]) -> None:
    """A sweep's last lines of log, and its artifact, with thumbnails of the `fresh` renders."""
    for name, status, reason in summary.rows():
        if status == "not taken":
            get_run_logger().warning("%s", printable(f"{name}: {status}: {reason}"))
    get_run_logger().info("%s", printable(f"{summary}" + f". Thumbnails: {summary.page}" * bool(fresh)))
    get_run_logger().info("Review: %s", full_url(REVIEW_PATH))
    parts = [
        f"# {summary}",
        f"[Watch, fix and approve the clips on the review page]({REVIEW_PATH})",
        _table(("Clip", "Result", "Reason"), summary.rows(), wrap=True),
    ]
    if fresh:
        parts += ["## New renders, worst first", f"Also in {_literal(summary.page)}"]
    for clip, manifest in worst_first(fresh)[:MAX_THUMBNAILS]:
        caption = f"**{_wrapping(clip)}**: {_literal(describe_flags(manifest)) or 'no flags'}"
        parts += [caption, f"![Thumbnail]({checked_picture(manifest.thumbnail)})"]
    _send(parts, "Clips and thumbnails").join()  # it may be large, and no frame waits for it


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _send(paragraphs: list[str], description: str) -> BackgroundRequest:
    markdown = "\n\n".join(paragraphs)
    return BackgroundRequest(lambda: create_markdown_artifact(markdown, description=description))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], wrap: bool = False) -> str:
    text = _wrapping if wrap else _literal
    lines = [header, ["---"] * len(header), *([text(str(cell)) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _wrapping(text: str) -> str:
    """`_literal`, with zero-width spaces in long words. Those are copied with the text, so not for paths."""
    pieces = re.split(rf"(\S{{{MAX_WORD}}})(?=\S)", text)
    return "".join(_literal(piece) + "&#8203;" * (number % 2) for number, piece in enumerate(pieces))


def _literal(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return re.sub(r"([\\`*_\[\]<>|#!~&$@])", r"\\\1", printable(text))
