"""A clip's page: watching its result, downloading it, approving it, and going back to an earlier version."""

from contextlib import suppress
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from deployments.review.backgrounds import known_backgrounds
from deployments.review.controls import controls
from deployments.review.pages import page
from deployments.review.responses import download_response, still_response, thumbnail_response
from deployments.review.result import StoredResult
from deployments.review.services import AnyVersion, Current, Frame, Shared
from matting_core.errors import InputError
from matting_core.media.rendered import LAYOUT_OPTIONS
from matting_core.settings import COMPOSITE_OPTIONS
from tasks.options import map_files
from tasks.results.approval import approval_file, approve
from tasks.results.publish import restore_version
from tasks.results.report import run_name

router = APIRouter(prefix="/clips/{clip}")


@router.get("")
def clip_page(services: Shared, result: Current) -> Response:
    entry = result.entry()
    if (listed := services.listing.get(entry.id)) and listed._replace(stamp="") != entry:
        services.listing.put([entry])
    versions = {}
    for number in sorted(result.versions, reverse=True):
        with suppress(InputError):  # one with no manifest is not complete
            versions[number] = result.version(number)
    return page(
        "clip.html",
        result=result,
        manifest=result.manifest,
        entry=entry,
        versions={number: (it.manifest, _differences(it, result)) for number, it in versions.items()},
        controls=controls(),
        composite_options=COMPOSITE_OPTIONS,
        layout_options=LAYOUT_OPTIONS,
        backgrounds=known_backgrounds(result, services.listing),
    )


@router.get("/thumbnail")
def thumbnail(result: Current, panel: Literal["composite", "alpha", "source"]) -> Response:
    return thumbnail_response(result, panel)


@router.get("/media")
def describe_media(services: Shared, result: AnyVersion) -> dict[str, Any]:
    return services.playback.describe(result)


@router.post("/proxy")
def prepare_proxy(services: Shared, result: AnyVersion) -> dict[str, float]:
    return {"done": services.playback.prepare(services.playback.open(result))}


@router.get("/proxy")
def proxy(services: Shared, result: AnyVersion) -> Response:
    if not (path := services.playback.path(services.playback.open(result))).exists():
        raise HTTPException(404, "The proxy has not been made yet.")
    return FileResponse(path, media_type="video/mp4")


@router.get("/frames/{frame}")
def still(services: Shared, result: AnyVersion, frame: Frame) -> Response:
    return still_response(services.playback.still(result, frame))


@router.get("/outputs/{kind}")
def download(result: AnyVersion, kind: str) -> Response:
    return download_response(result, kind)


@router.put("/approval")
def mark_approved(services: Shared, result: Current, finished: str) -> dict[str, str]:
    """`finished` is the time of the result that the page shows, which may since have been replaced."""
    if finished != result.manifest.finished:
        raise HTTPException(409, "This result has been replaced since the page was opened. Reload it.")
    approve(result.job, result.manifest)
    services.listing.put([entry := result.entry()])
    return {"state": entry.state}


@router.delete("/approval")
def unmark_approved(services: Shared, result: Current) -> dict[str, str]:
    approval_file(result.job).remove()
    services.listing.put([entry := result.entry()])
    return {"state": entry.state}


@router.post("/versions/{number}/restore", status_code=204)
def restore(services: Shared, result: Current, number: int) -> None:
    result.version(number)
    restored = restore_version(result.job, result.versions[number]).manifest
    services.listing.put([StoredResult(result.job, restored).entry()])


def _differences(version: StoredResult, result: StoredResult) -> str:
    """How a version was made otherwise than the result, in a few words."""
    old, new = (map_files(it.options, run_name) for it in (version, result))
    parts = ["an earlier source"] * (version.manifest.recipe.source != result.manifest.recipe.source)
    for name in old | new:
        if (value := old.get(name)) != new.get(name):
            text = (
                "unset" if value is None else " ".join(map(str, value)) if isinstance(value, list) else value
            )
            parts.append(f"{name.replace('_', ' ')} {text}")
    return "; ".join(parts) or "the same options"
