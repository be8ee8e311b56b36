"""Render one clip, folder of frames or still."""

from prefect import flow
from prefect.runtime import flow_run

from flows.failure import fails_plainly
from matting_core.errors import InputError
from matting_core.pipeline.plan import chunk_ranges
from tasks.job import Job
from tasks.options import Location, Machine, Options
from tasks.results.links import labelling_run
from tasks.results.outcome import Outcome
from tasks.results.report import log_outcome, report_clip, report_sheets, run_name
from tasks.steps.chunks import PreparedJob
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
from tasks.steps.cluster import spread_chunks
from tasks.steps.progress import Progress
from tasks.steps.summary import contact_sheet
from tasks.storage import locate
from tasks.storage.working_folder import working_folder


@flow(
    name="matte-clip",
    flow_run_name=lambda: run_name(flow_run.parameters["source"]),
    persist_result=False,
    validate_parameters=False,
)
@fails_plainly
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
    """The steps of one clip, for a run and for a sweep alike."""
    job, earlier, reason = check_result(job, revise)
    if earlier and reason:
        report_clip(job, earlier, earlier.picture, earlier.seconds, f"Nothing was rendered: {reason}.")
        outcome = Outcome(
            job.source.name, "skipped", reason, earlier, job.locations(earlier.outputs.values())
        )
        log_outcome(outcome)
        return outcome

    progress = Progress(job.source.name)
    with working_folder(job.destination) as folder:
        with progress.during("fetch"):
            workspace = fetch(job, folder)
        with progress.during("probe"):
            footage, plan = probe_clip(job, workspace, earlier)
        with progress.during("find subjects"):
            shots = find_subjects(job, workspace, footage, plan, progress)
            plan = complete_plan(job, workspace, footage, plan, shots, earlier, progress)
            prepared = PreparedJob(job, footage, plan, shots)
            sheets = report_sheets(prepared.shots, workspace.subject_store(job))
        ranges, progress.total = chunk_ranges(footage, plan.frames), len(plan.frames)
        with progress.during("matte"):
            if job.machine.dask:
                spread_chunks(prepared, ranges, progress)
            records = [matte_chunk(prepared, chunk, workspace, progress) for chunk in ranges]
        with progress.during("join"):
            joined = join_chunks(prepared, ranges, workspace)
        with progress.during("publish"):
            outcome = publish(prepared, records, joined, earlier, progress)
    progress.finish()
    assert outcome.manifest
    log_outcome(outcome)
    report_clip(job, outcome.manifest, contact_sheet(prepared, records), progress.seconds)
    if sheets:
        sheets.wait()
    return outcome
