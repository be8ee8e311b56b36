"""Render what is new or changed under a prefix or folder."""

from dataclasses import replace
from typing import Annotated

from prefect import flow
from prefect.runtime import flow_run
from prefect.states import Cancelled
from pydantic import Field

from flows.clip import render
from flows.failure import fails_plainly
from tasks.job import Job
from tasks.options import Location, Machine, Options
from tasks.results.links import labelling_run
from tasks.results.outcome import Outcome, Summary, SweepFailed, describe_flags, explain, printable
from tasks.results.report import log_outcome, run_name
from tasks.results.server import is_server_outage
from tasks.steps.progress import ProgressBar
from tasks.storage import locate
from tasks.sweep.failures import recording_failure
from tasks.sweep.triage import list_footage
from tasks.sweep.turns import AlreadySweeping, taking_turns


@flow(
    name="sweep-bucket",
    flow_run_name=lambda: f"sweep {run_name(flow_run.parameters['source'])}",
    persist_result=False,
    validate_parameters=False,
)
@fails_plainly
def bucket(
    source: Location,
    destination: Location,
    options: Options = Options(),
    machine: Machine = Machine(),
    overwrite: bool = False,
    dry_run: bool = False,
    max_versions: Annotated[int, Field(ge=-1)] = -1,
) -> Summary:
    """Render every clip under a prefix or folder that is new or has changed.

    Args:
        source: The footage: an s3:// prefix, or a folder on the machine that does the work.
        destination: Each clip's results go into a folder of the clip's name below this.
        options: What to render. Sidecar files beside the footage beat these.
        machine: Where the work is done.
        overwrite: Delete the results that are replaced, rather than keep them as earlier versions. Also
            render clips that were redone by hand, that failed, or that an older release made.
        dry_run: Only list what would be done.
        max_versions: How many earlier versions of each result to keep; -1 keeps all.
    """
    limit = None if max_versions < 0 else max_versions
    try:
        with (
            labelling_run(locate(source), locate(destination), machine),
            taking_turns(locate(destination), str(locate(source)), options.given(), overwrite, dry_run),
        ):
            bar = ProgressBar("listing the footage")
            sweep = list_footage(source, destination, options, machine, overwrite, limit)
            jobs, outcomes = sweep.triage(dry_run)
            for outcome in outcomes:
                if outcome.status == "failed":
                    log_outcome(outcome)
            for done, (clip, job) in enumerate(jobs.items()):
                bar.update(100 * done / len(jobs), f"clip {done + 1} of {len(jobs)}")
                outcomes.append(_attempt(clip, job))
                log_outcome(outcomes[-1])
            summary = sweep.finish(outcomes, jobs, dry_run)
            bar.finish(str(summary))
    except AlreadySweeping as cause:
        return Cancelled(message=str(cause))  # type: ignore[return-value]
    if summary.count("failed") and not dry_run:
        raise SweepFailed(summary)
    return summary


def _attempt(clip: str, job: Job) -> Outcome:
    """Render one clip as a run of its own, whose failure does not stop the others."""

    @flow(
        name="matte-clip",
        flow_run_name=lambda: printable(clip),
        persist_result=False,
        validate_parameters=False,
    )
    @fails_plainly
    def swept_clip() -> Outcome:
        with labelling_run(job.source.place, job.destination, job.machine), recording_failure(job):
            return render(job)

    try:
        outcome = swept_clip()
    except Exception as error:
        if is_server_outage(error):  # no later clip could start either
            raise
        return Outcome(clip, "failed", explain(error))
    flags = describe_flags(outcome.manifest) if outcome.manifest else ""
    return replace(outcome, clip=clip, reason=outcome.reason or flags)
