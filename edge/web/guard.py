"""Keeps other sites out, whose pages may be open in the same browser."""

import ipaddress
import re
from collections.abc import Iterable
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Nobody can register a name with one of these endings, or with no dot.
_LOCAL_NAME = re.compile(r"[\w-]+|[\w.-]+\.(local|lan|home|home\.arpa|internal|localdomain)")
_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+?)\.?)(?::\d+)?")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp, on_loopback: bool, names: Iterable[str]) -> None:
        self._app, self._on_loopback = app, on_loopback
        self._names = {"localhost", *(name.lower().rstrip(".") for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope["method"], Headers(scope=scope))
        app = JSONResponse({"error": refusal}, HTTPStatus.FORBIDDEN) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, method: str, headers: Headers) -> str:
        host = headers.get("host", "localhost").lower()
        if not self._is_ours(host):
            return "Open this page by the node's address, or add this host name to `names` in the settings' [page]."
        # A browser always says where a change comes from. Other programs say nothing.
        origin, site = headers.get("origin"), headers.get("sec-fetch-site", "same-origin")
        foreign = site != "same-origin" or origin not in (None, f"http://{host}", f"https://{host}")
        return "Another site's page may not make changes." if foreign and method not in ("GET", "HEAD") else ""

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, and the browser then takes this page for that site's."""
        if not (parts := _HOST.fullmatch(host)):
            return False
        name = parts["address"] or parts["name"]
        try:
            return ipaddress.ip_address(name).is_loopback or not self._on_loopback
        except ValueError:
            return name in self._names or (not self._on_loopback and bool(_LOCAL_NAME.fullmatch(name)))
