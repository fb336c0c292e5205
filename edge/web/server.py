"""The web server, set up so that stalled connections cannot keep others out."""

import asyncio
import socket
from collections.abc import Callable
from typing import Any, ClassVar

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 500
_ACCEPTED_AT_ONCE = 256  # With the above, this stays under the usual limit of 1,024 open files.
_ALIVE_EVERY_S = 2.0


class _Connection(H11Protocol):
    """When there are too many, the one that has been silent for longest makes room."""

    _by_silence: ClassVar[dict["_Connection", None]] = {}  # the longest first

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._by_silence[self] = None
        if len(self._by_silence) > MAX_CONNECTIONS:
            del self._by_silence[oldest := next(iter(self._by_silence))]
            oldest.transport.abort()

    def data_received(self, data: bytes) -> None:
        self._by_silence[self] = self._by_silence.pop(self, None)
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._by_silence.pop(self, None)
        super().connection_lost(exc)


def serve(app: ASGIApp, listener: socket.socket | None, say_alive: Callable[[], None]) -> None:
    config = uvicorn.Config(
        app,
        http=_Connection,
        ws="none",
        lifespan="off",
        backlog=_ACCEPTED_AT_ONCE,
        proxy_headers=False,  # A header must not choose the address that is logged, and that guesses are counted by.
        server_header=False,
        access_log=False,
        log_config=None,
        log_level="error",  # A client could fill the log with warnings.
        timeout_graceful_shutdown=0,
    )

    async def run() -> None:
        serving = asyncio.create_task(uvicorn.Server(config).serve([listener] if listener else []))
        while not serving.done():
            say_alive()
            await asyncio.wait([serving], timeout=_ALIVE_EVERY_S)
        serving.result()

    asyncio.run(run())
