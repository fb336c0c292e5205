"""The status, and signing in."""

from msgspec import Struct

from edge.web.calls import Call, route
from edge.web.status import status_of

_SIGN_IN_BYTES = 4000


class _Password(Struct):
    password: str


def _status(call: Call) -> object:
    site = call.site
    return status_of(site) | {"access": site.access.describe(call.token), "locked": site.node.view.locked}


def _sign_in(call: Call) -> object:
    return {"token": call.site.access.sign_in(call.who, call.json(_Password).password)}


def _sign_out(call: Call) -> object:
    call.site.access.sign_out(call.token)
    return {}


ROUTES = (
    route("GET", "/status", _status),
    route("POST", "/sign-in", _sign_in, max_bytes=_SIGN_IN_BYTES, for_anyone=True),
    route("POST", "/sign-out", _sign_out, max_bytes=_SIGN_IN_BYTES, for_anyone=True),
)
