"""A node with a virtual camera on a real port, in real time, for a real controller to talk to.

That controller has no photocell here, so its announcements lay the boards: each picture arrives where it was told.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from edge.board import Scale
from edge.node.boards.tracked_board import Announcement, State, TrackedBoard
from edge.node.service import serve
from edge.scan.events import Sensed
from edge.simulator.line import InputBoard, Outcome
from edge.simulator.virtual_node import BoardAtNode, VirtualNode

LEAST_AHEAD_MM = 400  # A picture must be laid before its end would be in view.
LEAST_GAP_MM = 100
LINGER_S = 2  # after the last board, so that the controller can learn that its acknowledgement was taken

_Laid = tuple[Announcement, InputBoard, BoardAtNode]

log = logging.getLogger(__name__)


class RealPortNode:
    """The ports' thread queues each announcement, and the scanning thread lays its picture and queues that back."""

    def __init__(self, node: VirtualNode, inputs: Iterator[InputBoard], mm_per_px: Scale) -> None:
        self._node, self._fetch = node, lambda: next(inputs, None)
        self._helper = ThreadPoolExecutor(1)  # reads pictures and writes reports, so that the node need not wait
        self._next = self._helper.submit(self._fetch)
        self._to_lay: deque[Announcement] = deque()
        self._laid: deque[_Laid] = deque()
        self._open: set[Announcement | None] = set()
        self._work, self._busy_s = threading.Event(), 0.0
        node.listeners.append(self._note)
        node.set_up(mm_per_px, self._work.set)

    def run(self, done: Callable[[Outcome], None]) -> None:
        """Until the last board has been announced, and acknowledged or dropped."""
        told: deque[Future[None]] = deque()
        on_belt: deque[_Laid] = deque()

        def going() -> bool:
            while self._laid:
                on_belt.append(self._laid.popleft())
                self._node.boards.append(on_belt[-1][2])
            while on_belt and on_belt[0][0] not in self._open:
                _, given, at_node = on_belt.popleft()
                self._node.boards.remove(at_node)
                told.append(self._helper.submit(done, Outcome(given, [at_node.record(self._node.loaded)], "", False)))
            while told and told[0].done():
                told.popleft().result()
            if not self._next.done() or self._next.result() or on_belt or told:
                self._busy_s = time.monotonic()
            return time.monotonic() - self._busy_s < LINGER_S

        with self._helper:
            serve(self._node.node, self._sense, self._work, going)

    def _note(self, board: TrackedBoard) -> None:
        if board.state is State.ANNOUNCED and board.announcement:
            self._open.add(board.announcement)
            self._to_lay.append(board.announcement)
        elif board.state is State.CLOSED:
            self._open.discard(board.announcement)

    def _sense(self, now_ns: int) -> Sensed:
        conveyor = self._node.conveyor
        while self._to_lay and self._next.done():
            key, expected_mm, _ = announcement = self._to_lay.popleft()
            in_time_mm = conveyor.position_mm + conveyor.first_camera_mm + LEAST_AHEAD_MM
            if expected_mm < max(in_time_mm, conveyor.end_mm + LEAST_GAP_MM):
                log.warning("board %d is announced too near the camera or the board before it", key.board_id)
            elif given := self._next.result():
                at_node = BoardAtNode(
                    conveyor.lay_board(given.faces[0], given.others, lead_mm=expected_mm), given.faces[0]
                )
                self._laid.append((announcement, given, at_node))
                self._next = self._helper.submit(self._fetch)
        return conveyor.poll(now_ns)
