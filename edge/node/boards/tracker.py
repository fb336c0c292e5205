"""Takes each board through its states: from its id and its scan to a result, and on to an acknowledgement.

What is counted is wood that passed, once for each board. A flush forgets announcements, and never a board in view.
"""

import math
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from edge.board import Status
from edge.faces import contradicts
from edge.node import messages as m
from edge.node.boards.key import BoardKey
from edge.node.boards.matching import MAX_OPEN, REMEMBERED, BoardMatcher
from edge.node.boards.parts import PartCheck
from edge.node.boards.planning import Planned, PlanRequest, Verdict
from edge.node.boards.result import result_of
from edge.node.boards.status_codes import Withheld
from edge.node.boards.tracked_board import Announcement, Decision, Delivery, State, TrackedBoard
from edge.node.orders.order_tracker import OrderTracker
from edge.node.saved_state import StateFile
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.scan.events import Ended, Gap, Joined, Unseen
from edge.scan.next_board import Thickness
from firmware_io.commands import MAX_FACE_BYTES, Result

# The scanner tells of a leading end no later than this after it has passed.
_NOTICE_MM, _NOTICE_S = 400, 0.5
_THICKNESS_SLACK_MM = 1
_MAX_RESULT_NUMBER = 0xFFFF
_NOT_ANNOUNCED = Announcement(BoardKey(0, 0), math.nan, 0)

BoardListener = Callable[[TrackedBoard], None]


