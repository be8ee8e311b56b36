"""Fixing a result: other options are checked, previewed on one frame, and rendered."""

from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Body, Depends, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from deployments.review import backgrounds, previews
from deployments.review.controls import as_command, as_sidecar, marks
from deployments.review.responses import still_response
from deployments.review.services import Current, Frame, Shared
from matting_core.errors import BadFile
from matting_core.media.probe import probe
from tasks.job import Job, pin_inputs
from tasks.options import Options
from tasks.results.report import data_url
from tasks.storage.pinned import Pinned

router = APIRouter(prefix="/clips/{clip}")


def _options(values: Annotated[dict[str, Any], Body()]) -> Options:
    return Options.parse(values)


Edited = Annotated[Options, Depends(_options)]


def _preview_job(services: Shared, result: Current, options: Edited) -> Job:
    backgrounds.check_files_are_known(options, result, services.listing)
    machine = result.job.machine
    inputs = pin_inputs(options, machine)
    return Job(result.source(), result.job.destination, options, inputs, machine, "run", False)


PreviewJob = Annotated[Job, Depends(_preview_job)]


@router.post("/options")
def check_options(result: Current, options: Edited) -> dict[str, Any]:
    """The options in their usual form, with their marks on the picture, and as a command and a sidecar."""
    job = result.job
    return {
        "options": options.given(),
        "marks": marks(options),
        "command": as_command(result.manifest.source, str(job.destination), options, job.machine),
        "sidecar": as_sidecar(options, result.options),
    }


@router.post("/preview/{frame}")
def preview(services: Shared, job: PreviewJob, frame: Frame) -> Response:
    return still_response(services.previews.call(previews.preview_frame, job, services.folder, frame))


@router.post("/prepare/{frame}", status_code=204)
def prepare_for_hints(services: Shared, job: PreviewJob, frame: Frame) -> None:
    services.previews.call(previews.prepare_for_hints, job, services.folder, frame)


@router.post("/subjects/{frame}")
def subjects(services: Shared, job: PreviewJob, frame: Frame) -> dict[str, Any]:
    shot, sheet = services.previews.call(previews.list_subjects, job, services.folder, frame)
    return {"first": shot.first, "last": shot.last, "count": shot.candidates, "sheet": data_url(sheet)}


@router.post("/backgrounds")
async def add_background(request: Request, services: Shared, result: Current, name: str) -> dict[str, str]:
    """The request's body is the picture."""
    data = bytearray()
    async for block in request.stream():
        data += block
        if len(data) > backgrounds.MOST_BYTES:
            raise HTTPException(413, f"A picture may have at most {backgrounds.MOST_BYTES >> 20} MB.")

    def store() -> str:
        place = backgrounds.store_background(result, name, bytes(data))
        try:
            services.previews.call(probe, Pinned.now(place))
        except BadFile:
            place.remove()
            raise
        return str(place)

    return {"background": await run_in_threadpool(store)}


@router.post("/render")
def render(services: Shared, result: Current, options: Edited) -> dict[str, UUID]:
    """The result that this replaces is kept as an earlier version."""
    source, job = str(result.source()), result.job
    return {"run": services.runs.start(source, str(job.destination), options, job.machine, revise=True)}
