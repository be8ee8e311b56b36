"""The steps of rendering one clip, as Prefect tasks."""

import shutil
from dataclasses import replace
from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE
from pydantic import TypeAdapter

from matting_core.media.clip import Clip
from matting_core.media.join import join
from matting_core.media.probe import probe
from matting_core.ops.heap import keep_freed_memory
from matting_core.pipeline import plan as planning
from matting_core.pipeline.naming import output_name
from matting_core.pipeline.plan import Plan
from matting_core.pipeline.shots import find_shots
from matting_core.subject.shot import Shot
from tasks.job import Job
from tasks.results.manifest import Manifest
from tasks.results.outcome import reading_footage
from tasks.results.publish import check_names_are_free, discard_chunks, files_of, replace_result, settle
from tasks.steps import chunks
from tasks.steps.chunks import ChunkRecord, Work, Workspace
from tasks.steps.progress import Progress
from tasks.steps.summary import write_manifest

step = task(cache_policy=NO_CACHE, persist_result=False)

SHOTS = "shots.json"
_shots = TypeAdapter(list[Shot])


@step
def check_result(job: Job) -> tuple[Manifest | None, str | None]:
    """The earlier result, and the reason if it leaves nothing to do. Fails if it is in the way."""
    earlier = settle(job)
    if reason := job.reason_to_skip(earlier, lambda output: bool(files_of(job, output))):
        discard_chunks(job)
    else:
        job.check_may_replace(earlier)
    return earlier, reason


@step
def fetch(job: Job, folder: Path) -> Workspace:
    """Bring the source and the options' files onto this machine."""
    return Workspace(job.source.fetch(folder / "source"), job.settings(folder / "inputs"), folder)


@step
def probe_clip(job: Job, bench: Workspace, earlier: Manifest | None) -> tuple[Clip, Plan]:
    """Read the clip's shape, check the options against it, and plan the outputs that are still missing."""
    with reading_footage():
        clip = probe(bench.source, bench.settings)
    plan = planning.plan(clip, bench.settings)
    present = {kind for kind, name in job.reusable(earlier).items() if files_of(job, name)}
    plan = replace(plan, outputs=tuple(kind for kind in plan.outputs if kind not in present))
    check_names_are_free(job, [output_name(job.stem, kind) for kind in plan.outputs])
    return clip, plan


@step
def find_subjects(job: Job, bench: Workspace, clip: Clip, plan: Plan, progress: Progress) -> list[Shot]:
    """Each shot's screen, or its subject, whose masks are propagated into the destination for the chunks."""
    shelf, scratch = bench.shelf(job), bench.folder / "propagation"
    if kept := shelf.read(SHOTS):
        return _shots.validate_json(kept)
    keep_freed_memory()
    with reading_footage():
        shots = find_shots(bench.source, clip, bench.settings, plan.frames, shelf, scratch, progress.report)
    if scratch.exists():
        shutil.rmtree(scratch)
        job.verify()
        shelf.write(SHOTS, _shots.dump_json(shots))
    return shots


@step
def matte_chunk(work: Work, chunk: range, bench: Workspace, progress: Progress) -> ChunkRecord:
    """Take the chunk as an earlier run or a worker left it, or else render it."""
    if record := chunks.restore(work, chunk, bench):
        progress.advance(len(chunk), restored=True)
        return record
    return chunks.render(work, chunk, bench, progress.count_frames)


@step
def join_chunks(work: Work, ranges: list[range], bench: Workspace) -> Path:
    """A folder with every output under its final name."""
    joined = bench.folder / "joined"
    joined.mkdir()
    folders = [bench.folder_for(chunk) for chunk in ranges]
    for kind in work.plan.outputs:
        join(
            bench.source,
            work.clip,
            work.plan.frames,
            folders,
            kind,
            joined / output_name(work.job.stem, kind),
        )
    for folder in folders:
        shutil.rmtree(folder)
    return joined


@step
def publish(
    work: Work, records: list[ChunkRecord], joined: Path, earlier: Manifest | None, progress: Progress
) -> Manifest:
    """Put the outputs in place, the manifest last."""
    manifest = write_manifest(work, records, earlier, progress.seconds)
    standing = replace_result(work.job, manifest, joined, earlier)
    discard_chunks(work.job)
    return standing
