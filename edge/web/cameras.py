"""The cameras' latest pictures. The node is asked at a fixed pace, however many people look."""

import contextlib
import math
import threading
import time
from typing import NamedTuple

from edge.board import Face
from edge.journal.picture import jpeg
from edge.node.page.messages import GetPicture
from edge.web.focus import Focus, focus_of
from edge.web.node_link import NodeLink, NodeSilent

FRESH_S = 0.25
_WAIT_S = 1.0


class Picture(NamedTuple):
    taken_s: float  # by the steady clock
    size_px: tuple[int, int]
    focus: Focus
    whole_jpeg: bytes
    middle_jpeg: bytes


class Cameras:
    def __init__(self, node: NodeLink) -> None:
        self._node, self._lock = node, threading.Lock()
        self._asked_s: dict[Face, float] = {}
        self._pictures: dict[Face, Picture] = {}

    def latest(self, face: Face) -> Picture | None:
        with self._lock:
            if time.monotonic() - self._asked_s.get(face, -math.inf) >= FRESH_S:
                with contextlib.suppress(NodeSilent):  # The old picture then grows older.
                    if new := self._node.ask(GetPicture(face), _WAIT_S):
                        jpegs = jpeg(new.whole), jpeg(new.middle)
                        taken_s = time.monotonic() - new.age_s
                        self._pictures[face] = Picture(taken_s, new.size_px, focus_of(new.middle), *jpegs)
                self._asked_s[face] = time.monotonic()
            return self._pictures.get(face)
