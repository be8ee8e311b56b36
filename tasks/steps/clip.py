"""The steps of rendering one clip."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from matting_core.composite.finish import Framing
from matting_core.media.clip import Clip
from matting_core.media.join import join
from matting_core.media.probe import probe
from matting_core.ops.heap import keep_freed_memory
from matting_core.pipeline import plan as planning
from matting_core.pipeline.naming import object_outputs, output_name
from matting_core.pipeline.plan import Plan
from matting_core.pipeline.shots import find_shots
from matting_core.subject.shot import Shot
from tasks.job import Job
from tasks.results.approval import APPROVED, is_protected
from tasks.results.files import is_complete
from tasks.results.links import SUBFOLDER_LABEL, labelling
from tasks.results.manifest import Manifest
from tasks.results.outcome import Outcome
from tasks.results.publish import check_names_are_free, discard_chunks, recover_result, replace_result
from tasks.results.versions import delete_surplus_versions
from tasks.steps import chunks
from tasks.steps.analysis import discard_other_analyses, read_shots, write_shots
from tasks.steps.cached_store import CachedStore
from tasks.steps.chunks import ChunkRecord, PreparedJob, Workspace
from tasks.steps.step import on_footage, step
from tasks.steps.summary import build_manifest
from tasks.steps.tally import Tally

FRAMINGS = "framings.json"
_framings = TypeAdapter(tuple[Framing, ...])


@step
def check_result(job: Job, revise: bool) -> tuple[Job, Manifest | None, str | None]:
    """The job in the folder where it belongs, the result already there, and the reason if nothing is to do.

    Fails if that result is in the way, unless this is to `revise` it.
    """
    job = job.keeping_its_name(recover_result)
    earlier = recover_result(job)
    job.check_same_footage(earlier)
    if beside := job.beside(earlier):
        with labelling(SUBFOLDER_LABEL, str(beside.destination)):
            job, earlier = beside, recover_result(beside)
    if earlier and (reason := job.reason_to_skip(earlier, partial(is_complete, job, earlier))):
        discard_chunks(job)
        return job, earlier, reason
    if is_protected(job, earlier):  # since the sweep began
        return job, earlier, APPROVED
    (job.check_same_footage if revise else job.check_may_replace)(earlier)
    return job, earlier, None


@step
def fetch(job: Job, folder: Path) -> Workspace:
    """Bring the source and the options' files onto this machine."""
    return Workspace(job.source.fetch(folder / "source"), job.settings(folder / "inputs"), folder)


@step
def probe_clip(job: Job, workspace: Workspace, earlier: Manifest | None) -> tuple[Clip, Plan]:
    """Read the clip's shape, check the options against it, and plan the outputs that are still missing."""
    clip = replace(on_footage(job, probe, workspace.source, workspace.settings), stem=job.stem)
    plan = on_footage(job, planning.plan, clip, workspace.settings)
    return clip, replace(plan, outputs=_missing(job, earlier, plan.outputs))


@step
def find_subjects(job: Job, workspace: Workspace, clip: Clip, plan: Plan, progress: Tally) -> list[Shot]:
    """Find each shot's screen or subject. A subject's masks are stored in the destination for the chunks."""
    store, scratch = workspace.subject_store(job), workspace.folder / "propagation"
    if kept := read_shots(job, plan.frames, store):
        return kept
    on_footage(job, keep_freed_memory)
    arguments = workspace.source, clip, workspace.settings, plan.frames, store, scratch
    shots = on_footage(job, find_shots, *arguments, report=progress.report)
    if scratch.exists():
        shutil.rmtree(scratch)
        job.verify()
        write_shots(shots, store)
    return shots


@step
def complete_plan(
    job: Job,
    workspace: Workspace,
    clip: Clip,
    plan: Plan,
    shots: list[Shot],
    earlier: Manifest | None,
    progress: Tally,
) -> Plan:
    """Add what depends on the shots: a matte for each of their objects, and their subjects' framings."""
    objects = object_outputs(job.wanted(clip.kind == "still"), max(shot.objects for shot in shots))
    plan = replace(plan, outputs=plan.outputs + _missing(job, earlier, objects))
    if not planning.needs_framings(plan, workspace.settings):
        return plan
    store = CachedStore(job.chunks, workspace.folder / "framings")  # a resumed render must agree with itself
    if kept := store.read(FRAMINGS):
        return replace(plan, framings=_framings.validate_json(kept))
    arguments = workspace.source, clip, plan, shots, workspace.subject_store(job), workspace.settings
    framings = on_footage(job, chunks.measure_framings, *arguments, report=progress.report)
    job.verify()
    store.write(FRAMINGS, _framings.dump_json(framings))
    return replace(plan, framings=framings)


@step
def matte_chunk(prepared: PreparedJob, chunk: range, workspace: Workspace, progress: Tally) -> ChunkRecord:
    """Take the chunk as an earlier run or a worker left it, or else render it."""
    if record := chunks.restore(prepared, chunk, workspace):
        progress.advance(len(chunk), restored=True)
        return record
    return on_footage(prepared.job, chunks.render, prepared, chunk, workspace, report=progress.count_frames)


@step
def join_chunks(prepared: PreparedJob, workspace: Workspace) -> Path:
    """Join the chunks into a folder that holds every output under its final name."""
    job, joined = prepared.job, workspace.folder / "joined"
    joined.mkdir()
    folders = [workspace.folder_for(chunk) for chunk in prepared.ranges]
    for kind in prepared.plan.outputs:
        target = joined / output_name(job.stem, kind)
        on_footage(job, join, workspace.source, prepared.clip, prepared.plan.frames, folders, kind, target)
    for folder in folders:
        shutil.rmtree(folder)
    return joined


@step
def publish(
    prepared: PreparedJob,
    records: list[ChunkRecord],
    joined: Path,
    earlier: Manifest | None,
    progress: Tally,
) -> Outcome:
    """Put the outputs in place, the manifest last."""
    job, manifest = prepared.job, build_manifest(prepared, records, earlier, progress)
    manifest, version, deleted = replace_result(job, manifest, joined, earlier)
    discard_chunks(job)
    discard_other_analyses(job)
    if manifest == earlier and is_protected(job, earlier):
        return Outcome(job.name, "skipped", APPROVED, manifest, job.locations(manifest.outputs.values()))
    return Outcome(
        job.name,
        "done",
        manifest=manifest,
        outputs=job.locations(manifest.outputs.values()),
        earlier_version=version and str(job.destination / version),
        deleted=job.locations(deleted + delete_surplus_versions(job)),
    )


def _missing(job: Job, earlier: Manifest | None, outputs: tuple[str, ...]) -> tuple[str, ...]:
    """The outputs that an earlier result does not supply. Fails if another file has the name of one."""
    reusable = job.reusable(earlier)
    missing = tuple(
        kind
        for kind in outputs
        if not (earlier and kind in reusable and is_complete(job, earlier, reusable[kind]))
    )
    check_names_are_free(job, [output_name(job.stem, kind) for kind in missing])
    return missing
