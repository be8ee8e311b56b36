"""The server's password, asked for once and then remembered in a cookie until the server stops.

Prefect's UI sends the password as a header, which a browser cannot do for a video or a download.
"""

import secrets
from base64 import b64encode
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Request, Response

from tasks.results.links import REVIEW_PATH

router = APIRouter()


class Login:
    def __init__(self, password: str) -> None:
        self.password, self.token = password, secrets.token_urlsafe()


async def require_login(request: Request) -> None:
    """Scripts may give the password as they do to Prefect's API."""
    login: Login = request.app.state.login
    basic = f"Basic {b64encode(login.password.encode()).decode()}"
    if login.password and not (
        _same(request.cookies.get(_cookie(request), ""), login.token)
        or _same(request.headers.get("authorization", ""), basic)
    ):
        raise HTTPException(401, "Sign in again: reload this page.")


@router.post("/login", status_code=204)
async def log_in(request: Request, response: Response, password: Annotated[str, Body(embed=True)]) -> None:
    login: Login = request.app.state.login
    if not _same(password, login.password):
        raise HTTPException(401, "That is not this server's password.")
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(_cookie(request), login.token, path=REVIEW_PATH, httponly=True, secure=secure)


def _cookie(request: Request) -> str:
    """A browser shares cookies among a host's ports."""
    return f"matteflow-{request.url.port or ''}"


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
