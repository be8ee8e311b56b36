"""The list of results, the work in progress, and the form that starts a render."""

from typing import Annotated, Any, Literal
from urllib.parse import urlencode
from uuid import UUID

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel, Field

from deployments.review.listing import State
from deployments.review.pages import page, render
from deployments.review.services import Services, Shared
from matting_core.settings import OPTIONS
from tasks.results.links import REVIEW_PATH

PAGE_SIZE = 48

router = APIRouter()


class View(BaseModel):
    """Which part of the list is shown, and how."""

    destination: str = ""
    state: State | Literal[""] = ""
    panel: Literal["composite", "alpha", "source"] = "composite"
    page: int = Field(1, ge=1, le=10**6)

    def link(self, **changes: Any) -> str:
        changed = self.model_copy(update={"page": 1} | changes).model_dump(exclude_defaults=True)
        return f"{REVIEW_PATH}?{urlencode(changed)}".removesuffix("?")


class NewRender(BaseModel):
    source: str
    destination: str
    options: dict[str, str] = {}


@router.get("")
def list_page(services: Shared, view: Annotated[View, Query()]) -> Response:
    services.indexer.catch_up(seconds=0.3)
    return page("list.html", **_results(services, view), qualities=OPTIONS["quality"].kind.choices)


@router.get("/results")
def results(services: Shared, view: Annotated[View, Query()]) -> Response:
    return page("results.html", **_results(services, view))


@router.get("/activity")
def activity(services: Shared) -> dict[str, Any]:
    """The work in progress as HTML, and a number that changes when the list does."""
    runs = services.runs.unfinished()
    services.indexer.catch_up(seconds=0.3)
    html = render("activity.html", runs=runs, scans=services.listing.scans())
    return {"html": html, "revision": services.listing.revision}


@router.post("/runs")
def start_run(services: Shared, new: Annotated[NewRender, Body()]) -> dict[str, UUID]:
    given = {name: value for name, value in new.options.items() if value.strip()}
    return {"run": services.runs.start_new(new.source, new.destination, given)}


@router.get("/runs/{run}")
def run_status(services: Shared, run: UUID) -> dict[str, Any]:
    """A run's progress, and once it has completed the id of the result that it made, if it made one."""
    status, made = services.runs.status(run), None
    if status.state == "completed":
        services.indexer.catch_up(seconds=10)
        made = services.listing.made_by(str(run))
    return status._asdict() | {"clip": made and made.id}


@router.delete("/entries/{id}", status_code=204)
def remove_entry(services: Shared, id: str) -> None:
    """Take a failure, or a result that is gone, off the list. No file is touched."""
    services.listing.remove([id])


def _results(services: Services, view: View) -> dict[str, Any]:
    listing = services.listing
    revision, counts = listing.revision, listing.counts(view.destination)
    total = counts.get(view.state, 0) if view.state else sum(counts.values())
    return {
        "view": view,
        "revision": revision,
        "counts": counts,
        "pages": -(-total // PAGE_SIZE),
        "destinations": listing.destinations(),
        "entries": listing.page(view.destination, view.state, PAGE_SIZE * (view.page - 1), PAGE_SIZE),
    }
