"""The deployments `clip` and `bucket`. Registering them again keeps what users have saved in the UI."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any, cast
from uuid import UUID

import click
from prefect import get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError
from prefect.flows import Flow
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from flows.bucket import bucket
from flows.clip import clip
from matting_core.errors import InputError
from tasks.results.outcome import printable
from tasks.storage.credentials import MatteflowS3

WATCH_SLUG = "watch"
VERSION_PREFIX = "matteflow-"
_EDITABLE = {"description", "parameters", "schedules", "tags", "concurrency_limit", "concurrency_options"}


def watch_schedule(cron: str, watch: dict[str, Any] | None) -> DeploymentScheduleCreate | None:
    """The schedule of --watch. It gives every parameter, so that no default saved in the UI affects it."""
    if not watch:
        return None
    fields = bucket.parameters.properties
    parameters = {name: field["default"] for name, field in fields.items() if "default" in field} | watch
    try:
        schedule = Cron(cron, timezone=get_localzone_name(), parameters=parameters, slug=WATCH_SLUG)
        return DeploymentScheduleCreate.from_schedule(schedule)
    except ValueError:
        raise InputError(f"--cron takes five fields, such as '*/10 * * * *', not {cron!r}") from None


def register(add_flow: Callable[..., Any], schedule: DeploymentScheduleCreate | None) -> dict[str, UUID]:
    """Create or update both deployments through `add_flow`, and return their ids by full name."""
    MatteflowS3.register_type_and_schema()
    common = {"version": VERSION_PREFIX + version("matteflow"), "entrypoint_type": EntrypointType.MODULE_PATH}
    ids = {}
    for name, flow in (("clip", clip), ("bucket", bucket)):
        try:
            added = add_flow(flow, name=name, **common)
        except PrefectHTTPStatusError as error:
            if error.response.status_code != 409:
                raise
            # A saved default is out of range. The deployment must still load, so that it can be edited.
            added = add_flow(flow, name=name, **common, enforce_parameter_schema=False)
            click.echo(f"Edit the defaults of {name} in the UI. {error.response.json()['detail']}", err=True)
        ids[f"{flow.name}/{name}"] = added
    _replace_watch(ids[f"{bucket.name}/bucket"], schedule)
    return ids


def deploy(pool: str, image: str, cron: str, watch: dict[str, Any] | None) -> list[str]:
    """Create or update the deployments on a work pool whose workers have Matteflow installed."""
    schedule = watch_schedule(cron, watch)
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(pool)
        except ObjectNotFound:
            hint = f"prefect work-pool create --type process {pool}"
            raise InputError(f"there is no work pool {pool!r}; make one with: {hint}") from None

    def add_flow(flow: Flow[..., Any], **settings: Any) -> Any:
        variables = {"image": image} if image else {}
        deployment = RunnerDeployment.from_flow(
            flow, work_pool_name=pool, job_variables=variables, **settings
        )
        return keep_saved(deployment).apply()

    return list(register(add_flow, schedule))


def keep_saved(deployment: RunnerDeployment) -> RunnerDeployment:
    """The deployment, changed so that applying it overwrites nothing that can be edited in the UI."""
    with get_client(sync_client=True) as client:
        try:
            saved = client.read_deployment_by_name(deployment.full_name)
        except ObjectNotFound:
            return deployment
    deployment.model_fields_set.difference_update(_EDITABLE)  # an update sends only the fields that are set
    deployment.paused = saved.paused
    if saved.work_pool_name == deployment.work_pool_name:
        deployment.work_queue_name = saved.work_queue_name
        deployment.job_variables = saved.job_variables | deployment.job_variables
    strategy = saved.concurrency_options and saved.concurrency_options.collision_strategy
    if strategy == "CANCEL_NEW" and not (saved.version or "").startswith(VERSION_PREFIX):
        deployment.concurrency_limit = deployment.concurrency_options = None  # release 0.1 set this limit
    return deployment


def _replace_watch(deployment_id: UUID, wanted: DeploymentScheduleCreate | None) -> None:
    """Leave every other schedule alone. An unchanged one stays too, and so stays paused if it was."""
    with get_client(sync_client=True) as client:
        schedules = client.read_deployment_schedules(deployment_id)
        saved = next((schedule for schedule in schedules if schedule.slug == WATCH_SLUG), None)
        if saved and not (
            wanted and (saved.schedule, saved.parameters) == (wanted.schedule, wanted.parameters)
        ):
            client.delete_deployment_schedule(deployment_id, saved.id)
            saved = None
        if not wanted:
            return
        if not saved:
            client.create_deployment_schedules(deployment_id, [wanted])
    cron = cast(Any, wanted.schedule)
    places = f"{wanted.parameters['source']} into {wanted.parameters['destination']}"
    paused = ", but it is paused in the UI" if saved and not saved.active else ""
    click.echo(
        printable(f"Scheduled a sweep of {places} at '{cron.cron}' ({cron.timezone}){paused}"), err=True
    )
