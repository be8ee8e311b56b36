"""What the page asks of Prefect: which runs have ended, how far the others are, and to start one."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import ArtifactFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from pydantic import ValidationError

from matting_core.errors import InputError
from tasks.job import Job
from tasks.options import Machine, Options
from tasks.results.links import LOCATIONS_LABEL, RunLocations
from tasks.results.report import run_name
from tasks.storage import locate

CLIP_FLOW, SWEEP_FLOW = "matte-clip", "sweep-bucket"
MOST_SHOWN = 20  # unfinished runs
_PAGE = 200  # the most that Prefect gives at once


class Status(NamedTuple):
    """A run as the page shows it."""

    id: str
    name: str
    state: str  # Prefect's type, in lower case
    percent: float
    text: str


class Runs:
    @cached_property
    def _client(self) -> SyncPrefectClient:
        return get_client(sync_client=True)

    def ended_since(self, timestamp: float, flow: str) -> list[FlowRun]:
        """The flow's runs. One that ends while they are read may be listed twice."""
        ended = FlowRunFilter.model_validate({"end_time": {"after_": datetime.fromtimestamp(timestamp, UTC)}})
        found: list[FlowRun] = []
        while True:
            found += (
                page := self._client.read_flow_runs(
                    flow_filter=_flows(flow),
                    flow_run_filter=ended,
                    sort=FlowRunSort.END_TIME_DESC,
                    limit=_PAGE,
                    offset=len(found),
                )
            )
            if len(page) < _PAGE:
                return found

    def unfinished(self) -> list[Status]:
        """The runs that are under way, or due and waiting for their turn."""
        wanted = {
            "state": {"type": {"any_": ["SCHEDULED", "PENDING", "RUNNING", "CANCELLING"]}},
            "expected_start_time": {"before_": datetime.now(UTC)},
        }
        runs = self._client.read_flow_runs(
            flow_filter=_flows(CLIP_FLOW, SWEEP_FLOW),
            flow_run_filter=FlowRunFilter.model_validate(wanted),
            sort=FlowRunSort.EXPECTED_START_TIME_ASC,
            limit=MOST_SHOWN,
        )
        return self._statuses(runs)

    def status(self, run: UUID) -> Status:
        try:
            return self._statuses([self._client.read_flow_run(run)])[0]
        except ObjectNotFound:
            raise InputError("this server has no such run") from None

    def start_new(self, source: str, destination: str, given: dict[str, Any]) -> UUID:
        """Start a render, with the defaults that were saved for the deployment in Prefect's UI."""
        saved = self._deployment().parameters
        options = Options.parse(saved.get("options", {}) | given)
        return self.start(source, destination, options, Machine(**saved.get("machine", {})), revise=False)

    def start(self, source: str, destination: str, options: Options, machine: Machine, revise: bool) -> UUID:
        """Start the `clip` deployment. What can be checked at once fails here, and starts nothing."""
        job = Job.for_run(source, destination, options, machine, overwrite=False)
        parameters = {
            "source": str(job.source),
            "destination": str(job.destination),
            "options": options.given(),
            "machine": machine.model_dump(exclude_defaults=True),
            "overwrite": False,
            "revise": revise,
        }
        return self._client.create_flow_run_from_deployment(
            self._deployment().id, parameters=parameters, name=run_name(source)
        ).id

    def _deployment(self) -> DeploymentResponse:
        try:
            return self._client.read_deployment_by_name(f"{CLIP_FLOW}/clip")
        except ObjectNotFound:
            raise InputError("the deployment clip is gone; start 'matteflow serve' again") from None

    def _statuses(self, runs: list[FlowRun]) -> list[Status]:
        if not runs:
            return []
        wanted = {"flow_run_id": {"any_": [run.id for run in runs]}, "type": {"any_": ["progress"]}}
        found = self._client.read_artifacts(artifact_filter=ArtifactFilter.model_validate(wanted))
        bars: dict[Any, Any] = {bar.flow_run_id: bar for bar in found}
        statuses = []
        for run in runs:
            assert run.state
            bar, ended = bars.get(run.id), run.state.is_final()
            text = run.state.message if ended else bar.description if bar else "waiting to start"
            state = run.state.type.value.lower()
            statuses.append(Status(str(run.id), run.name, state, bar.data if bar else 0, text or state))
        return statuses


def locations_of(run: FlowRun) -> RunLocations | None:
    """From the run's label. A run of an earlier release, or one with a bad option, has only parameters."""
    with suppress(ValidationError, InputError):
        if label := run.labels.get(LOCATIONS_LABEL):
            return RunLocations.model_validate_json(str(label))
        given = RunLocations.model_validate(run.parameters)
        given.source, given.destination = str(locate(given.source)), str(locate(given.destination))
        return given
    return None


def _flows(*names: str) -> FlowFilter:
    return FlowFilter.model_validate({"name": {"any_": names}})
