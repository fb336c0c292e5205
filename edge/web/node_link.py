"""The page's end of the pipe to its node."""

import contextlib
import itertools
import threading
import time
from concurrent.futures import Future
from multiprocessing.connection import Connection
from typing import Any

from edge.node.page.messages import Answer, NodeView, Request

SILENT_S, _GIVEN_UP_S = 3.0, 10.0


class NodeSilent(Exception):
    pass


class NodeLink:
    def __init__(self, pipe: Connection) -> None:
        """It waits for the node's first view."""
        self.closed = threading.Event()
        self._pipe, self._sending = pipe, threading.Lock()
        self._serials = itertools.count(1)
        self._waiting: dict[int, Future[Any]] = {}
        self._fields: dict[str, Any] = {}
        self._take_news(pipe.recv())
        threading.Thread(target=self._receive, name="node", daemon=True).start()

    @property
    def age_s(self) -> float:
        """Of the view. It grows when the node's ports thread stands still, though the pipe may live on."""
        return time.monotonic() - self._fresh_s

    def ask(self, request: Request, timeout_s: float) -> Any:
        """Raises the node's error, if it refuses."""
        if self.age_s >= _GIVEN_UP_S:
            raise NodeSilent("The node does not answer.")
        serial = next(self._serials)
        answer = self._waiting[serial] = Future()
        try:
            self._send(serial, request)
            return answer.result(timeout_s)
        except OSError:  # A time-out is one too.
            raise NodeSilent("The node has not answered. The log of changes will show whether it acts.") from None
        finally:
            del self._waiting[serial]

    def say_alive(self) -> None:
        with contextlib.suppress(OSError):
            self._send(0, None)

    def _send(self, serial: int, request: Request) -> None:
        with self._sending:
            self._pipe.send((serial, request))

    def _receive(self) -> None:
        try:
            with contextlib.suppress(EOFError, OSError):
                while True:
                    if not isinstance(message := self._pipe.recv(), Answer):
                        self._take_news(message)
                    elif answer := self._waiting.get(message.serial):
                        value = message.value
                        answer.set_exception(value) if isinstance(value, Exception) else answer.set_result(value)
        finally:
            self.closed.set()

    def _take_news(self, news: dict[str, Any]) -> None:
        if "time_s" in news:
            self._fresh_s = time.monotonic()
        self._fields |= news
        self.view = NodeView(**self._fields)
