"""From a plain function to a route. Every route that is not a GET checks permission before it reads the body."""

from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple, TypeVar

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from edge.errors import InputError
from edge.web.site import Site

JSON = "application/json"
MAX_BODY_BYTES = 1_000_000

Checked = TypeVar("Checked")
_encode = msgspec.json.Encoder(enc_hook=lambda number: number.item()).encode  # numpy's scalars


class Call(NamedTuple):
    site: Site
    who: str  # a network address
    token: str
    path: Mapping[str, Any]  # the parts of the address that vary
    query: Mapping[str, str]
    body: bytes

    def json(self, kind: type[Checked]) -> Checked:
        try:
            return msgspec.json.decode(self.body, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"the request is wrong: {str(error)[:200]}") from None

    def asked(self, kind: type[Checked], *others: type) -> Checked:
        """From the address, after its question mark. A misspelt key is refused, or sums would be over all boards."""
        known = [field.name for each in (kind, *others) for field in msgspec.structs.fields(each)]
        if unknown := [key for key in self.query if key not in known]:
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"There is no {unknown[0][:60]!r}. Use {', '.join(known)}.")
        try:
            return msgspec.convert({key: value for key, value in self.query.items() if value}, kind, strict=False)
        except msgspec.ValidationError as error:
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"The request is wrong: {error}.") from None


def route(
    method: str,
    path: str,
    answer: Callable[[Call], object],
    *,
    body_type: str = JSON,
    max_bytes: int = MAX_BODY_BYTES,
    for_anyone: bool = False,
) -> Route:
    """`answer` runs on a thread, and gives a response or the value of a JSON one."""

    def respond(call: Call) -> Response:
        value = answer(call)
        if isinstance(value, Response):
            return value
        return Response(_encode(value), headers={"Cache-Control": "no-store"}, media_type=JSON)

    async def endpoint(request: Request) -> Response:
        site, body = request.app.state.site, b""
        token = request.headers.get("authorization", "").partition(" ")[2].strip()
        if method != "GET":
            if not for_anyone:
                site.access.require(token)
            body = await _body(request, body_type, max_bytes)
        who = request.client.host if request.client else ""
        return await run_in_threadpool(respond, Call(site, who, token, request.path_params, request.query_params, body))

    return Route(f"/api{path}", endpoint, methods=[method])


def picture(jpeg: bytes | None) -> Response:
    """A picture that is gone is no error."""
    return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=HTTPStatus.NO_CONTENT)


def not_found(what: str) -> HTTPException:
    return HTTPException(HTTPStatus.NOT_FOUND, f"There is no such {what}.")


async def _body(request: Request, body_type: str, max_bytes: int) -> bytes:
    # No form can send one of these types, and a script on another site must ask the server first.
    given_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if given_type != body_type and request.method != "DELETE":
        raise HTTPException(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"The Content-Type must be {body_type}.")
    too_large = HTTPException(413, f"This is larger than the limit of {max_bytes / 1e6:g} MB.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > max_bytes:
            raise too_large
    return bytes(body)
