"""Finds where boards begin and end in the belt's rows, and passes each through the inspector as it comes."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from edge.board import Face, Inspection, Scale, Status
from edge.scan.events import Began, Ended, Unseen
from edge.vision.inspector import Inspector

CLEAR_BELT_MM = 40  # to be seen before and after a board; wood with less between is inspected as one
GRID_ROWS = 32  # Inspections start on this grid, so that cells fall on a stored picture as `inspect` lays them.
_LEAD_IN_MM = 20
_CHIP_MM = 30  # Anything shorter is no board.
_BEAM_SLACK_MM, _BEAM_SLACK = 40, 0.01  # A photocell and a camera agree this well on a length.
_PICTURE_MM = 1.4  # a pixel of the journal's small picture

Reason = Status | Unseen


class Thumbnail:
    """A small picture of a board with square pixels, made strip by strip."""

    def __init__(self, mm_per_px: Scale) -> None:
        self._every = max(round(_PICTURE_MM / mm_per_px[1]), 1)
        self._shrink = min(mm_per_px[0] / (self._every * mm_per_px[1]), 1.0)
        self._strips: list[np.ndarray] = []
        self._rows = 0

    def add(self, pixels: np.ndarray) -> None:
        kept = pixels[-self._rows % self._every :: self._every]
        self._rows += len(pixels)
        if len(kept):
            self._strips.append(cv2.resize(kept, (max(round(kept.shape[1] * self._shrink), 1), len(kept))))

    def picture(self, inspection: Inspection | None) -> np.ndarray | None:
        if not self._strips:
            return None
        whole = np.concatenate(self._strips)
        x0, y0, x1, y1 = inspection.board_px if inspection else (0, 0, 0, 0)
        board = whole[y0 // self._every : y1 // self._every, round(x0 * self._shrink) : round(x1 * self._shrink)]
        return board if board.size else whole


def ended_by(inspector: Inspector, found: Inspection, top_mm: float, along_mm: float, thumbnail: Thumbnail) -> Ended:
    """For the inspection that the inspector has just ended."""
    _, y0, _, y1 = found.board_px
    ended = Ended(top_mm + y0 * along_mm, top_mm + y1 * along_mm, found.cut_status, found, thumbnail.picture(found))
    working = inspector.take_picture(found)
    return ended._replace(top_mm=top_mm, working={Face.TOP: working} if working else {})


@dataclass(slots=True)
class _Board:
    inspector: Inspector
    thumbnail: Thumbnail
    first_row: int
    end_row: int  # so far
    top_row: int  # the first that the inspector is given
    doubt: Reason | None
    hidden: Reason | None = None  # the doubt instead, should wood show again after a gap
    width_px: int = 0
    blocked_rows: int = 0
    has_wood: bool = False
    announced: bool = False


class BoardFinder:
    """Takes every row of the belt in order, seen or not. `events` gathers what it finds."""

    def __init__(self, inspector: Inspector, mm_per_px: Scale, longest_mm: float) -> None:
        self.inspector = inspector
        self.events: list[Began | Ended] = []
        self.thickness_mm: float | None = None  # that the rows now coming are scaled for
        self.last_lead_mm = -np.inf  # of the last wood that it has taken an inspector for
        self._mm_per_px = mm_per_px
        self._clear_rows, self._lead_in_rows, self._chip_rows, self._longest_rows = (
            max(round(mm / mm_per_px[1]), 1) for mm in (CLEAR_BELT_MM, _LEAD_IN_MM, _CHIP_MM, longest_mm)
        )
        self._board: _Board | None = None
        self._behind: deque[tuple[int, np.ndarray]] = deque()  # strips of empty belt up to here, by first row
        self._blind: tuple[float, Reason] = (-np.inf, Status.END_NOT_SEEN)  # where the last unseen rows ended

    @property
    def busy(self) -> bool:
        return self._board is not None

    def seen(self, row: int, pixels: np.ndarray, wood: np.ndarray, blocked: np.ndarray) -> int:
        """Take rows up to the next start or end of a board, and say how many those were."""
        if self._behind and self._behind[-1][1].shape[1] != pixels.shape[1]:
            self._behind.clear()
        present, board = wood | blocked, self._board
        if board is None:
            count = int(present.argmax()) if present.any() else len(present)
            self._remember(row, pixels[:count])
            if count < len(present):
                self._open(row + count)
            return count
        count = self._extend(board, row, present)
        board.blocked_rows += int(np.count_nonzero(blocked[:count]))
        if wood[:count].any():
            board.has_wood = True
            if board.hidden:
                board.doubt, board.hidden = board.hidden, None
        self._feed(board, pixels[:count], near_end=board.end_row < row + count)
        if self._close_if_done(board, row + count):
            # Half of the belt after it, so that no splinter of this board is taken for the next one's end.
            kept = min(count, self._clear_rows // 2)
            self._remember(row + count - kept, pixels[count - kept : count])
        return count

    def unseen(self, row: int, present: np.ndarray, reason: Unseen) -> None:
        """Take rows that no frame showed; `present` is where a board is known or supposed to be."""
        self._behind.clear()
        while len(present):
            if self._board is None:
                count = int(present.argmax()) if present.any() else len(present)
                self._blind = row + count, reason
                if count < len(present):
                    self._open(row + count)
            else:
                board = self._board
                if board.doubt is None and reason is Unseen.FRAMES_LOST:
                    board.doubt, board.hidden = Status.END_NOT_SEEN, reason if board.has_wood else None
                elif reason is not Unseen.FRAMES_LOST and not isinstance(board.doubt, Unseen):
                    board.doubt, board.hidden = reason, None
                count = self._extend(board, row, present)
                self._blind = row + count, reason
                self._close_if_done(board, row + count)
            row, present = row + count, present[count:]

    def spoil(self, row: int, reason: Reason) -> None:
        """Withhold cuts from the board in view, or one that begins at once."""
        self._blind = row, reason
        if self._board and self._board.doubt is None:
            self._board.doubt = reason

    def abandon(self, reason: Unseen) -> None:
        """End the board in view now. The rows that come next need not follow on."""
        if self._board:
            self._board.doubt = reason
            self._close(self._board)
        self._behind.clear()

    def _remember(self, row: int, pixels: np.ndarray) -> None:
        if len(pixels):
            # A creeping belt's strips are many and thin, and as views each would keep a whole frame alive.
            self._behind.append((row, pixels.copy() if len(pixels) < GRID_ROWS else pixels))
        while len(self._behind) > 1 and self._behind[1][0] <= row + len(pixels) - self._lead_in_rows - GRID_ROWS:
            self._behind.popleft()

    def _open(self, row: int) -> None:
        blind_row, reason = self._blind
        self.last_lead_mm = row * self._mm_per_px[1]
        doubt = None
        if row - blind_row < self._clear_rows:
            doubt = Status.END_NOT_SEEN if reason is Unseen.FRAMES_LOST else reason
        top_row = max((row - self._lead_in_rows) // GRID_ROWS * GRID_ROWS, self._behind[0][0] if self._behind else row)
        board = self._board = _Board(self.inspector, Thumbnail(self._mm_per_px), row, row, top_row, doubt)
        for first_row, pixels in self._behind:
            self._feed(board, pixels[max(top_row - first_row, 0) :])
        self._behind.clear()

    def _extend(self, board: _Board, row: int, present: np.ndarray) -> int:
        """How many of these rows belong to the board and the belt that must follow it."""
        count = len(present)
        if present.all():
            board.end_row = row + count
        else:
            ends = np.concatenate([[board.end_row - row], np.flatnonzero(present) + 1])
            clear = np.flatnonzero(np.diff(ends, append=count + 1) > self._clear_rows)
            end = int(ends[clear[0] if len(clear) else -1])
            board.end_row, count = row + end, min(count, end + self._clear_rows)
        if not board.announced and board.end_row - board.first_row >= self._chip_rows:
            board.announced = True
            self.events.append(Began(board.first_row * self._mm_per_px[1], board.inspector))
        return count

    def _feed(self, board: _Board, pixels: np.ndarray, near_end: bool = False) -> None:
        if not len(pixels):
            return
        if not board.width_px:
            board.width_px = pixels.shape[1]
            board.inspector.begin(board.width_px)
        if pixels.shape[1] != board.width_px:
            board.doubt = board.doubt or Unseen.CAMERA_FAULT
            return
        board.thumbnail.add(pixels)
        if board.doubt is None:
            board.inspector.feed(pixels, near_end)

    def _close_if_done(self, board: _Board, row: int) -> bool:
        if board.end_row - board.first_row > self._longest_rows:
            self.spoil(row, Unseen.TOO_LONG)
        elif row - board.end_row < self._clear_rows:
            return False
        self._close(board)
        return True

    def _close(self, board: _Board) -> None:
        self._board = None
        if not board.announced:
            return
        along_mm = self._mm_per_px[1]
        lead_mm, tail_mm, top_mm = board.first_row * along_mm, board.end_row * along_mm, board.top_row * along_mm
        if board.doubt:
            self.events.append(Ended(lead_mm, tail_mm, board.doubt, None, board.thumbnail.picture(None), top_mm))
            return
        ended = ended_by(board.inspector, board.inspector.finish(), top_mm, along_mm, board.thumbnail)
        if ended.tail_mm == ended.lead_mm:  # The inspector found no board.
            ended = ended._replace(lead_mm=lead_mm, tail_mm=tail_mm)
        seen_mm = (1 + _BEAM_SLACK) * (ended.tail_mm - ended.lead_mm) + _BEAM_SLACK_MM
        if board.blocked_rows * along_mm > seen_mm:  # An end looks like belt.
            status = Status.END_NOT_SEEN if ended.status is Status.OK else ended.status
            ended = ended._replace(status=status, lead_mm=lead_mm, tail_mm=tail_mm)
        self.events.append(ended._replace(thickness_mm=self.thickness_mm))
