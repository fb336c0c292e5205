"""The boards that a node has heard of or seen, and which is which.

An id is tied to wood by belt position alone. Order proves nothing: one lost id would shift all that follow.
"""

import math
from collections import deque
from dataclasses import dataclass, field

from edge.board import Defect
from edge.cutting.plan import Plan
from edge.node.scan_worker import ScannedBoard
from firmware_io.commands import Result

BoardKey = tuple[int, int]  # the controller's board_id and lead_mm

MAX_OPEN = 64
REMEMBERED = 64


@dataclass(eq=False)
class TrackedBoard:
    """Announced, seen, or both."""

    name: BoardKey | None = None
    expected_mm: float = math.nan  # the belt position at which the controller says that it reaches the camera
    thickness_mm: int = 0
    ambiguous: bool = False
    handed: bytearray = field(default_factory=bytearray)  # the hand-over so far
    handed_total: int = 0

    sighting: ScannedBoard | None = None
    deadline_mm: float = math.inf
    planning: bool = False

    status: str = ""  # Once set, the board is decided and nothing above changes.
    recipe: int = 0
    shadow: bool = False
    defects: tuple[Defect, ...] = ()
    plan: Plan = field(default_factory=Plan)
    result: Result | None = None
    sent: bool = False
    delivery: str = ""  # Once set, the board is closed.

    @property
    def fate(self) -> str:
        """Its delivery, or what that would be were the node to stop now."""
        return self.delivery or ("unconfirmed" if self.sent else "dropped")


class BoardMatcher:
    def __init__(self, match_mm: float) -> None:
        self.open: list[TrackedBoard] = []
        self._match_mm = match_mm
        self._closed: deque[tuple[BoardKey, float]] = deque(maxlen=REMEMBERED)

    def find(self, name: BoardKey) -> TrackedBoard | None:
        return next((board for board in reversed(self.open) if board.name == name), None)

    def is_repeat(self, name: BoardKey, expected_mm: float) -> bool:
        return any(name == other and abs(expected_mm - at_mm) <= self._match_mm for other, at_mm in self._names())

    def was_last(self, name: BoardKey) -> bool:
        return bool(self._closed) and self._closed[-1][0] == name

    def announce(self, name: BoardKey, expected_mm: float, thickness_mm: int) -> None:
        # Two names for one place, or one name for two places: there is no telling which is meant.
        rivals = [b for b in self.open if b.name == name or abs(b.expected_mm - expected_mm) <= 2 * self._match_mm]
        for rival in rivals:
            rival.ambiguous = True
        board = next((b for b in self.open if not b.name and b.sighting and self.fits(expected_mm, b.sighting)), None)
        board = board or self.add()
        board.name, board.expected_mm, board.thickness_mm = name, expected_mm, thickness_mm
        board.ambiguous = bool(rivals)

    def see(self, sighting: ScannedBoard) -> TrackedBoard:
        awaited = (board for board in self.open if not board.sighting and not board.status)
        board = next((b for b in awaited if self.fits(b.expected_mm, sighting)), None) or self.add()
        board.sighting = sighting
        return board

    def fits(self, expected_mm: float, sighting: ScannedBoard) -> bool:
        """The id check."""
        return abs(expected_mm - sighting.ended.lead_mm) <= self._match_mm

    def add(self) -> TrackedBoard:
        self.open.append(TrackedBoard())
        return self.open[-1]

    def close(self, board: TrackedBoard) -> None:
        self.open.remove(board)
        if board.name:
            self._closed.append((board.name, board.expected_mm))

    def forget(self) -> None:
        """After a flush, an old name is a new board."""
        self._closed.clear()

    def _names(self) -> list[tuple[BoardKey | None, float]]:
        return [*self._closed, *((board.name, board.expected_mm) for board in self.open)]
