"""Starts the page's process, starts it again when it ends or hangs, and talks to it.

The node's work for the page does not grow with the viewers: it sends its view at a fixed pace, and answers one request
at a time. The node holds the listening socket, so a browser waits for a restart and is not refused.
"""

import contextlib
import logging
import math
import multiprocessing
import socket
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from edge.board import Face
from edge.errors import InputError
from edge.journal.picture import reduce
from edge.node.node import Node
from edge.node.page import messages as m
from edge.node.page.editor import Editor
from edge.node.page.entry import become_page
from edge.node.settings import NodeSettings

VIEW_EVERY_S = 0.1
HUNG_S = 60.0  # with no word from the page, which must allow for its start on a busy Pi
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.5, 30.0  # before a restart
_STOP_S = 2.0
_BACKLOG = 1024
_WHOLE_PX, _MIDDLE_PX = 640, 320

log = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket | None:
    """A page that cannot be served is no reason to stop cutting."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        both = host == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG, dualstack_ipv6=both)
    except (OSError, ValueError, TypeError) as error:
        log.warning("no live page on %s:%d: %s", host, port, error)
        return None
    listener.setsockopt(
        socket.IPPROTO_TCP, socket.TCP_NODELAY, True
    )  # Or each body would wait 40 ms behind its header.
    log.info("the live page is at http://%s:%d/", f"[{host}]" if ":" in host else host, listener.getsockname()[1])
    return listener


class PageProcess:
    def __init__(
        self, settings: NodeSettings, listener: socket.socket | None, node: Callable[[], Node], editor: Editor
    ) -> None:
        """With no `listener`, the process only feeds a broker."""
        self._settings, self._listener, self._node, self._editor = settings, listener, node, editor
        self._stop, self._sending = threading.Event(), threading.Lock()
        self._frames: dict[Face, tuple[np.ndarray, float]] = {}  # each camera's latest, and when it came
        self._sent: dict[str, Any] = {}  # the view's fields, as the page has them
        self._heard_s = 0.0
        self._thread = threading.Thread(target=self._keep_running, name="page", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join(5)

    def _keep_running(self) -> None:
        pause_s = FIRST_PAUSE_S
        while not self._stop.is_set():
            started_s = time.monotonic()
            try:
                ending = f"ended with code {self._run_once()}"
            except Exception as error:  # For example, there is no memory for another process.
                ending = f"failed: {error!r}"
            pause_s = FIRST_PAUSE_S if time.monotonic() - started_s > LONGEST_PAUSE_S else pause_s
            if not self._stop.wait(pause_s):
                log.warning("the page's process %s; starting it again", ending)
            pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def _run_once(self) -> int | None:
        """This thread only watches, since the two that talk could wait for ever on a process that hangs."""
        context = multiprocessing.get_context("spawn")
        (ours, theirs), self._sent, self._heard_s = context.Pipe(), {}, time.monotonic()
        process = context.Process(target=become_page, args=(self._listener, theirs), daemon=True)
        talkers = [
            threading.Thread(target=talk, args=(ours,), name="page pipe", daemon=True)
            for talk in (self._send_views, self._answer_requests)
        ]
        with ours:
            with theirs:
                process.start()
            for talker in talkers:
                talker.start()
            while all(talker.is_alive() for talker in talkers) and time.monotonic() - self._heard_s < HUNG_S:
                if self._stop.wait(VIEW_EVERY_S):
                    break
            process.terminate()
            process.join(_STOP_S)
            process.kill()
            process.join()
            for talker in talkers:  # Their next message fails.
                talker.join()
        return process.exitcode

    def _answer_requests(self, pipe: Connection) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                serial, request = pipe.recv()
                self._heard_s = math.inf  # Time that the node takes is not held against the page.
                answer = self._answer(request)
                self._heard_s = time.monotonic()
                if request:
                    self._send(pipe, m.Answer(serial, answer))

    def _answer(self, request: m.Request) -> object:
        try:
            match request:
                case m.MakeChange():
                    return self._editor.make(request)
                case m.UndoChange():
                    return self._editor.undo(request)
                case m.GetPicture(face):
                    return _picture(*self._frames[face]) if face in self._frames else None
        except InputError as error:
            return error
        except Exception as error:
            log.exception("a request of the page has failed")
            return m.NotNow(f"The node could not do that: {error}")
        return None

    def _send_views(self, pipe: Connection) -> None:
        with contextlib.suppress(OSError):
            pipe.send(self._settings)
            while True:
                for face, pixels in self._node().handler.scanner.frames.items():
                    if face not in self._frames or pixels is not self._frames[face][0]:
                        self._frames[face] = pixels, time.monotonic()
                self._send(pipe)
                time.sleep(VIEW_EVERY_S)

    def _send(self, pipe: Connection, answer: m.Answer | None = None) -> None:
        """The view goes first, so that a change shows in it by the time that it is answered."""
        with self._sending:
            old, self._sent = self._sent, self._node().view._asdict()
            pipe.send({key: value for key, value in self._sent.items() if key not in old or value != old[key]})
            if answer:
                pipe.send(answer)


def _picture(frame: np.ndarray, came_s: float) -> m.CameraPicture:
    height, width = frame.shape[:2]
    shrink = min(_WHOLE_PX / max(height, width), 1)
    whole = reduce(frame, (max(round(width * shrink), 1), max(round(height * shrink), 1)))
    top, left = max(height - _MIDDLE_PX, 0) // 2, max(width - _MIDDLE_PX, 0) // 2
    middle = frame[top : top + _MIDDLE_PX, left : left + _MIDDLE_PX].copy()
    return m.CameraPicture(time.monotonic() - came_s, (width, height), whole, middle)
