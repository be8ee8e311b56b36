"""An approved result is one that no sweep replaces. The mark is a small file beside its manifest."""

from datetime import UTC, datetime

from tasks.job import Job
from tasks.results.manifest import Recipe, Record, Result
from tasks.storage.place import Place

APPROVAL_SUFFIX = "_approved.json"
APPROVED = "approved"


class Approval(Record):
    """Names the result that was approved, so that it says nothing of one that takes its place."""

    recipe: Recipe
    engine: str
    approved: str


def approval_file(job: Job) -> Place:
    return job.destination / f"{job.stem}{APPROVAL_SUFFIX}"


def approve(job: Job, result: Result) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    approval_file(job).write(Approval(recipe=result.recipe, engine=result.engine, approved=now).encode())


def is_approved(job: Job, result: Result) -> bool:
    approval = Approval.load(approval_file(job))
    return approval is not None and (approval.recipe, approval.engine) == (result.recipe, result.engine)


def is_protected(job: Job, earlier: Result | None) -> bool:
    """Whether the job is a sweep's, and would replace an approved result."""
    return job.made_by == "sweep" and earlier is not None and is_approved(job, earlier)
