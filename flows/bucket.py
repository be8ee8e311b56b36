"""Render what is new or changed under a prefix or folder."""

from dataclasses import replace
from typing import Annotated

from prefect import get_run_logger
from prefect.states import Cancelled
from pydantic import Field

from flows.declare import named_flow, source_name
from flows.swept_clips import render_clips
from tasks.options import FOLDER_OPTIONS, Location, Machine, Options, SweepOptions
from tasks.results.links import labelling_run
from tasks.results.outcome import Outcome, Summary, SweepFailed
from tasks.results.report import log_outcome
from tasks.steps.progress import ProgressBar
from tasks.storage import locate
from tasks.sweep.notify import load_block, notify
from tasks.sweep.triage import list_footage
from tasks.sweep.turns import AlreadySweeping, taking_turns


@named_flow("sweep-bucket", lambda: f"sweep {source_name()}")
def bucket(
    source: Location,
    destination: Location,
    options: Options = Options(),
    machine: Machine = Machine(),
    overwrite: bool = False,
    dry_run: bool = False,
    max_versions: Annotated[int, Field(ge=-1)] = -1,
    sweep: SweepOptions = SweepOptions(),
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
        sweep: What else to take for footage, how many clips to render at once, and whom to tell.
    """
    limit = None if max_versions < 0 else max_versions
    taken = sweep.model_dump(include=set(FOLDER_OPTIONS))
    try:
        with (
            labelling_run(locate(source), locate(destination), machine),
            taking_turns(
                locate(destination), str(locate(source)), options.given(), overwrite, dry_run, taken
            ),
        ):
            block = load_block(sweep.notify) if sweep.notify else None
            bar = ProgressBar("listing the footage")
            listed = list_footage(source, destination, options, machine, overwrite, limit, sweep)
            jobs, decided = listed.triage(dry_run)
            for outcome in decided:
                if outcome.status == "failed":
                    log_outcome(outcome)
            rendered: list[Outcome] = []

            def note(outcome: Outcome) -> None:
                log_outcome(outcome)
                rendered.append(outcome)
                bar.update(100 * len(rendered) / len(jobs), f"{len(rendered)} of {len(jobs)} clips")

            bar.update(0, f"0 of {len(jobs)} clips")
            render_clips(jobs, machine, sweep.jobs, note)
            summary = listed.finish(decided + rendered, jobs, dry_run)
            if block and not dry_run and (fault := notify(block, listed, summary)):
                get_run_logger().warning("%s", fault)
                summary = replace(summary, warning=fault)
            bar.finish(str(summary))
    except AlreadySweeping as cause:
        return Cancelled(message=str(cause))  # type: ignore[return-value]
    if summary.count("failed") and not dry_run:
        raise SweepFailed(summary)
    return summary
