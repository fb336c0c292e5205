"""The live page: a small read-only web server that cannot slow a cut.

Its threads share the interpreter with the node's loop. So each answer is made at most twice a second, whoever
asks, and connections are taken at a fixed pace: more viewers wait longer, and cost the loop nothing more.
"""

import contextlib
import ipaddress
import json
import re
import socket
import socketserver
import threading
import time
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

import cv2
import numpy as np

from edge.board import Face
from edge.journal.picture import jpeg, reduce
from edge.journal.writer import Journal
from edge.record import Record
from edge.reports.pages import template
from edge.web.saw_panel import SawPanel
from edge.web.view import NodeView

FRESH_S = 0.5
PACE_S = 0.01  # between connections; twenty viewers need 80 a second
MAX_CONNECTIONS = 32
_CLIPPED_LEVEL = 254
_CAMERA_PX, _FOCUS_PX = 640, 320
_CAMERA_PATHS = {f"/{face}/{name}": face for face in Face for name in ("levels", "camera.jpg", "focus.jpg")}
_LOOPBACK_NAME = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; style-src 'unsafe-inline'"

Answer = tuple[str, bytes]  # content type, body


class LivePage:
    def __init__(
        self,
        host: str,
        port: int,
        journal: Journal,
        view: Callable[[], NodeView],
    ) -> None:
        """Raises OSError if the address cannot be used. `view` is called from the page's threads."""
        self._journal, self._view = journal, view
        self._lock = threading.Lock()  # guards the answers
        self._made_s = -FRESH_S
        self._frames: Mapping[Face, np.ndarray] = {}
        self._shown: set[Face] = set()  # Only the cameras that someone looks at cost any time.
        self._answers: dict[str, Answer] = {
            "/": ("text/html", template("live.html").render(title="Live").encode(errors="replace")),
            "/live.js": ("text/javascript", template("live.js").render().encode()),
        }
        self._cards: dict[int, tuple[Record, str]] = {}  # a record and its card's address, by the record's `id`
        self._serial = time.time_ns() // 10**6  # Addresses differ after a restart, so a browser shows no stale card.
        for name in "card.html", "parts.html", "status.html":  # Compiled now, not while a board waits.
            template(name)
        self._saw = SawPanel()
        self._server = _PageServer(host, port, self._answer)
        shown = f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{self._server.server_address[1]}/"
        threading.Thread(target=self._server.serve_forever, args=(0.2,), name="page", daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path: str) -> Answer | None:
        with self._lock:
            if path == "/state" and time.monotonic() - self._made_s >= FRESH_S:
                self._made_s = time.monotonic()
                self._refresh()
            if (face := _CAMERA_PATHS.get(path)) and face not in self._shown and face in self._frames:
                self._shown.add(face)
                self._show_camera(face, self._frames[face])
            if path in SawPanel.PATHS:
                return self._saw.answer(path, self._view().saw)
            return self._answers.get(path)

    def _refresh(self) -> None:
        recent = {id(board.record): board for board in self._journal.recent()}  # A changed record is a new object.
        for key in self._cards.keys() - recent.keys():
            del self._answers[self._cards.pop(key)[1]]
        for key, (record, picture) in recent.items():
            if key not in self._cards:
                self._serial += 1
                _, path = self._cards[key] = record, f"/board/{self._serial}"
                card = template("card.html").render(record=record, picture=picture, key=self._serial)
                self._answers[path] = "text/html", card.encode(errors="replace")
                time.sleep(0.001)  # This lets the node's threads run between two cards.
        view = self._view()
        self._frames, self._shown = view.frames, set()
        state = {
            "name": view.name,
            "status": template("status.html").render(view=view),
            "cameras": list(view.frames),
            "boards": [self._cards[key][1] for key in recent],
            "saw": view.saw is not None,
        }
        self._answers["/state"] = "application/json", json.dumps(state).encode()

    def _show_camera(self, face: Face, frame: np.ndarray) -> None:
        """Make a camera's two pictures, and say how sharp and bright its view is."""
        height, width = frame.shape[:2]
        shrink = min(_CAMERA_PX / max(height, width), 1)
        whole = reduce(frame, (max(round(width * shrink), 1), max(round(height * shrink), 1)))
        top, left = max(height - _FOCUS_PX, 0) // 2, max(width - _FOCUS_PX, 0) // 2
        middle = frame[top : top + _FOCUS_PX, left : left + _FOCUS_PX]
        grey = cv2.cvtColor(middle, cv2.COLOR_BGR2GRAY)
        sharpness = cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item()
        self._answers[f"/{face}/camera.jpg"] = "image/jpeg", jpeg(whole)
        self._answers[f"/{face}/focus.jpg"] = "image/jpeg", jpeg(middle)
        clipped = 100 * np.count_nonzero(middle >= _CLIPPED_LEVEL) / middle.size
        text = f"Sharpness {sharpness:.1f} · brightness {cv2.mean(grey)[0]:.0f} of 255 · {clipped:.0f}% clipped"
        self._answers[f"/{face}/levels"] = "text/plain", text.encode()


class _PageServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, host: str, port: int, answer: Callable[[str], Answer | None]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        self.answer, self.on_loopback = answer, ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback
        self._lock = threading.Lock()  # guards the connections
        self._connections: dict[socket.socket, None] = {}  # oldest first

    def verify_request(self, request: Any, _: Any) -> bool:
        """Make room by ending the oldest connection. A browser is answered long before its own gets that old."""
        time.sleep(PACE_S)
        with self._lock:
            self._connections[request] = None
            if len(self._connections) > MAX_CONNECTIONS:
                del self._connections[oldest := next(iter(self._connections))]
                with contextlib.suppress(OSError):
                    oldest.shutdown(socket.SHUT_RDWR)
        return True

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with contextlib.suppress(OSError):  # The viewer has gone.
                super().finish_request(request, client_address)
        finally:
            with self._lock:
                self._connections.pop(request, None)


class _Handler(BaseHTTPRequestHandler):
    server: _PageServer
    timeout = 5

    def do_GET(self) -> None:
        # Another site, open in the same browser, can point its own name at 127.0.0.1.
        name = self.headers.get("Host", "localhost").lower()
        if self.server.on_loopback and not _LOOPBACK_NAME.fullmatch(name):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Open this page as localhost")
            return
        path = self.path.partition("?")[0]
        answer = self.server.answer(path)
        if not answer and not path.startswith("/board/"):
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        kind, body = answer or ("text/html", b"")  # A board that has just left the list is no error.
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", _POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """A line for each poll would drown the node's log."""
