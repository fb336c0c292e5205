"""Takes each board through its states: from its id and its scan to a result, and on to an acknowledgement."""

import math
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence

from edge.board import Status
from edge.node import messages as m
from edge.node.boards.key import BoardKey
from edge.node.boards.matching import MAX_OPEN, REMEMBERED, BoardMatcher
from edge.node.boards.planning import Planned, PlanRequest, Verdict
from edge.node.boards.result import result_of
from edge.node.boards.status_codes import Withheld
from edge.node.boards.tracked_board import Announcement, Decision, Delivery, State, TrackedBoard
from edge.node.saved_state import StateFile
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.scan.events import Unseen
from edge.scan.next_board import Thickness
from firmware_io.commands import MAX_FACE_BYTES, Result

# The scanner tells of a leading end no later than this after it has passed.
_NOTICE_MM, _NOTICE_S = 400, 0.5
_THICKNESS_SLACK_MM = 1
_MAX_RESULT_NUMBER = 0xFFFF

BoardListener = Callable[[TrackedBoard], None]


class BoardTracker:
    def __init__(
        self,
        settings: NodeSettings,
        recipes: Sequence[Recipe],
        state_file: StateFile,
        to_worker: Callable[[m.ToScanWorker], None],
        listeners: Sequence[BoardListener],
    ) -> None:
        """`listeners` are shown a board each time that it enters a state."""
        self.matcher = BoardMatcher(settings.match_mm)
        self.counts: Counter[str] = Counter()
        self.hand_overs: OrderedDict[BoardKey, bytes] = OrderedDict()  # of the last boards, for the next node
        self.online = False
        self.lost_result = False
        self.recipe = 0
        self._settings, self._recipes, self._state_file = settings, recipes, state_file
        self._to_worker, self._listeners = to_worker, listeners
        self._flushes = self._result_number = 0
        self._with_result: list[TrackedBoard] = []  # oldest result first
        self._thicknesses: tuple[Thickness, ...] = ()

    @property
    def waiting(self) -> int:
        return len(self._with_result)

    def announce(self, announcement: Announcement) -> None:
        if not self.matcher.is_repeat(announcement):
            board = self.matcher.announce(announcement)
            if board.state is State.ANNOUNCED:
                self._tell(board)

    def trigger(self, key: BoardKey, thickness_mm: int, now_ns: int) -> None:
        board = self.matcher.add(State.ANNOUNCED)
        board.announcement = Announcement(key, math.nan, thickness_mm)
        self._tell(board)
        self._to_worker(m.TakeFrame(board.serial, now_ns))

    def scanned(self, scan: m.ScannedBoard, position_mm: float) -> None:
        flushed = scan.flushes != self._flushes
        if flushed or not self.online or len(self.matcher.open) >= 2 * MAX_OPEN:
            board = self.matcher.add(State.SCANNED)
            board.scan = scan
            self._abandon(board, Withheld.OFFLINE if not self.online else Unseen.FLUSHED if flushed else Withheld.NO_ID)
        elif scan.triggered and (triggered := self.matcher.with_serial(scan.triggered)):
            triggered.scan, triggered.deadline_mm = scan, position_mm + self._settings.deadline_mm
            self._enter(triggered, State.SCANNED)
        else:
            board = self.matcher.match(scan)
            board.deadline_mm = scan.ended.tail_mm + self._settings.deadline_mm
            self._tell(board)

    def planned(self, planned: Planned) -> None:
        board = self.matcher.with_serial(planned.serial)
        if not board or not board.key:  # It was flushed meanwhile, or passed its deadline.
            return
        self._decide(board, Verdict(Withheld.AMBIGUOUS_ID) if board.ambiguous else planned.verdict)
        if not board.ambiguous and len(planned.hand_over) <= MAX_FACE_BYTES:
            self.hand_overs[board.key] = planned.hand_over
            if len(self.hand_overs) > REMEMBERED:
                self.hand_overs.popitem(last=False)

    def advance(self, position_mm: float, scanner: m.ScannerState) -> None:
        for board in list(self.matcher.open):
            if position_mm >= board.deadline_mm:
                self.lost_result |= bool(board.key)
                self._abandon(board, Withheld.LATE if board.key else Withheld.NO_ID)
            elif board.state is State.SCANNED and board.announcement and board.scan:
                self._consider(board, board.announcement, board.scan, position_mm)
            elif board.state is State.ANNOUNCED and self._is_overdue(board, scanner):
                board.deadline_mm = position_mm + self._settings.deadline_mm
                missed = Unseen.CAMERA_FAULT if "camera" in scanner.faults else Withheld.NOT_SEEN
                self._decide(board, Verdict(Withheld.AMBIGUOUS_ID if board.ambiguous else missed))

    def offer(self, position_mm: float) -> Result | None:
        """The oldest result that is still in time. It counts as sent."""
        board = next((board for board in self._with_result if position_mm < board.deadline_mm), None)
        if board and board.state is State.DECIDED:
            board.delivery = Delivery.UNCONFIRMED
            self._enter(board, State.SENT)
        return board.result if board else None

    def acknowledge(self, number: int) -> None:
        for board in self._with_result:
            if board.state is State.SENT and board.result and board.result.number == number:
                board.delivery = Delivery.ACKNOWLEDGED
                self._close(board)
                return

    def flush(self, why: str) -> None:
        self._flushes += 1
        self._to_worker(m.FlushScanner())
        for board in list(self.matcher.open):
            self._abandon(board, why)
        self.matcher.forget()
        self.hand_overs.clear()

    def _is_overdue(self, board: TrackedBoard, scanner: m.ScannerState) -> bool:
        reach_mm = self._settings.match_mm + _NOTICE_MM
        if scanner.lead_in_view_mm is not None and abs(scanner.lead_in_view_mm - board.expected_mm) <= reach_mm:
            return False
        # Its frames may only be held up, so it is given as long as the deadline allows.
        wait_mm = max(reach_mm + _NOTICE_S * abs(scanner.speed_mm_s), self._settings.deadline_mm / 2)
        return scanner.position_mm > board.expected_mm + wait_mm

    def _consider(self, board: TrackedBoard, told: Announcement, scan: m.ScannedBoard, position_mm: float) -> None:
        ended, settings = scan.ended, self._settings
        wrong_by_mm = told.thickness_mm - ended.thickness_mm if told.thickness_mm and ended.thickness_mm else 0
        if board.ambiguous:
            self._decide(board, Verdict(Withheld.AMBIGUOUS_ID))
        elif ended.status is not Status.OK or not ended.inspection:
            self._decide(board, Verdict(ended.status))
        elif abs(wrong_by_mm) > _THICKNESS_SLACK_MM:
            self._decide(board, Verdict(Withheld.THICKNESS_LATE))
        elif settings.hand_over == "none" or len(board.handed_over) == board.hand_over_bytes > 0:
            self._enter(board, State.PLANNING)
            handed_over, recipe = bytes(board.handed_over), self._recipes[scan.recipe]
            self._to_worker(PlanRequest(board.serial, told.key, ended.inspection, handed_over, recipe, settings))
        elif position_mm >= board.deadline_mm - settings.deadline_mm / 2:  # The other half is for sending the reason.
            self._decide(board, Verdict(Withheld.NO_HAND_OVER))

    def _decide(self, board: TrackedBoard, verdict: Verdict, *, send: bool = True) -> None:
        saved, recipe = self._state_file.saved, board.scan.recipe if board.scan else self.recipe
        board.decision = Decision(*verdict, recipe, saved.shadow)
        self.counts.update(("boards", "ok" if verdict.status == Status.OK else "refused"))
        self.counts["no_id"] += self.online and not board.key
        if board.key:
            self.hand_overs.pop(board.key, None)  # That of an earlier board with this key.
        if board.key and send:
            self._result_number = self._result_number % _MAX_RESULT_NUMBER + 1
            board.result = result_of(board, saved.boot, self._result_number, self._recipes[recipe], self._settings)
            self._with_result.append(board)
        self._enter(board, State.DECIDED)

    def _abandon(self, board: TrackedBoard, why: str) -> None:
        if not board.decision:
            # A board with no id is given the scanner's own reason, if there is one.
            status = board.scan.ended.status if board.scan and not board.key else Status.OK
            self._decide(board, Verdict(why if status is Status.OK else status), send=False)
        self._close(board)

    def _close(self, board: TrackedBoard) -> None:
        self.counts[board.delivery] += 1
        if board.result:
            self._with_result.remove(board)
        self.matcher.close(board)
        self._enter(board, State.CLOSED)

    def _enter(self, board: TrackedBoard, state: State) -> None:
        board.move_to(state)
        self._tell(board)

    def _tell(self, board: TrackedBoard) -> None:
        for listener in self._listeners:
            listener(board)
        told = (each.announcement for each in self.matcher.awaited() if each.announcement)
        thicknesses = tuple(sorted(self._thickness_of(announcement) for announcement in told))
        if thicknesses != self._thicknesses:
            self._thicknesses = thicknesses
            self._to_worker(m.ExpectThickness(thicknesses))

    def _thickness_of(self, announcement: Announcement) -> Thickness:
        last_lead_mm = announcement.expected_mm + self._settings.match_mm
        return Thickness(math.inf if math.isnan(last_lead_mm) else last_lead_mm, announcement.thickness_mm)
