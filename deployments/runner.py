"""Starts the deployments' runs on this machine, for `serve`."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from uuid import UUID

from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner

from deployments.catalog import keep_saved, register
from deployments.dead_runs import crash_dead_runs, crash_orphans

ORPHAN_CHECK_SECONDS = 30


class _Runner(Runner):
    """Its `add_flow` keeps what users have saved in the UI.

    Calling `add_deployment` in its place would have runs import `flows` from the working folder.
    """

    async def aadd_deployment(self, deployment: RunnerDeployment) -> UUID:
        return await super().aadd_deployment(keep_saved(deployment))


def run_deployments(schedule: DeploymentScheduleCreate | None, on_ready: Callable[[], None]) -> None:
    """Register the deployments, then start their runs as they fall due, until interrupted."""
    runner = _Runner("matteflow", query_seconds=2, prefetch_seconds=0, pause_on_shutdown=False)
    crash_dead_runs(register(runner.add_flow, schedule).values())
    on_ready()
    asyncio.run(_run(runner))


async def _run(runner: Runner) -> None:
    running = asyncio.create_task(runner.start())
    while not (await asyncio.wait([running], timeout=ORPHAN_CHECK_SECONDS))[0]:
        with suppress(Exception):  # the next check tries again
            await asyncio.to_thread(crash_orphans)
    running.result()
