"""The Prefect UI and the deployments, on this machine."""

import asyncio
import os
from collections.abc import Callable
from typing import Any

from deployments.server import Server, is_loopback
from matting_core.errors import InputError


def serve(
    host: str,
    port: int,
    password: str,
    cron: str,
    watch: dict[str, Any] | None,
    announce: Callable[[str], None],
) -> None:
    """Run until interrupted. Prefect reads its settings when imported, so it must not have been yet."""
    password = password or os.environ.get("PREFECT_SERVER_API_AUTH_STRING", "")
    if not password and not is_loopback(host):
        raise InputError(f"listening on {host} lets others start runs: set MATTEFLOW_PASSWORD first")
    if password:
        os.environ["PREFECT_API_AUTH_STRING"] = password
    os.environ["PREFECT_SERVER_UI_API_URL"] = "/api"
    home = os.path.expanduser(os.environ.get("PREFECT_HOME", "~/.prefect"))
    os.environ.setdefault("PREFECT_SERVER_UI_STATIC_DIRECTORY", f"{home}/ui")  # not among the packages
    os.environ.setdefault("PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT", "false")
    os.environ.setdefault("PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS", "10")
    with Server(host, port, password) as server:
        from prefect.settings import PREFECT_API_URL, temporary_settings

        from deployments.catalog import catalog

        deployments = catalog(cron, watch)
        address = server.wait_until_ready()
        os.environ["PREFECT_API_URL"] = f"{address}/api"  # for the runs' processes
        with temporary_settings({PREFECT_API_URL: f"{address}/api"}):
            asyncio.run(_run_deployments(deployments, lambda: announce(address)))


async def _run_deployments(deployments: list[Any], on_ready: Callable[[], None]) -> None:
    from prefect.runner import Runner

    from deployments.catalog import stop_watching
    from tasks.storage.credentials import MatteflowS3

    await MatteflowS3.aregister_type_and_schema()
    runner = Runner("matteflow", query_seconds=2, prefetch_seconds=0, pause_on_shutdown=False)
    for flow, settings in deployments:
        deployment_id = await runner.aadd_flow(flow, **settings)
        await _bury_dead_runs(deployment_id)
        if not settings.get("schedules"):
            stop_watching(deployment_id)
    on_ready()
    await runner.start()


async def _bury_dead_runs(deployment_id: Any) -> None:
    """Runs that died with an earlier `serve` would stay Running and hold the schedule's one slot."""
    from prefect import get_client
    from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
    from prefect.client.schemas.filters import FlowRunFilter
    from prefect.states import Crashed

    unfinished = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
    runs = FlowRunFilter.model_validate({"deployment_id": {"any_": [deployment_id]}, "state": unfinished})
    async with get_client() as client:
        for run in await client.read_flow_runs(flow_run_filter=runs):
            await client.set_flow_run_state(
                run.id, Crashed(message="serve stopped during this run"), force=True
            )
        if limit := (await client.read_deployment(deployment_id)).global_concurrency_limit:
            await client.update_global_concurrency_limit(
                limit.name, GlobalConcurrencyLimitUpdate(active_slots=0)
            )
