"""What the routes share, and how a route gets it."""

from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request

from deployments.review.indexer import Indexer
from deployments.review.listing import Listing
from deployments.review.playback import Playback
from deployments.review.result import StoredResult
from deployments.review.runs import Runs
from deployments.review.worker import Worker, limit_s3_wait


class Services:
    def __init__(self, folder: Path) -> None:
        limit_s3_wait()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # proxies show the footage
        self.folder, self.runs = folder, Runs()
        self.listing = Listing(folder / "listing-1.db")
        self.indexer = Indexer(self.listing, self.runs)
        self.playback = Playback(folder / "proxies")
        self.previews = Worker()


async def _services(request: Request) -> Services:
    return request.app.state.services


Shared = Annotated[Services, Depends(_services)]


def _current(request: Request, services: Shared, clip: str) -> StoredResult:
    """The result that a path names by its id. Only a run's destination can add one."""
    if not services.listing.get(clip):
        services.indexer.catch_up(seconds=10)  # a link may be followed as soon as its run has ended
    if not (entry := services.listing.get(clip)) or entry.state == "failed":
        raise HTTPException(
            404, "This server knows no such result. A run's is listed once the run has ended."
        )
    request.state.listed = entry
    return StoredResult.load(entry.folder, entry.stem, entry.machine)


Current = Annotated[StoredResult, Depends(_current)]


def _any_version(result: Current, version: Annotated[int | None, Query(ge=1)] = None) -> StoredResult:
    return result.version(version) if version else result


AnyVersion = Annotated[StoredResult, Depends(_any_version)]


async def _frame(result: AnyVersion, frame: int) -> int:
    if frame not in result.frames:
        raise HTTPException(
            404, f"This result has frames {result.frames[0]}-{result.frames[-1]}, not {frame}."
        )
    return frame


Frame = Annotated[int, Depends(_frame)]
