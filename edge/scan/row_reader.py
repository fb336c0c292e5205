"""Takes the belt's rows out of the frames that show them, and passes them to the board finder."""

import math

import numpy as np

from edge.scan.belt import Photocell
from edge.scan.board_finder import BoardFinder
from edge.scan.checks.slip import SlipCheck
from edge.scan.events import Began, Event, Gap, Unseen
from edge.scan.next_board import NextBoard
from edge.scan.optics.correction import Optics
from edge.scan.settings import BeltSettings
from edge.scan.stitch import PlacedFrame, RowSpan
from edge.vision.outline.pictures import CONTEXT_MM, wood_rows

_PLAINLY_WOOD_MM = 25  # The face network can judge a strip of this length alone.
_SEAM_MM = 20  # Two frames may disagree by this much on where an end is.
_REST_MM = 20  # Wood that begins this near to where a scan broke off is the same board.
_LEAST_VIEW_MM = 130  # for the face network, however few new rows a slow belt brings


class RowReader:
    def __init__(self, settings: BeltSettings, optics: Optics, next_board: NextBoard) -> None:
        self.finder = BoardFinder(next_board.inspector, optics.mm_per_px, settings.longest_board_mm)
        self.photocell = Photocell()
        self._optics, self._next_board, self._has_photocell = optics, next_board, bool(settings.photocell)
        self._along_mm = optics.mm_per_px[1]
        self._context_rows, self._least_view_rows = (round(mm / self._along_mm) for mm in (CONTEXT_MM, _LEAST_VIEW_MM))
        self._thickness_mm = settings.thickness_mm
        self._slip = SlipCheck(optics)
        self._last_row_was_wood = False
        self._events: list[Event] = []
        self._broken_off = True  # A board may have been in view when the last run stopped.
        self._resumed_mm = math.nan

    def break_off(self, reason: Unseen) -> None:
        """End the board in view now. The rows that come next need not follow on."""
        self._broken_off |= self.finder.busy
        self.finder.abandon(reason)
        self._slip.forget()
        self._last_row_was_wood = False

    def take_events(self) -> list[Event]:
        self._collect_events()
        events, self._events = self._events, []
        return events

    def placed(self, pixels: np.ndarray, middle_row: int) -> PlacedFrame:
        return PlacedFrame(pixels, middle_row, self._optics.height(pixels, self._thickness_mm))

    def has_slipped(self, frame: PlacedFrame) -> bool:
        return self.finder.busy and self._slip.is_wrong(frame, self._thickness_mm)

    def read(self, span: RowSpan, why_unseen: Unseen) -> None:
        if span.frame is None:
            self._read_unseen(span.first_row, span.end_row, why_unseen)
        else:
            self._resume_at(span.first_row)
            self._read_seen(span.first_row, span.end_row, span.frame)

    def _collect_events(self) -> None:
        for event in self.finder.events:
            if isinstance(event, Began):
                event = event._replace(is_rest=abs(event.lead_mm - self._resumed_mm) <= _REST_MM)
            elif event.status is Unseen.TOO_LONG:
                self._resumed_mm = event.tail_mm
            self._events.append(event)
        self.finder.events = []

    def _resume_at(self, row: int) -> None:
        if self._broken_off:
            self._collect_events()
            self._broken_off, self._resumed_mm = False, row * self._along_mm

    def _read_unseen(self, first_row: int, end_row: int, reason: Unseen) -> None:
        self.finder.inspector = self._next_board.inspector
        present = self.photocell.blocked(first_row, end_row - first_row)
        if self._has_photocell:
            self._resume_at(first_row)
        else:
            self._broken_off |= self.finder.busy
            self._collect_events()
            self._events.append(Gap(first_row * self._along_mm, end_row * self._along_mm, reason))
            present[:] = self.finder.busy and reason is not Unseen.CAMERA_FAULT  # A short gap does not end a board.
        self.finder.unseen(first_row, present, reason)

    def _read_seen(self, first_row: int, end_row: int, frame: PlacedFrame) -> None:
        row = first_row
        while row < end_row:
            if not self.finder.busy:
                self._prepare_for_board(row)
            # A thicker board shows fewer rows than the frame was placed for.
            shown = self.placed(frame.pixels, frame.middle_row)
            if row < shown.top_row or end_row > shown.end_row:
                self.finder.spoil(end_row, Unseen.FRAMES_LOST)
            pixels, wood, wood_before = self._look(shown, row, end_row)
            if row == first_row and wood[0] != self._last_row_was_wood:
                self._check_seam(row, wood_before, bool(wood[0]))
            count = self.finder.seen(row, pixels, wood, self.photocell.blocked(row, len(wood)))
            if count:
                self._last_row_was_wood = bool(wood[count - 1])
            row += count

    def _prepare_for_board(self, row: int) -> None:
        self._slip.forget()
        self._thickness_mm = self._next_board.thickness_mm(row * self._along_mm)
        self.finder.thickness_mm = self._thickness_mm if self._optics.calibration else None
        self.finder.inspector = self._next_board.inspector

    def _look(self, frame: PlacedFrame, first_row: int, end_row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """These rows, whether each shows a board, and the same for some rows before them."""
        if self._last_row_was_wood and (end_row - first_row) * self._along_mm >= _PLAINLY_WOOD_MM:
            # Most strips lie far from an end. If one is all wood by itself, the rows round it need not be corrected.
            rows = self._optics.rows(
                frame.pixels, first_row - frame.middle_row, end_row - frame.middle_row, self._thickness_mm
            )
            if (wood := wood_rows(rows, self._optics.mm_per_px)).all():
                return rows, wood, wood[:0]
        context = max(self._context_rows, (self._least_view_rows - (end_row - first_row)) // 2)
        top = min(max(first_row - context, frame.top_row), first_row)
        end = max(min(end_row + context, frame.end_row), end_row)
        view = self._optics.rows(frame.pixels, top - frame.middle_row, end - frame.middle_row, self._thickness_mm)
        wood, wanted = wood_rows(view, self._optics.mm_per_px), slice(first_row - top, end_row - top)
        return view[wanted], wood[wanted], wood[: wanted.start]

    def _check_seam(self, row: int, wood_before: np.ndarray, wood: bool) -> None:
        """A board was put on or taken off if an end lies between two frames, and the later frame does not show it."""
        rows = round(_SEAM_MM / self._along_mm)
        if len(wood_before) >= rows and (wood_before[-rows:] == wood).all():
            self.finder.spoil(row, Unseen.BOARD_MOVED)
