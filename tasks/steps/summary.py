"""Sum up a render's chunks: its manifest, with the quality flags, and its contact sheet."""

from datetime import UTC, datetime

import numpy as np

from matting_core.media.clip import Clip
from matting_core.media.read import common
from matting_core.pipeline.naming import output_name
from matting_core.quality import contact_sheet as sheet
from matting_core.quality.faults import EMPTY, KINDS, reasons, stretches
from matting_core.settings import BACKGROUND_OUTPUTS
from matting_core.subject.shot import Shot
from tasks.job import engine
from tasks.options import map_files
from tasks.results.manifest import Flag, Manifest, Moment, ShotNote
from tasks.results.report import data_url
from tasks.steps.chunks import ChunkRecord, PreparedJob
from tasks.steps.tally import Tally

MAX_FLAGS = 100
MAX_MOMENTS = 5


def build_manifest(
    prepared: PreparedJob, records: list[ChunkRecord], earlier: Manifest | None, progress: Tally
) -> Manifest:
    """The manifest of the new outputs, together with those of `earlier` that still stand."""
    job, clip, first = prepared.job, prepared.clip, prepared.plan.first
    kept = job.reusable(earlier)
    recipe, options = job.recipe, map_files(job.options.given(), lambda name: str(job.inputs[name].place))
    options.pop("outputs", None)
    if earlier and kept.keys() & set(BACKGROUND_OUTPUTS):  # those composites still show their own background
        recipe, options = earlier.recipe, earlier.options
    scores = np.concatenate([record.scores for record in records])
    _, worst_row = _rows_worst_first(records, first)[0]
    return Manifest(
        recipe=recipe,
        made_by=job.made_by,
        engine=earlier.engine if earlier and kept else engine(),
        still=clip.kind == "still",
        outputs=kept | {kind: output_name(job.stem, kind) for kind in prepared.plan.outputs},
        source=str(job.source.place),
        relative_source=job.relative_source,
        source_version=job.source.version,
        clip=clip.describe(),
        options=options,
        frames=(first, prepared.plan.last),
        screens=[
            "#" + bytes(min(max(round(255 * c), 0), 255) for c in setup.color).hex()
            for shot in prepared.shots
            for setup in shot.setups
        ],
        shots=[_note(shot, prepared.plan.frames, scores) for shot in prepared.shots],
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
        devices=sorted({record.device for record in records}),
        seconds=dict(progress.seconds),
        flags=_flags(clip, scores[:, :EMPTY], first),
        worth_checking=_moments(clip, scores[:, :EMPTY], first),
        thumbnail=data_url(sheet.thumbnail(worst_row)),
        large_thumbnail=data_url(worst_row),
        run=progress.run,
    )


def contact_sheet(prepared: PreparedJob, records: list[ChunkRecord]) -> str:
    """The worst frames, in the clip's order, as a data: URL."""
    shown = sorted(_rows_worst_first(records, prepared.plan.first)[:MAX_MOMENTS])
    rows = [(f"frame {frame}   {prepared.clip.timecode_at(frame)}", row) for frame, row in shown]
    return data_url(sheet.contact_sheet(rows))


def _note(shot: Shot, frames: range, scores: np.ndarray) -> ShotNote:
    shown = common(shot.frames, frames)
    doubt = shot.doubt
    if not doubt and shot.origin != "none":  # which, with no doubt, is a blank between two shots
        doubt = "; ".join(reasons(scores[shown.start - frames.start : shown.stop - frames.start]))
    return ShotNote(
        first=shown[0],
        last=shown[-1],
        subject=shot.origin,
        screen=bool(shot.setups),
        chosen=list(shot.chosen),
        status="check this" if doubt else "ok",
        doubt=doubt,
    )


def _rows_worst_first(records: list[ChunkRecord], first: int) -> list[tuple[int, bytes]]:
    scores = [max(frame[:EMPTY]) for record in records for frame in record.scores]
    rows = [row for record in records for row in record.rows.items()]
    return sorted(rows, key=lambda row: -scores[row[0] - first])


def _flags(clip: Clip, scores: np.ndarray, first: int) -> list[Flag]:
    """The worst stretches, in the clip's order. Faults less than a second apart are one stretch."""
    found = [
        (float(column[worst]), kind, first + start, first + end, first + worst)
        for kind, column in zip(KINDS, scores.T, strict=False)
        for start, end, worst in stretches(column, gap=max(round(clip.rate), 1))
    ]
    flags = [
        Flag(
            kind=kind,
            first=start,
            last=end,
            worst=worst,
            start=clip.timecode_at(start),
            end=clip.timecode_at(end),
            score=score,
        )
        for score, kind, start, end, worst in sorted(found, reverse=True)[:MAX_FLAGS]
    ]
    return sorted(flags, key=lambda flag: flag.first)


def _moments(clip: Clip, scores: np.ndarray, first: int) -> list[Moment]:
    """The highest-scoring frames, at least a second apart, whether or not they reach a flag."""
    remaining, second = scores.max(axis=1), max(round(clip.rate), 1)
    moments: list[Moment] = []
    while len(moments) < MAX_MOMENTS and remaining.max() > 0:
        at = int(remaining.argmax())
        kind, timecode = KINDS[scores[at].argmax()], clip.timecode_at(first + at)
        moments.append(Moment(frame=first + at, timecode=timecode, kind=kind, score=remaining[at]))
        remaining[max(at - second + 1, 0) : at + second] = 0
    return moments
