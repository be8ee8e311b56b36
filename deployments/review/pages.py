"""The templates. Every value that they show is escaped."""

from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from tasks.results.links import REVIEW_PATH
from tasks.results.outcome import printable

STATE_NAMES = {"check": "Check this", "failed": "Failed", "done": "Done", "approved": "Approved"}

_templates = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_templates.globals.update(root=REVIEW_PATH, state_names=STATE_NAMES)
_templates.filters["printable"] = printable


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)


def page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(render(template, **values), status)
