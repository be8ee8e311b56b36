"""The review page, the Prefect UI and the deployments, on this machine."""

import os
from collections.abc import Callable
from typing import Any

import click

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
    with Server(host, port, password, review=True) as server:
        from prefect.settings import PREFECT_API_URL, temporary_settings

        from deployments.catalog import watch_schedule
        from deployments.runner import run_deployments
        from tasks.results.links import REVIEW_PATH

        schedule = watch_schedule(cron, watch)
        address = server.wait_until_ready()
        server.abort_if_it_dies()
        os.environ["PREFECT_API_URL"] = f"{address}/api"  # for the runs' processes

        def announce_both() -> None:
            announce(address + REVIEW_PATH)
            click.echo(f"Prefect's UI, for schedules, runs and logs, is at {address}")

        with temporary_settings({PREFECT_API_URL: f"{address}/api"}):
            run_deployments(schedule, on_ready=announce_both)