class BoardTracker:
    def __init__(
        self,
        settings: NodeSettings,
        recipes: Sequence[Recipe],
        state_file: StateFile,
        orders: OrderTracker,
        to_worker: Callable[[m.ToScanWorker], None],
        listeners: Sequence[BoardListener],
    ) -> None:
        """`listeners` are shown a board each time that it enters a state, or its length becomes known."""
        self.matcher = BoardMatcher(settings.match_mm)
        self.counts: Counter[str] = Counter()
        self.hand_overs: OrderedDict[BoardKey, bytes] = OrderedDict()  # of the last boards, for the next node
        self.online = settings.alone
        self.controller_is_silent = False
        self.last_id = 0  # of the boards that a node with no controller has numbered
        self.never_came = 0  # boards that were announced
        self.flushes = 0
        self.lost_result = False  # until the controller clears it
        self.results_lost = 0
        self.recipe: int | None = None  # its index in the settings
        self._settings, self._recipes, self._state_file = settings, recipes, state_file
        self._orders, self._to_worker = orders, to_worker
        self._listeners: list[BoardListener] = [orders, *listeners]
        self._result_number = 0
        self._with_result: list[TrackedBoard] = []  # oldest result first
        self._thicknesses: tuple[Thickness, ...] = ()
        self._in_view: TrackedBoard | None = None
        self._in_view_is_counted = False
        self._parts = PartCheck()
        self._why_flushed = ""
        self._forgotten: deque[tuple[Announcement, str]] = deque(maxlen=MAX_OPEN)  # by flushes, with their reasons

    @property
    def waiting(self) -> int:
        return len(self._with_result)

    def announce(self, announcement: Announcement) -> None:
        if not self.matcher.is_repeat(announcement) and not self.matcher.is_too_late(announcement):
            board = self.matcher.announce(announcement)
            if board.state is State.ANNOUNCED:
                self._tell(board)

    def trigger(self, key: BoardKey, thickness_mm: int, now_ns: int) -> None:
        board = self.matcher.add(State.ANNOUNCED)
        board.announcement = Announcement(key, math.nan, thickness_mm)
        self._tell(board)
        self._to_worker(m.TakeFrame(board.serial, now_ns))

    def scan_started(self, start: m.ScanStart) -> None:
        board = self._in_view = self.matcher.add(State.IN_VIEW)
        board.scan_start, self._in_view_is_counted = start, self._parts.is_counted(start)
        if start.flushes != self.flushes:
            board.flushed_by = self._why_flushed
        if announced := self._announcement_for(start, start.lead_mm):
            board.likely_key = announced.key
        if not self._in_view_is_counted:
            self._tell(board)

    def scan_ended(self, scan: Ended, position_mm: float) -> None:
        board, self._in_view = self._in_view, None
        assert board and board.scan_start
        start, board.scan, board.likely_key = board.scan_start, scan, None
        if announced := self._announcement_for(start, scan.lead_mm):
            self.matcher.join(board, announced)
        elif self._in_view_is_counted:
            self.matcher.close(board)
            return
        else:
            self._explain_missing_id(board, scan.lead_mm)
        board.deadline_mm = (position_mm if start.triggered else scan.tail_mm) + self._settings.deadline_mm
        if self._settings.alone:
            self.last_id += 1
            board.likely_key = BoardKey(self.last_id, 0)
            self._plan_unasked(board, Delivery.QUEUED if self._settings.pusher else Delivery.PLANNED)
        elif not (board.key or board.flushed_by or self.online):
            self._plan_unasked(board, Delivery.TRIAL)
        self._enter(board, State.SCANNED)
        if not (board.key or board.unasked) and (board.flushed_by or len(self.matcher.open) > 2 * MAX_OPEN):
            self._abandon(board, board.why_no_id)  # It is no use to wait for an id.

    def faces_joined(self, joined: Joined) -> None:
        for board in self.matcher.open:
            if board.scan is joined.top and board.state is State.SCANNED:
                board.scan = joined.whole

    def belt_unseen(self, gap: Gap) -> None:
        from_mm = gap.from_mm - self._settings.match_mm
        hidden = [board for board in self.matcher.awaited() if from_mm <= board.expected_mm < gap.to_mm]
        for board in hidden:
            board.hidden_by = gap.reason
        self._parts.note_gap(gap, bool(hidden))

    def planned(self, planned: Planned) -> None:
        board = self.matcher.with_serial(planned.serial)
        if not board:  # It was flushed meanwhile, or passed its deadline.
            return
        self._decide(board, Verdict(Withheld.AMBIGUOUS_ID) if board.ambiguous else planned.verdict)
        if board.key and not board.ambiguous and 0 < len(planned.hand_over) <= MAX_FACE_BYTES:
            self.hand_overs[board.key] = planned.hand_over
            if len(self.hand_overs) > REMEMBERED:
                self.hand_overs.popitem(last=False)

    def advance(self, position_mm: float, scanner: m.ScannerState) -> None:
        # One at a time, so that they reach a pusher's queue in the order of the wood.
        first_unasked = next((board for board in self.matcher.open if board.unasked), None)
        for board in list(self.matcher.open):
            if position_mm >= board.deadline_mm:
                self._expire(board)
            elif board.state is State.IN_VIEW and scanner.tail_in_view_mm is not None:
                self._note_tail(board, scanner.tail_in_view_mm)
            elif board.state is State.SCANNED and (board.key or board is first_unasked):
                self._consider(board, position_mm)
            elif board.state is State.ANNOUNCED and self._is_overdue(board, scanner):
                board.deadline_mm = position_mm + self._settings.deadline_mm
                missed = board.hidden_by or Withheld.NOT_SEEN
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
        self.flushes += 1
        self._why_flushed = why = why if self.online else Withheld.OFFLINE
        self._to_worker(m.FlushScanner())
        for board in list(self.matcher.open):
            if board.state is State.IN_VIEW:
                board.flushed_by = board.flushed_by or why
            elif board.state is State.ANNOUNCED and board.announcement and not board.passed:
                self._forgotten.append((board.announcement, why))
                self._close(board)
            elif not board.unasked:
                self._abandon(board, why if board.key else board.why_no_id)
        if why == Unseen.BELT_UNKNOWN:  # Their positions mean nothing now.
            self._forgotten.clear()
        self.matcher.forget()
        self.hand_overs.clear()

    def _plan_unasked(self, board: TrackedBoard, delivery: Delivery) -> None:
        board.unasked, board.deadline_mm = delivery, math.inf

    def _announcement_for(self, start: m.ScanStart, lead_mm: float) -> TrackedBoard | None:
        return self.matcher.with_serial(start.triggered) if start.triggered else self.matcher.announced_at(lead_mm)

    def _explain_missing_id(self, board: TrackedBoard, lead_mm: float) -> None:
        for announcement, why in self._forgotten:
            if self.matcher.fits(announcement.expected_mm, lead_mm):
                board.likely_key, board.why_no_id = announcement.key, why
        board.why_no_id = (board.flushed_by or board.why_no_id) if self.online else Withheld.OFFLINE

    def _note_tail(self, board: TrackedBoard, tail_mm: float) -> None:
        if board.scan_start and not board.photocell_length_mm and not self._in_view_is_counted:
            board.photocell_length_mm = tail_mm - board.scan_start.lead_mm
            self._tell(board)

    def _is_overdue(self, board: TrackedBoard, scanner: m.ScannerState) -> bool:
        reach_mm = self._settings.match_mm + _NOTICE_MM
        in_view = self._in_view.scan_start if self._in_view else None
        if in_view and abs(in_view.lead_mm - board.expected_mm) <= reach_mm:
            return False
        # Its frames may only be held up, so it is given as long as the deadline allows.
        wait_mm = max(reach_mm + _NOTICE_S * abs(scanner.speed_mm_s), self._settings.deadline_mm / 2)
        return scanner.position_mm > board.expected_mm + wait_mm

    def _consider(self, board: TrackedBoard, position_mm: float) -> None:
        assert board.scan_start and board.scan
        (key, _, told_mm), recipe, scan = board.announcement or _NOT_ANNOUNCED, board.rules, board.scan
        if scan.awaits_faces:
            return
        settings = replace(self._settings, hand_over="none") if board.unasked else self._settings
        if board.ambiguous:
            self._decide(board, Verdict(Withheld.AMBIGUOUS_ID))
        elif recipe is None:
            self._decide(board, Verdict(Withheld.NO_RECIPE))
        elif scan.status is not Status.OK or not scan.inspection:
            self._decide(board, Verdict(scan.status))
        elif board.flushed_by:  # Someone may have moved it while clearing a jam.
            self._decide(board, Verdict(Unseen.FLUSHED))
        elif told_mm and scan.thickness_mm and abs(told_mm - scan.thickness_mm) > _THICKNESS_SLACK_MM:
            self._decide(board, Verdict(Withheld.THICKNESS_LATE))
        elif contradicts(scan.inspection, told_mm):
            self._decide(board, Verdict(Status.FACES_DISAGREE))
        elif settings.hand_over == "none" or len(board.handed_over) == board.hand_over_bytes > 0:
            orders = self._orders
            # Two boards that were planned at once could both be cut for an order's last piece.
            if not (orders.progress and any(other.state is State.PLANNING for other in self.matcher.open)):
                self._enter(board, State.PLANNING)
                seen = board.serial, key, scan.inspection, bytes(board.handed_over)
                thickness_mm = board.thickness_mm(settings)
                self._to_worker(PlanRequest(*seen, recipe, settings, thickness_mm, orders.progress, orders.prices))
        elif position_mm >= board.deadline_mm - settings.deadline_mm / 2:  # The other half is for sending the reason.
            self._decide(board, Verdict(Withheld.NO_HAND_OVER))

    def _decide(self, board: TrackedBoard, verdict: Verdict, *, send: bool = True) -> None:
        saved, recipe = self._state_file.saved, board.scan_start.recipe if board.scan_start else self.recipe
        board.decision = Decision(*verdict, recipe, saved.shadow and not self._settings.alone)
        if board.unasked and (verdict.status == Status.OK or board.unasked is Delivery.QUEUED):
            board.delivery = board.unasked
        if board.passed:
            self.counts.update(("boards", "ok" if verdict.status == Status.OK else "refused"))
            self.counts["no_id"] += not (board.key or self._settings.alone) and board.why_no_id == Withheld.NO_ID
        else:
            self.never_came += 1
        if board.key:
            self.hand_overs.pop(board.key, None)  # That of an earlier board with this key.
        if board.key and send:
            self._result_number = self._result_number % _MAX_RESULT_NUMBER + 1
            rules = board.rules or self._recipes[recipe or 0]
            board.result = result_of(board, saved.boot, self._result_number, rules, self._settings)
            self._with_result.append(board)
        self._enter(board, State.DECIDED)
        if board.unasked:
            self._close(board)

    def _expire(self, board: TrackedBoard) -> None:
        if board.scan and not board.key:
            self.matcher.note_missed(board.scan.lead_mm)
            if self.controller_is_silent:
                self._plan_unasked(board, Delivery.TRIAL)
                return
        self.lost_result |= bool(board.key)
        self.results_lost += bool(board.key)
        self._abandon(board, Withheld.LATE if board.key else board.why_no_id)

    def _abandon(self, board: TrackedBoard, why: str) -> None:
        if not board.decision:
            # A board with no id is given the scanner's own reason, if there is one.
            status = board.scan.status if board.scan and not board.key else Status.OK
            self._decide(board, Verdict(why if status is Status.OK else status), send=False)
        self._close(board)

    def _close(self, board: TrackedBoard) -> None:
        self.counts[Delivery.DROPPED if board.unasked else board.delivery] += board.passed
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
