"""Give a failed run a state message that is only its cause. Prefect's own names the exception's class."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

from prefect import get_run_logger
from prefect.context import FlowRunContext
from prefect.states import Failed

from matting_core.errors import InputError
from tasks.results.outcome import RunCancelled, explain

P = ParamSpec("P")
T = TypeVar("T")


def fails_plainly(function: Callable[P, T]) -> Callable[P, T]:
    """Make a flow end as Failed with a readable message. Prefect still raises the exception for its caller.

    The parameters are validated here, so that a bad option reads the same: set `validate_parameters=False`.
    """

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> Any:
        context = FlowRunContext.get()
        assert context and context.flow
        given = signature(function).bind(*args, **kwargs).arguments
        try:
            return function(**context.flow.validate_parameters(given))  # type: ignore[call-arg]
        except RunCancelled:  # the run has its final state already
            raise
        except (InputError, OSError, MemoryError) as error:
            get_run_logger().error("%s", "\n".join([explain(error), *getattr(error, "__notes__", [])]))
            return Failed(data=error, message=explain(error))

    return run
