"""The boards that wait for the saw, and the next step for the first of them. It reads no clock, file or pin.

The node cannot see which board a person lays on the table. So a board moves only after that person has confirmed it,
and anything unexpected takes the confirmation away.
"""

import math
from collections import deque
from dataclasses import dataclass
from enum import StrEnum

from edge.machines.pusher_calibration import PusherCalibration
from edge.machines.stops import Stop
from firmware_io.pushers.pusher import HOME, Move, Outcome, Pusher
from firmware_io.switches import Controls

MAX_QUEUED = 200
TOLERANCE_MM = 0.15  # of the pusher from a stop
HOME_TOLERANCE_MM = 5.0
LOADING_GAP_MM = 50.0  # between a board that is laid on the table and the blade
SHOWN_S = 2.0  # The page may take this long to show a new board, and nobody can confirm what they have not seen.
DOUBLE_PRESS_S = 0.5


class Step(StrEnum):
    """What the person at the saw should do."""

    CALIBRATE = "calibrate"
    WAIT_FOR_BOARD = "wait_for_board"
    PUT_ASIDE = "put_aside"  # and press Skip
    ARM = "arm"
    CONFIRM = "confirm"
    PEDAL_TO_HOME = "pedal_to_home"
    PEDAL_TO_MAKE_ROOM = "pedal_to_make_room"
    LOAD_AND_PEDAL = "load_and_pedal"
    MOVING = "moving"
    CUT = "cut"
    PEDAL_TO_NEXT_CUT = "pedal_to_next_cut"


class Fate(StrEnum):
    """A board's `delivery` in the journal."""

    QUEUED = "queued"
    CUT = "cut"
    SKIPPED = "skipped"
    SPOILED = "spoiled"  # The saw came down while the pusher was not known to be at a stop.


@dataclass(eq=False)
class QueuedBoard:
    length_mm: float
    stops: tuple[Stop, ...]
    cuts_made: int = 0
    fate: Fate = Fate.QUEUED

    @property
    def left_mm(self) -> float:
        return self.stops[self.cuts_made - 1].distance_mm if self.cuts_made else self.length_mm


