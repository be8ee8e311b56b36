"""What a person sees of a run: its log and artifacts in the Prefect UI, and a sweep's page of thumbnails."""

import base64
import html
import logging
import re
from collections.abc import Iterable, Sequence

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact

from matting_core.parsing import unquote
from matting_core.subject.shot import Shot
from matting_core.tracking.store import Store
from tasks.job import Job
from tasks.results.manifest import Manifest
from tasks.results.outcome import Outcome, Summary, describe_flags, printable
from tasks.results.server import BackgroundRequest

MAX_SHEETS = 12
MAX_THUMBNAILS = 200  # in an artifact; the page in the destination has them all
_PAGE = """<!doctype html>
<meta charset="utf-8">
<title>{title}</title>
<style>
body {{ font: 15px system-ui, sans-serif; margin: 2em; background: #181818; color: #eee }}
main {{ display: flex; flex-wrap: wrap; gap: 1.5em }}
figure {{ margin: 0; width: 640px; max-width: 100%; overflow-wrap: anywhere }}
img {{ max-width: 100% }} em {{ color: #fb4; font-style: normal }} td {{ padding: 0 1.5em 0.3em 0 }}
</style>
<h1>{title}</h1>
<p>{summary}. Worst first; each strip shows source, trimap, alpha and composite at the clip's worst frame.</p>
<table>{failures}</table>
<main>
{figures}
</main>
"""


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
    """The artifact with a clip's contact sheet, outputs, shots and flags."""
    outputs = [(kind, job.destination / name) for kind, name in manifest.outputs.items()]
    moments = [(m.timecode, m.frame, m.kind, m.score) for m in manifest.worth_checking]
    flags = [(flag.kind, flag.start, flag.end, flag.score) for flag in manifest.flags]
    shots = [(f"{s.first}-{s.last}", s.subject, s.status, s.doubt) for s in manifest.shots]
    parts = [
        f"# {_literal(job.source.name)}",
        note,
        f"![Contact sheet]({_picture(sheet)})",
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


def report_sheets(shots: Sequence[Shot], store: Store) -> BackgroundRequest | None:
    """Start to send the artifact with the numbered sheets of subjects, those of doubtful shots first."""
    listed = sorted((shot for shot in shots if shot.candidates), key=lambda shot: not shot.doubt)
    parts = [
        "# Subjects",
        "To keep another, give its number as `subject`, after a frame of its shot: `120:2`.",
    ]
    for shot in listed[:MAX_SHEETS]:
        heading = f"## Frames {shot.first}-{shot.last}" + f": check this, {shot.doubt}" * bool(shot.doubt)
        parts += [heading, f"![Candidates]({data_url(store.read(shot.sheet) or b'')})"]
    if len(listed) > MAX_SHEETS:
        parts.append(f"`matteflow subjects` draws the other {len(listed) - MAX_SHEETS} shots.")
    return _send(parts, "Subjects to pick from") if listed else None


def report_sweep(summary: Summary, fresh: dict[str, Manifest]) -> None:
    """A sweep's last lines of log, and its artifact, with thumbnails of the `fresh` renders."""
    for name, status, reason in summary.rows():
        if status == "not taken":
            get_run_logger().warning("%s", printable(f"{name}: {status}: {reason}"))
    get_run_logger().info("%s", printable(f"{summary}" + f". Thumbnails: {summary.page}" * bool(fresh)))
    parts = [f"# {summary}", _table(("Clip", "Result", "Reason"), summary.rows())]
    if fresh:
        parts += ["## New renders, worst first", f"Also in {_literal(summary.page)}"]
    for clip, manifest in _worst_first(fresh)[:MAX_THUMBNAILS]:
        caption = f"**{_literal(clip)}**: {_literal(describe_flags(manifest)) or 'no flags'}"
        parts += [caption, f"![Thumbnail]({_picture(manifest.thumbnail)})"]
    _send(parts, "Clips and thumbnails").join()  # it may be large, and no frame waits for it


def thumbnail_page(title: str, summary: Summary, fresh: dict[str, Manifest]) -> bytes:
    """One HTML file that needs nothing beside it."""

    def text(value: str) -> str:
        return html.escape(printable(value))

    figures = [
        f'<figure><img alt="" src="{_picture(manifest.thumbnail)}"><figcaption><b>{text(clip)}</b> '
        f"<em>{text(describe_flags(manifest))}</em></figcaption></figure>"
        for clip, manifest in _worst_first(fresh)
    ]
    failed = [outcome for outcome in summary.outcomes if outcome.status == "failed"]
    failures = "".join(f"<tr><td><b>{text(o.clip)}</b><td><em>{text(o.reason)}</em>" for o in failed)
    page = _PAGE.format(title=text(title), summary=summary, failures=failures, figures="\n".join(figures))
    return page.encode()


def data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _send(paragraphs: list[str], description: str) -> BackgroundRequest:
    markdown = "\n\n".join(paragraphs)
    return BackgroundRequest(lambda: create_markdown_artifact(markdown, description=description))


def _worst_first(manifests: dict[str, Manifest]) -> list[tuple[str, Manifest]]:
    return sorted(manifests.items(), key=lambda item: -item[1].score)


def _picture(url: str) -> str:
    """Manifests come from the bucket, so what they call a thumbnail is shown only if it is one."""
    return url if re.fullmatch(r"data:image/jpeg;base64,[A-Za-z0-9+/=]*", url) else ""


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_literal(str(cell)) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _literal(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return re.sub(r"([\\`*_\[\]<>|#!~&$@])", r"\\\1", printable(text))
