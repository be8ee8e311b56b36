"""How a step of a render is called: as a Prefect task or not, and in which process."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.settings import get_current_settings

from tasks.job import Job
from tasks.steps.children import call_in_child

as_task = task(cache_policy=NO_CACHE, persist_result=False)


def step[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """A task of a run, and a plain call in a sweep. Its first argument is a job, or a prepared one.

    Recording one clip's steps takes Prefect's server over half a second, which a thousand short takes
    cannot afford. And a sweep's steps may run on a worker that cannot reach the server.
    """
    recorded: Callable[..., Any] = as_task(function)

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        job: Any = getattr(arguments[0], "job", arguments[0])
        return (recorded if job.made_by == "run" else function)(*arguments, **keywords)

    return call


def on_footage[T](
    job: Job, function: Callable[..., T], *arguments: Any, report: Callable[..., None] | None = None
) -> T:
    """Call a function that handles footage, with `report` as a last argument. A sweep has a child do it."""
    if job.made_by == "run":
        return function(*arguments, *filter(None, [report]))
    env = None
    if job.machine.credentials:  # the child reads the login's block from Prefect
        env = get_current_settings().to_environment_variables(exclude_unset=True)
    return call_in_child(function, *arguments, report=report, env=env)
