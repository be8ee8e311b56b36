"""What Matteflow's flows have in common: how their runs are named, and how they fail."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any

from prefect import Flow, flow, get_run_logger
from prefect.context import FlowRunContext
from prefect.runtime import flow_run
from prefect.states import Cancelled, Failed

from matting_core.errors import InputError
from tasks.results.outcome import RunCancelled, explain
from tasks.results.report import run_name


def source_name() -> str:
    """The name of the current run's `source`."""
    return run_name(flow_run.parameters["source"])


def named_flow[**P, T](
    name: str, name_run: Callable[[], str] = source_name
) -> Callable[[Callable[P, T]], Flow[P, T]]:
    """Prefect's `flow`, with no stored result and with a plain message if it fails."""
    declare = flow(name=name, flow_run_name=name_run, persist_result=False, validate_parameters=False)
    return lambda function: declare(_fails_plainly(function))


def _fails_plainly[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Make a failed run's message only its cause, where Prefect's own names the exception's class.

    Prefect still raises the exception for its caller. The parameters are validated here, so that a bad option
    reads the same.
    """

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> Any:
        context = FlowRunContext.get()
        assert context and context.flow
        given = signature(function).bind(*args, **kwargs).arguments
        try:
            return function(**context.flow.validate_parameters(given))  # type: ignore[call-arg]
        except RunCancelled as error:
            return Cancelled(data=error, message=explain(error))
        except (InputError, OSError, MemoryError) as error:
            get_run_logger().error("%s", "\n".join([explain(error), *getattr(error, "__notes__", [])]))
            return Failed(data=error, message=explain(error))

    return run
