"""Render one clip, folder of frames or still."""

from pathlib import Path
from typing import NamedTuple

from flows.declare import named_flow
from matting_core.errors import InputError
from matting_core.subject.shot import Shot
from tasks.job import Job
from tasks.options import Location, Machine, Options
from tasks.results.links import labelling_run
from tasks.results.manifest import Manifest
from tasks.results.outcome import Outcome
from tasks.results.report import log_outcome, report_clip, report_sheets
from tasks.steps.analysis import analysis_place
from tasks.steps.chunks import PreparedJob, Workspace
from tasks.steps.clip import (
    check_result,
    complete_plan,
    fetch,
    find_subjects,
    join_chunks,
    matte_chunk,
    probe_clip,
    publish,
)
from tasks.steps.cluster import Cluster, cluster_at
from tasks.steps.progress import Progress
from tasks.steps.summary import contact_sheet
from tasks.steps.tally import Tally
from tasks.storage import locate
from tasks.storage.working_folder import working_folder


class Rendered(NamedTuple):
    """What a run shows of a clip that has been published."""

    outcome: Outcome
    contact_sheet: str
    shots: list[Shot]


@named_flow("matte-clip")
def clip(
    source: Location,
    destination: Location,
    options: Options = Options(),
    machine: Machine = Machine(),
    overwrite: bool = False,
    revise: bool = False,
) -> Outcome:
    """Matte one clip, folder of frames or still, and replace its background.

    Args:
        source: The footage: an s3:// URL, or a path on the machine that does the work.
        destination: The folder for the results: an s3:// URL or a path.
        options: What to render. Everything has a default.
        machine: Where the work is done.
        overwrite: Replace, and so delete, an earlier result that was made differently.
        revise: Replace such a result, but keep it as an earlier version.
    """
    if overwrite and revise:
        raise InputError("overwrite deletes the earlier result, and revise keeps it: choose one")
    with labelling_run(locate(source), locate(destination), machine):
        return render(Job.for_run(source, destination, options, machine, overwrite), revise)


def render(job: Job, revise: bool = False) -> Outcome:
    """One clip from start to end, for a run and for a sweep alike."""
    job, earlier, reason = check_result(job, revise)
    if earlier and reason:
        report_clip(job, earlier, earlier.picture, earlier.seconds, f"Nothing was rendered: {reason}.")
        outcome = Outcome(job.name, "skipped", reason, earlier, job.locations(earlier.outputs.values()))
        log_outcome(outcome)
        return outcome

    swept = job.made_by == "sweep"
    progress = Progress(job.name, swept)
    with cluster_at(job.machine.dask) as cluster:
        if cluster and swept:
            rendered = _render_on_workers(job, earlier, cluster, progress)
            sheets = report_sheets(rendered.shots, analysis_place(job))
        else:
            with working_folder(job.destination) as folder:
                prepared, workspace = prepare(job, earlier, folder, progress)
                sheets = report_sheets(prepared.shots, analysis_place(job))
                if cluster:
                    cluster.spread_chunks(prepared, progress)
                rendered = complete(prepared, earlier, workspace, progress)
    progress.finish()
    assert rendered.outcome.manifest
    log_outcome(rendered.outcome)
    report_clip(job, rendered.outcome.manifest, rendered.contact_sheet, progress.seconds)
    if sheets:
        sheets.wait()
    return rendered.outcome


def prepare(
    job: Job, earlier: Manifest | None, folder: Path, progress: Tally
) -> tuple[PreparedJob, Workspace]:
    """The steps that come before the chunks."""
    with progress.during("fetch"):
        workspace = fetch(job, folder)
    with progress.during("probe"):
        footage, plan = probe_clip(job, workspace, earlier)
    with progress.during("find subjects"):
        shots = find_subjects(job, workspace, footage, plan, progress)
        plan = complete_plan(job, workspace, footage, plan, shots, earlier, progress)
    progress.total = len(plan.frames)
    return PreparedJob(job, footage, plan, shots), workspace


def complete(
    prepared: PreparedJob, earlier: Manifest | None, workspace: Workspace, progress: Tally
) -> Rendered:
    """Render the chunks that are still missing, join them all, and publish the outputs."""
    with progress.during("matte"):
        records = [matte_chunk(prepared, chunk, workspace, progress) for chunk in prepared.ranges]
    with progress.during("join"):
        joined = join_chunks(prepared, workspace)
    with progress.during("publish"):
        outcome = publish(prepared, records, joined, earlier, progress)
    return Rendered(outcome, contact_sheet(prepared, records), prepared.shots)


def _render_on_workers(job: Job, earlier: Manifest | None, cluster: Cluster, progress: Progress) -> Rendered:
    """No worker waits for another: this process holds a long clip between its three parts."""
    begun = cluster.call(begin_on_worker, job, earlier, progress=progress)
    if isinstance(begun, Rendered):
        return begun
    cluster.spread_chunks(begun, progress)
    return cluster.call(end_on_worker, job, earlier, begun, progress=progress)


def begin_on_worker(job: Job, earlier: Manifest | None, progress: Tally) -> Rendered | PreparedJob:
    """Prepare a clip, and complete it too if it is only one chunk."""
    with working_folder(job.destination) as folder:
        prepared, workspace = prepare(job, earlier, folder, progress)
        return complete(prepared, earlier, workspace, progress) if len(prepared.ranges) == 1 else prepared


def end_on_worker(job: Job, earlier: Manifest | None, prepared: PreparedJob, progress: Tally) -> Rendered:
    """Complete a clip whose chunks are kept. The source is read where it lies, for its sound."""
    with working_folder(job.destination) as folder:
        return complete(
            prepared, earlier, Workspace(job.source, job.settings(folder / "inputs"), folder), progress
        )
