"""What a sweep remembers of clips that did not render, so that they hold up no other clip."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from matting_core.errors import BadFile, InputError
from tasks.job import Job, engine
from tasks.results.manifest import Failure, Recipe, Record
from tasks.results.outcome import explain
from tasks.steps.isolation import ProcessDied

ATTEMPTS = "attempts.json"
MAX_CRASHES = 3
CRASH_PAUSE = timedelta(days=1)


class Attempts(Record):
    """A clip's renders that never came to an end. It is written before each, as a kill leaves no time."""

    recipe: Recipe
    unfinished: int = 0  # whether the sweep died too, or only the process that rendered
    crashes: int = 0  # of the second kind
    last_crash: datetime | None = None
    reason: str = ""


def load_attempts(job: Job) -> Attempts:
    with suppress(InputError):
        if (attempts := Attempts.load(job.scratch / ATTEMPTS)) and attempts.recipe == job.recipe:
            return attempts
    return Attempts(recipe=job.recipe)


def remembered_fault(job: Job) -> str | None:
    """Why this release could not read the job's files before, if nothing has changed since."""
    note = Failure.load(job.failure)
    if note and (note.recipe, note.outputs, note.engine) == (job.recipe, job.options.outputs, engine()):
        return f"{note.reason} (not tried again until it changes)"
    return None


def reason_to_pause(attempts: Attempts) -> str | None:
    """A clip that keeps killing its process is tried only once a day: the machine may yet be mended."""
    if attempts.crashes < MAX_CRASHES or not attempts.last_crash:
        return None
    if (until := attempts.last_crash + CRASH_PAUSE) < datetime.now(UTC):
        return None
    return f"{attempts.reason} (set aside until {until:%Y-%m-%d %H:%M} UTC, as that keeps happening)"


@contextmanager
def recording_failure(job: Job) -> Iterator[None]:
    """Count the render in this block as unfinished until it ends, and note a crash or a file's own fault."""
    attempts, place = load_attempts(job), job.scratch / ATTEMPTS
    attempts.unfinished += 1
    with suppress(FileNotFoundError):  # a run that has just finished is clearing the scratch folder
        place.write(attempts.encode())
    crashed = False
    try:
        yield
    except ProcessDied as error:
        crashed = True
        crash = {"crashes": attempts.crashes + 1, "last_crash": datetime.now(UTC), "reason": explain(error)}
        with suppress(InputError, OSError):
            place.write(attempts.model_copy(update=crash).encode())
        raise
    except BadFile as error:
        job.verify()  # a file that vanishes or is rewritten while it is read looks damaged too
        outputs = list(job.options.outputs)
        note = Failure(recipe=job.recipe, outputs=outputs, engine=engine(), reason=explain(error))
        with suppress(InputError, OSError):
            job.failure.write(note.encode())
        raise
    finally:
        if not crashed:
            with suppress(InputError, OSError):
                place.remove()
                job.scratch.prune()
