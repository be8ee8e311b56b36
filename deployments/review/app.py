"""Puts the review page's routes together, and beside Prefect's."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException

from deployments.review import clip_routes, fix_routes, list_routes, login
from deployments.review.pages import page
from deployments.review.services import Services
from matting_core.errors import InputError
from tasks.results.links import REVIEW_PATH
from tasks.results.outcome import explain

App = Callable[[Any, Any, Any], Awaitable[None]]

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


def with_review(prefect: App, folder: Path, password: str) -> App:
    """An app that gives the review page its paths, and Prefect all others. `folder` holds its caches."""
    services = Services(folder)
    review = create_app(services, password)

    async def app(scope: Any, receive: Any, send: Any) -> None:
        async def send_with_headers(message: Any) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        async def start_after_prefect(message: Any) -> None:
            if message["type"] == "lifespan.startup.complete":
                services.indexer.start()
            await send(message)

        if scope["type"] == "lifespan":
            await prefect(scope, receive, start_after_prefect)
        elif scope["type"] == "http" and f"{scope['path']}/".startswith(f"{REVIEW_PATH}/"):
            await review(scope, receive, send_with_headers)
        else:
            await prefect(scope, receive, send)

    return app


def create_app(services: Services, password: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.services, app.state.login = services, login.Login(password)
    app.mount(f"{REVIEW_PATH}/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.include_router(login.router, prefix=REVIEW_PATH)
    for routes in (list_routes, clip_routes, fix_routes):
        app.include_router(routes.router, prefix=REVIEW_PATH, dependencies=[Depends(login.require_login)])
    for kind in (HTTPException, RequestValidationError, InputError, OSError):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> Response:
    """The cause in one line: as a page if the browser asked for one, and as JSON for the pages' scripts."""
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, message = 422, "; ".join(f"{it['loc'][-1]}: {it['msg']}" for it in error.errors())
    else:
        status, message = 400, explain(error)
    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"error": message}, status)
    if status == 401:
        return page("login.html", status)
    return page("error.html", status, message=message, listed=getattr(request.state, "listed", None))
