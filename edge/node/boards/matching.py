"""The boards that a node has been told of or has seen, and which is which.

An id is tied to wood by belt position alone. Order proves nothing: one lost id would shift all that follow.
"""

import itertools
from collections import deque

from edge.node.boards.key import BoardKey
from edge.node.boards.tracked_board import Announcement, State, TrackedBoard

MAX_OPEN = 64
REMEMBERED = 64  # closed boards, so that a late repeat of a command is still known as one


class BoardMatcher:
    def __init__(self, match_mm: float) -> None:
        self.open: list[TrackedBoard] = []
        self._match_mm = match_mm
        self._closed: deque[Announcement] = deque(maxlen=REMEMBERED)
        self._missed_leads_mm: deque[float] = deque(maxlen=REMEMBERED)
        self._serials = itertools.count(1)

    def find(self, key: BoardKey) -> TrackedBoard | None:
        return next((board for board in reversed(self.open) if board.key == key), None)

    def with_serial(self, serial: int) -> TrackedBoard | None:
        return next((board for board in self.open if board.serial == serial), None)

    def awaited(self) -> list[TrackedBoard]:
        return [board for board in self.open if board.state is State.ANNOUNCED]

    def is_repeat(self, new: Announcement) -> bool:
        known = [*self._closed, *(board.announcement for board in self.open if board.announcement)]
        return any(old.key == new.key and abs(old.expected_mm - new.expected_mm) <= self._match_mm for old in known)

    def note_missed(self, lead_mm: float) -> None:
        """A board has reached its deadline with no id."""
        self._missed_leads_mm.append(lead_mm)

    def is_too_late(self, new: Announcement) -> bool:
        return any(abs(new.expected_mm - lead_mm) <= self._match_mm for lead_mm in self._missed_leads_mm)

    def was_last(self, key: BoardKey) -> bool:
        return bool(self._closed) and self._closed[-1].key == key

    def announce(self, new: Announcement) -> TrackedBoard:
        # With two keys for one place, or one key for two places, there is no telling which is meant.
        near_mm = 2 * self._match_mm
        rivals = [b for b in self.open if b.key == new.key or abs(b.expected_mm - new.expected_mm) <= near_mm]
        for rival in rivals:
            rival.ambiguous = True
        scanned = (
            b for b in self.open if b.scan and not (b.key or b.unasked) and self.fits(new.expected_mm, b.scan.lead_mm)
        )
        board = next(scanned, None) or self.add(State.ANNOUNCED)
        board.announcement, board.ambiguous = new, bool(rivals)
        return board

    def announced_at(self, lead_mm: float) -> TrackedBoard | None:
        return next((board for board in self.awaited() if self.fits(board.expected_mm, lead_mm)), None)

    def join(self, scanned: TrackedBoard, announced: TrackedBoard) -> None:
        """They are one board, which lives on as `scanned`."""
        scanned.announcement, scanned.ambiguous = announced.announcement, announced.ambiguous
        scanned.handed_over, scanned.hand_over_bytes = announced.handed_over, announced.hand_over_bytes
        self.open.remove(announced)

    def fits(self, expected_mm: float, lead_mm: float) -> bool:
        """The id check."""
        return abs(expected_mm - lead_mm) <= self._match_mm

    def add(self, state: State) -> TrackedBoard:
        self.open.append(TrackedBoard(next(self._serials), state))
        return self.open[-1]

    def close(self, board: TrackedBoard) -> None:
        self.open.remove(board)
        if board.announcement:
            self._closed.append(board.announcement)

    def forget(self) -> None:
        """After a flush, an old key is a new board."""
        self._closed.clear()
        self._missed_leads_mm.clear()
