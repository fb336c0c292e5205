"""The routes, the files of the front end, and errors as JSON."""

from http import HTTPStatus
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from edge.errors import InputError
from edge.node.page.messages import NotNow
from edge.web.guard import Guard
from edge.web.node_link import NodeSilent
from edge.web.routes import alarms, boards, cameras, changes, orders, recipes, saw, status, taught
from edge.web.site import Site

_FILES = {"/viewer": Path(__file__).parents[1] / "reports/viewer/static", "/": Path(__file__).with_name("static")}
_CODES = {
    NotNow: HTTPStatus.CONFLICT,
    InputError: HTTPStatus.BAD_REQUEST,
    ClientDisconnect: HTTPStatus.BAD_REQUEST,
    NodeSilent: HTTPStatus.SERVICE_UNAVAILABLE,
    OSError: HTTPStatus.SERVICE_UNAVAILABLE,
}


def application(site: Site) -> ASGIApp:
    subjects = status, boards, alarms, changes, recipes, taught, orders, saw, cameras
    routes = [route for subject in subjects for route in subject.ROUTES]
    files = [Mount(path, StaticFiles(directory=folder, html=True, check_dir=False)) for path, folder in _FILES.items()]
    handlers = dict.fromkeys((HTTPException, *_CODES, Exception), _error)
    app = Starlette(routes=[*routes, *files], exception_handlers=handlers)
    app.state.site = site
    return Guard(app, site.on_loopback, (site.settings.page.host, *site.settings.page.names))


async def _error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), HTTPStatus.INTERNAL_SERVER_ERROR)
    words = "the page has a fault, which is in the node's log" if code == 500 else str(error)
    if code == HTTPStatus.BAD_REQUEST and request.method == "GET":  # Its input is the journal.
        code = HTTPStatus.SERVICE_UNAVAILABLE
    return JSONResponse({"error": _sentence(words)}, code)


def _sentence(words: str) -> str:
    """A file's or a key's name keeps its case."""
    first = words.partition(" ")[0]
    return f"{words[:1].upper() if first.isalpha() else words[:1]}{words[1:].rstrip('.')}."
