"""Takes each board from its id and its sighting to a result, and that to an acknowledgement or its deadline."""

import functools
from collections import Counter, OrderedDict
from collections.abc import Callable, Sequence

from edge.board import Status
from edge.node.boards.matching import MAX_OPEN, REMEMBERED, BoardKey, BoardMatcher, TrackedBoard
from edge.node.boards.result import Verdict, face_of, judge, result_of
from edge.node.boards.status_codes import Withheld
from edge.node.saved_state import StateFile
from edge.node.scan_worker import ScannedBoard, ScannerState, ScanWorker
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.scan.events import Unseen
from firmware_io.commands import MAX_FACE_BYTES, Result

# The scanner tells of a leading end no later than this after it has passed.
NOTICE_MM, NOTICE_S = 400, 0.5
THICKNESS_SLACK_MM = 1


class BoardTracker:
    def __init__(
        self,
        settings: NodeSettings,
        recipes: Sequence[Recipe],
        memory: StateFile,
        eye: ScanWorker,
        record: Callable[[TrackedBoard], None],
    ) -> None:
        """`record` is told of each board twice: when it is decided, and when it is closed."""
        self.ledger = BoardMatcher(settings.match_mm)
        self.counts: Counter[str] = Counter()
        self.faces: OrderedDict[BoardKey, bytes] = OrderedDict()  # of the last boards, for other nodes
        self.online = False
        self.lost_result = False
        self.recipe = 0
        self._settings, self._recipes, self._memory, self._eye, self._record = settings, recipes, memory, eye, record
        self._flushes = self._number = 0
        self._queue: list[TrackedBoard] = []

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def see(self, sighting: ScannedBoard, position_mm: float) -> None:
        triggered = sighting.trigger
        if sighting.flushes != self._flushes or not self.online or len(self.ledger.open) >= 2 * MAX_OPEN:
            board = self.ledger.add()
            board.sighting = sighting
            flushed = Unseen.FLUSHED if sighting.flushes != self._flushes else Withheld.NO_ID
            self._abandon(board, flushed if self.online else Withheld.OFFLINE)
        elif isinstance(triggered, TrackedBoard):
            triggered.sighting, triggered.deadline_mm = sighting, position_mm + self._settings.deadline_mm
        else:
            self.ledger.see(sighting).deadline_mm = sighting.ended.tail_mm + self._settings.deadline_mm

    def advance(self, position_mm: float, outlook: ScannerState) -> None:
        for board in list(self.ledger.open):
            if position_mm >= board.deadline_mm:
                self._expire(board)
            elif board.name and not board.status and not board.planning:
                if board.sighting:
                    self._consider(board, board.name, board.sighting, position_mm)
                elif self._is_overdue(board, outlook):
                    board.deadline_mm = position_mm + self._settings.deadline_mm
                    missed = Unseen.CAMERA_FAULT if "camera" in outlook.faults else Withheld.NOT_SEEN
                    self._decide(board, Verdict(Withheld.AMBIGUOUS_ID if board.ambiguous else missed))

    def offer(self, position_mm: float) -> Result | None:
        """The oldest result that is still in time. It counts as sent."""
        board = next((board for board in self._queue if position_mm < board.deadline_mm), None)
        if not board:
            return None
        board.sent = True
        return board.result

    def acknowledge(self, number: int) -> None:
        for board in self._queue:
            if board.sent and board.result and board.result.number == number:
                self._close(board, "acknowledged")
                return

    def flush(self, why: str) -> None:
        self._flushes += 1
        self._eye.flush()
        for board in list(self.ledger.open):
            self._abandon(board, why)
        self.ledger.forget()
        self.faces.clear()

    def _is_overdue(self, board: TrackedBoard, outlook: ScannerState) -> bool:
        reach_mm = self._settings.match_mm + NOTICE_MM
        if outlook.open_lead_mm is not None and abs(outlook.open_lead_mm - board.expected_mm) <= reach_mm:
            return False
        # A board is not given up sooner than it must be: its frames may only be held up.
        wait_mm = max(reach_mm + NOTICE_S * abs(outlook.speed_mm_s), self._settings.deadline_mm / 2)
        return outlook.position_mm > board.expected_mm + wait_mm

    def _consider(self, board: TrackedBoard, name: BoardKey, sighting: ScannedBoard, position_mm: float) -> None:
        ended, settings = sighting.ended, self._settings
        found = ended.inspection
        wrong_by_mm = board.thickness_mm - ended.thickness_mm if board.thickness_mm and ended.thickness_mm else 0
        if board.ambiguous:
            self._decide(board, Verdict(Withheld.AMBIGUOUS_ID))
        elif ended.status is not Status.OK or not found:
            self._decide(board, Verdict(ended.status))
        elif abs(wrong_by_mm) > THICKNESS_SLACK_MM:
            self._decide(board, Verdict(Withheld.THICKNESS_LATE))
        elif settings.hand_over == "none" or len(board.handed) == board.handed_total > 0:
            board.planning = True
            handed, recipe = bytes(board.handed), self._recipes[sighting.recipe]
            self._eye.later(
                lambda: (judge(found, name, handed, recipe, settings), face_of(found, name, settings)),
                functools.partial(self._planned, board, name),
            )
        elif position_mm >= board.deadline_mm - settings.deadline_mm / 2:  # The rest is for telling the controller.
            self._decide(board, Verdict(Withheld.NO_HAND_OVER))

    def _planned(self, board: TrackedBoard, name: BoardKey, answer: tuple[Verdict, bytes]) -> None:
        verdict, face = answer
        if board.status:  # It was flushed or ran out of belt meanwhile.
            return
        self._decide(board, Verdict(Withheld.AMBIGUOUS_ID) if board.ambiguous else verdict)
        if not board.ambiguous and len(face) <= MAX_FACE_BYTES:
            self.faces[name] = face
            if len(self.faces) > REMEMBERED:
                self.faces.popitem(last=False)

    def _decide(self, board: TrackedBoard, verdict: Verdict, *, send: bool = True) -> None:
        board.status, board.defects, board.plan = verdict
        board.recipe = board.sighting.recipe if board.sighting else self.recipe
        board.shadow = self._memory.kept.shadow
        self.counts.update(("boards", "ok" if board.status == Status.OK else "refused"))
        self.counts["no_id"] += self.online and not board.name
        if board.name:
            self.faces.pop(board.name, None)  # That of an earlier board with this name.
        if board.name and send:
            self._number = self._number % 0xFFFF + 1
            boot, recipe = self._memory.kept.boot, self._recipes[board.recipe]
            board.result = result_of(board, board.name, boot, self._number, recipe, self._settings)
            self._queue.append(board)
        self._record(board)

    def _expire(self, board: TrackedBoard) -> None:
        self.lost_result |= bool(board.name)
        self._abandon(board, Withheld.LATE if board.name else Withheld.NO_ID)

    def _abandon(self, board: TrackedBoard, why: str) -> None:
        if not board.status:
            # What is wrong with the board itself says more than that nobody asked about it.
            doubt = board.sighting.ended.status if board.sighting and not board.name else Status.OK
            self._decide(board, Verdict(why if doubt is Status.OK else doubt), send=False)
        self._close(board, board.fate)

    def _close(self, board: TrackedBoard, delivery: str) -> None:
        board.delivery = delivery
        self.counts[delivery] += 1
        if board.result:
            self._queue.remove(board)
        self.ledger.close(board)
        self._record(board)
