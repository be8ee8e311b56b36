"""Render what is new or changed under a prefix or folder."""

from dataclasses import replace

from prefect import flow
from prefect.runtime import flow_run

from flows.clip import render
from tasks.job import Job
from tasks.options import Location, Machine, Options
from tasks.results.outcome import Outcome, Summary, SweepFailed, describe_flags, explain, printable
from tasks.results.report import run_name
from tasks.sweep.triage import list_footage, note_failure


@flow(
    name="sweep-bucket",
    flow_run_name=lambda: f"sweep {run_name(flow_run.parameters['source'])}",
    persist_result=False,
)
def bucket(
    source: Location,
    destination: Location,
    options: Options = Options(),
    machine: Machine = Machine(),
    overwrite: bool = False,
    dry_run: bool = False,
) -> Summary:
    """Render every clip under a prefix or folder that is new or has changed.

    Args:
        source: The footage: an s3:// prefix, or a folder on the machine that does the work.
        destination: Each clip's results go into a folder of the clip's name below this.
        options: What to render. Sidecar files beside the footage beat these.
        machine: Where the work is done.
        overwrite: Also render clips that were redone by hand, that failed, or that an older release made.
        dry_run: Only list what would be done.
    """
    sweep = list_footage(source, destination, options, machine, overwrite)
    jobs, outcomes = sweep.triage(dry_run)
    outcomes += [_attempt(clip, job) for clip, job in jobs.items()]
    summary = sweep.finish(outcomes, jobs, dry_run)
    if summary.count("failed") and not dry_run:
        raise SweepFailed(summary)
    return summary


def _attempt(clip: str, job: Job) -> Outcome:
    """Render one clip as a run of its own, whose failure does not stop the others."""

    @flow(name="matte-clip", flow_run_name=printable(clip), persist_result=False)
    def swept_clip() -> Outcome:
        return render(job)

    try:
        outcome = swept_clip()
    except Exception as error:
        note_failure(job, error)
        return Outcome(clip, "failed", explain(error))
    flags = describe_flags(outcome.manifest) if outcome.manifest else ""
    return replace(outcome, clip=clip, reason=outcome.reason or flags)