class SawQueue:
    def __init__(self, pusher: Pusher, calibration: PusherCalibration | None, dead_end_mm: float) -> None:
        self.boards: deque[QueuedBoard] = deque()
        self.fault = ""  # that stopped the work; it stays until a board is confirmed
        self.pusher_fault = ""  # that the pusher has now
        self._pusher, self._calibration, self._dead_end_mm = pusher, calibration, dead_end_mm
        self._first: QueuedBoard | None = None
        self._first_since_s = math.inf
        self._armed = False
        self._confirmed = False
        self._reached: Step | None = None  # what the last move or cut for the confirmed board has led to
        self._between_stops = False  # Wood may lie under the blade at no planned place.

    def turn(self, now_s: float, controls: Controls) -> list[QueuedBoard]:
        """Returns the boards whose `cuts_made` or `fate` has changed."""
        self._armed = controls.armed
        changed = self._drop_overflow()
        if self.boards and self.boards[0] is not self._first:
            self._first, self._first_since_s = self.boards[0], now_s
        if not controls.armed:
            self._unconfirm()
        # The switches come first: a pedal that is pressed together with Skip must find no board to move.
        if self.boards and self._take_switches(self.boards[0], now_s, controls):
            changed.append(self.boards[0])
            if self.boards[0].fate is not Fate.QUEUED:
                self.boards.popleft()
                self._between_stops = False
                self._unconfirm()
        wanted = self._wanted()
        self._take_outcome(self._pusher.turn(now_s, controls, wanted), wanted, now_s)
        if controls.confirm and self.step is Step.CONFIRM and self._may_confirm(now_s):
            self._confirmed, self._between_stops, self.fault = True, False, ""
        return changed

    @property
    def step(self) -> Step:
        if not self._calibration:
            return Step.CALIBRATE
        if not self.boards:
            return Step.WAIT_FOR_BOARD
        if self.obstacle(self.boards[0]):
            return Step.PUT_ASIDE
        if not self._confirmed:
            return Step.CONFIRM if self._armed else Step.ARM
        if self._pusher.move:
            return Step.MOVING
        return Step.PEDAL_TO_HOME if self._pusher.position is None else self._reached or Step.PEDAL_TO_MAKE_ROOM

    def obstacle(self, board: QueuedBoard) -> str:
        """Why this pusher cannot cut the board, if it cannot."""
        if not board.stops:
            return "it has no cuts"
        if self._calibration and board.left_mm > self._calibration.home_mm:
            return "it is longer than the pusher's table"
        if board.stops[-1].distance_mm < self._dead_end_mm:  # The setting was changed while it waited.
            return "its last cut lies in the dead end"
        return ""

    def move(self, board: QueuedBoard, place: int) -> bool:
        """To another place in the queue. False if that would change the first board while someone works on it."""
        if self.boards[min(place, len(self.boards) - 1)] is board:
            return True
        if (board is self.boards[0] or not place) and (self._confirmed or self._between_stops):
            return False
        self.boards.remove(board)
        self.boards.insert(place, board)
        return True

    def _drop_overflow(self) -> list[QueuedBoard]:
        """Nobody is sawing. The oldest boards go, but not one that is being cut."""
        dropped = []
        while len(self.boards) > MAX_QUEUED:
            dropped.append(board := self.boards[1 if self._confirmed or self.boards[0].cuts_made else 0])
            board.fate = Fate.SKIPPED
            self.boards.remove(board)
        return dropped

    def _take_switches(self, board: QueuedBoard, now_s: float, controls: Controls) -> bool:
        """Returns whether the board has changed."""
        if controls.stroke and self._reached is Step.CUT:
            board.cuts_made += 1
            self._reached = Step.PEDAL_TO_NEXT_CUT
            board.fate = Fate.CUT if board.cuts_made == len(board.stops) else Fate.QUEUED
        elif controls.stroke and self._between_stops:
            board.fate = Fate.SPOILED
            self.fault = "the saw cut while the pusher was not known to be at a stop; put the rest of that board aside"
        elif controls.skip and now_s - self._first_since_s >= DOUBLE_PRESS_S:
            board.fate = Fate.SKIPPED
        else:
            return False
        return True

    def _may_confirm(self, now_s: float) -> bool:
        return not self.pusher_fault and self.boards[0] is self._first and now_s - self._first_since_s >= SHOWN_S

    def _wanted(self) -> Move | None:
        if not self._confirmed or not self._calibration or self._reached is Step.CUT:
            return None
        if self._pusher.move or self._pusher.position is None:
            return self._pusher.move or HOME
        board = self.boards[0]
        # After this one move back, the pusher only goes forward, so the wood stays against it.
        room_mm = min(board.left_mm + LOADING_GAP_MM, self._calibration.home_mm)
        return Move(self._calibration.position(board.stops[board.cuts_made].distance_mm if self._reached else room_mm))

    def _take_outcome(self, outcome: Outcome, wanted: Move | None, now_s: float) -> None:
        self.pusher_fault = outcome.fault
        if outcome.arrived and wanted == HOME and not self._is_at_home():
            self._pusher.halt(now_s)
            self.pusher_fault = "the pusher's units or zero have changed; run `sawline calibrate pusher` again"
        if self.pusher_fault:
            self.fault = self.fault or (self.pusher_fault if self._confirmed else "")
            self._between_stops |= self._reached is not None
            self._unconfirm()
        elif outcome.started:
            self._between_stops = self._reached is not None
        elif outcome.arrived and wanted != HOME:
            self._reached, self._between_stops = Step.CUT if self._reached else Step.LOAD_AND_PEDAL, False

    def _is_at_home(self) -> bool:
        assert self._calibration and self._pusher.position is not None
        return (
            abs(self._calibration.distance_mm(self._pusher.position) - self._calibration.home_mm) <= HOME_TOLERANCE_MM
        )

    def _unconfirm(self) -> None:
        self._confirmed, self._reached = False, None
