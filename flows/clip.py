"""Render one clip, folder of frames or still."""

from prefect import flow
from prefect.runtime import flow_run

from matting_core.pipeline.plan import chunk_ranges
from tasks.job import Job
from tasks.options import Location, Machine, Options
from tasks.results.outcome import Outcome
from tasks.results.report import report_clip, report_sheets, run_name
from tasks.steps.chunks import Work
from tasks.steps.clip import check_result, fetch, find_subjects, join_chunks, matte_chunk, probe_clip, publish
from tasks.steps.cluster import spread_chunks
from tasks.steps.progress import Progress
from tasks.steps.summary import contact_sheet
from tasks.storage.workspace import workspace


@flow(name="matte-clip", flow_run_name=lambda: run_name(flow_run.parameters["source"]), persist_result=False)
def clip(
    source: Location,
    destination: Location,
    options: Options = Options(),
    machine: Machine = Machine(),
    overwrite: bool = False,
) -> Outcome:
    """Matte one clip, folder of frames or still, and replace its background.

    Args:
        source: The footage: an s3:// URL, or a path on the machine that does the work.
        destination: The folder for the results: an s3:// URL or a path.
        options: What to render. Everything has a default.
        machine: Where the work is done.
        overwrite: Replace an earlier result that was made differently.
    """
    return render(Job.for_run(source, destination, options, machine, overwrite))


def render(job: Job) -> Outcome:
    earlier, reason = check_result(job)
    if earlier and reason:
        report_clip(job, earlier, earlier.thumbnail, earlier.seconds, f"Nothing was rendered: {reason}.")
        return Outcome(job.source.name, "skipped", reason, earlier)

    progress = Progress(job.source.name)
    with workspace(job.destination) as folder:
        with progress.during("fetch"):
            bench = fetch(job, folder)
        with progress.during("probe"):
            footage, plan = probe_clip(job, bench, earlier)
        with progress.during("find subjects"):
            work = Work(job, footage, plan, find_subjects(job, bench, footage, plan, progress))
            report_sheets(work.shots, bench.shelf(job))
        ranges, progress.total = chunk_ranges(footage, plan.frames), len(plan.frames)
        with progress.during("matte"):
            if job.machine.dask:
                spread_chunks(work, ranges, progress)
            records = [matte_chunk(work, chunk, bench, progress) for chunk in ranges]
        with progress.during("join"):
            joined = join_chunks(work, ranges, bench)
        with progress.during("publish"):
            manifest = publish(work, records, joined, earlier, progress)
    report_clip(job, manifest, contact_sheet(work, records), progress.seconds)
    return Outcome(job.source.name, "done", manifest=manifest)
