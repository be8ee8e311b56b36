"""How runs and the review page find each other: a run's label, and the address of a result's page."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from uuid import UUID

from prefect import get_client
from prefect.runtime import flow_run
from prefect.settings import get_current_settings
from pydantic import BaseModel

from tasks.options import Machine
from tasks.results.server import BackgroundRequest
from tasks.storage.pinned import digest
from tasks.storage.place import Place

REVIEW_PATH = "/review"
LOCATIONS_LABEL = "matteflow.locations"
SUBFOLDER_LABEL = "matteflow.subfolder"  # where the result of part of a clip went instead


class RunLocations(BaseModel):
    """Where a run reads and writes. Its parameters may be relative paths, and a sweep's clips have none."""

    source: str
    destination: str
    machine: Machine = Machine()


def labelling_run(source: Place, destination: Place, machine: Machine) -> AbstractContextManager[None]:
    """Label the current run with its locations, while the block goes on with the work."""
    locations = RunLocations(source=str(source), destination=str(destination), machine=machine)
    return labelling(LOCATIONS_LABEL, locations.model_dump_json(exclude_defaults=True))


@contextmanager
def labelling(label: str, value: str) -> Iterator[None]:
    client, run = get_client(sync_client=True), UUID(flow_run.id)
    request = BackgroundRequest(lambda: client.update_flow_run_labels(run, {label: value}))
    try:
        yield
    finally:
        request.wait()


def result_id(manifest: Place) -> str:
    return digest(str(manifest))


def clip_path(manifest: Place) -> str:
    """The path of a result's page on the server."""
    return f"{REVIEW_PATH}/clips/{result_id(manifest)}"


def full_url(path: str) -> str:
    """For logs. An artifact links by the path alone, which is right under any of the server's names."""
    return (get_current_settings().ui_url or "").rstrip("/") + path
