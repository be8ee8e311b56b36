"""The deployments `clip` and `bucket`, for `serve` and for work pools alike."""

from typing import Any, cast
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.flows import Flow
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from flows.bucket import bucket
from flows.clip import clip
from matting_core.errors import InputError
from tasks.storage.credentials import MatteflowS3


def catalog(cron: str, watch: dict[str, Any] | None) -> list[tuple[Flow[..., Any], dict[str, Any]]]:
    """Each flow with its deployment's settings. `watch` holds the parameters of a scheduled sweep."""
    try:
        schedules = (
            [Cron(cron, timezone=get_localzone_name(), parameters=watch, slug="watch")] if watch else []
        )
    except ValueError:
        raise InputError(f"--cron takes five fields, such as '*/10 * * * *', not {cron!r}") from None
    common = {"entrypoint_type": EntrypointType.MODULE_PATH, "paused": False}
    # A tick that finds a sweep still running is dropped, so ticks never pile up.
    one_at_a_time = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)
    return [
        (clip, common | {"name": "clip"}),
        (bucket, common | {"name": "bucket", "schedules": schedules, "concurrency_limit": one_at_a_time}),
    ]


def stop_watching(deployment_id: UUID) -> None:
    """Updating a deployment with no schedule leaves it the one it had."""
    with get_client(sync_client=True) as client:
        for schedule in client.read_deployment_schedules(deployment_id):
            if schedule.slug == "watch":
                client.delete_deployment_schedule(deployment_id, schedule.id)


def deploy(pool: str, image: str, cron: str, watch: dict[str, Any] | None) -> list[str]:
    """Create or update the deployments on a work pool whose workers have Matteflow installed."""
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(pool)
        except ObjectNotFound:
            hint = f"prefect work-pool create --type process {pool}"
            raise InputError(f"there is no work pool {pool!r}; make one with: {hint}") from None
    MatteflowS3.register_type_and_schema()
    names = []
    for flow, settings in catalog(cron, watch):
        variables = {"image": image} if image else {}
        deployment = cast(
            RunnerDeployment, flow.to_deployment(work_pool_name=pool, job_variables=variables, **settings)
        )
        deployment_id = deployment.apply()
        if not watch:
            stop_watching(cast(UUID, deployment_id))
        names.append(deployment.full_name)
    return names
