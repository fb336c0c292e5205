"""A node with a virtual camera on a real port, in real time, for a real controller to talk to.

That controller has no photocell here, so its announcements lay the boards: each picture arrives where it was told.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from weakref import WeakSet

from edge.board import Scale
from edge.node.boards.matching import TrackedBoard
from edge.node.service import serve
from edge.scan.events import Sensed
from edge.simulator.line import InputBoard, Outcome
from edge.simulator.virtual_node import BoardAtNode, VirtualNode

LEAST_AHEAD_MM = 400  # A picture must be laid before its end would be in view.
LEAST_GAP_MM = 100
LINGER_S = 2  # after the last board, so that the controller can learn that its acknowledgement was taken

log = logging.getLogger(__name__)


class RealPortNode:
    def __init__(self, post: VirtualNode, loads: Iterator[InputBoard], mm_per_px: Scale) -> None:
        self._post, self._fetch = post, lambda: next(loads, None)
        self._helper = ThreadPoolExecutor(1)  # reads pictures and writes reports, so that the node need not wait
        self._next = self._helper.submit(self._fetch)
        self._on_belt: deque[tuple[TrackedBoard, InputBoard, BoardAtNode]] = deque()
        self._met: WeakSet[TrackedBoard] = WeakSet()
        self._work, self._busy_s = threading.Event(), 0.0
        post.rig(mm_per_px, self._work.set)

    def run(self, done: Callable[[Outcome], None]) -> None:
        """Until the last board has been announced, and acknowledged or dropped."""

        told: deque[Future[None]] = deque()

        def going() -> bool:
            while self._on_belt and self._on_belt[0][0].delivery:
                _, load, visit = self._on_belt.popleft()
                self._post.visits.remove(visit)
                told.append(self._helper.submit(done, Outcome(load, [visit.record(self._post.kit)], "", False)))
            while told and told[0].done():
                told.popleft().result()
            if not self._next.done() or self._next.result() or self._on_belt or told:
                self._busy_s = time.monotonic()
            return time.monotonic() - self._busy_s < LINGER_S

        with self._helper:
            serve(self._post.station, self._sense, self._work, going)

    def _sense(self, now_ns: int) -> Sensed:
        conveyor = self._post.conveyor
        for board in list(self._post.station.node.boards.ledger.open):
            if board.name and board not in self._met and self._next.done():
                self._met.add(board)
                free_mm = max(conveyor.position_mm + LEAST_AHEAD_MM, conveyor.end_mm + LEAST_GAP_MM)
                if board.expected_mm < free_mm:
                    log.warning("board %d is announced too near the camera or the board before it", board.name[0])
                elif load := self._next.result():
                    visit = BoardAtNode(conveyor.lay(load.faces[0], lead_mm=board.expected_mm), load.faces[0])
                    self._post.visits.append(visit)
                    self._on_belt.append((board, load, visit))
                    self._next = self._helper.submit(self._fetch)
        return conveyor.poll(now_ns)
