"""The saw's queue, tied to the journal. The journal is the queue's only memory, so the two cannot disagree."""

from collections.abc import Callable
from typing import NamedTuple

from edge.journal.writer import Journal, PendingRecord
from edge.machines.pusher_calibration import load_pusher_calibration
from edge.machines.saw_queue import TOLERANCE_MM, Fate, QueuedBoard, SawQueue, Step
from edge.machines.settings import PusherSettings
from edge.machines.stops import stops_for
from edge.record import Record
from firmware_io.pushers import DRIVERS
from firmware_io.pushers.pusher import Pusher
from firmware_io.serial_link import Link, Port, PortSettings
from firmware_io.switches import Controls

OpenPort = Callable[[PortSettings], Port]
# Is given a board's record as it was and as it is, whenever a piece has been cut or the board has left the queue.
SawListener = Callable[[Record, Record], None]


class SawView(NamedTuple):
    """What the person at the saw is shown."""

    step: Step
    waiting: int  # boards, with the first
    fault: str = ""
    show_inches: bool = False
    record: Record | None = None  # the first board's, like all that follows
    jpeg: bytes | None = None
    left_mm: float = 0.0  # of it, that is not yet cut off
    cuts: int = 0
    obstacle: str = ""


class WaitingBoard(NamedTuple):
    board_id: int | None
    number: int | None  # in the journal
    length_mm: float
    pieces: int


def open_pusher(settings: PusherSettings, open_port: OpenPort, tolerance: float) -> Pusher:
    return Pusher(DRIVERS[settings.kind](), Link(settings.link, open_port), tolerance)


class SawStation:
    def __init__(
        self, settings: PusherSettings, open_port: OpenPort, journal: Journal, listener: SawListener = lambda *_: None
    ) -> None:
        self._settings, self._journal, self._listener = settings, journal, listener
        calibration = load_pusher_calibration(settings)
        self._pusher = open_pusher(
            settings, open_port, TOLERANCE_MM / abs(calibration.mm_per_unit if calibration else 1)
        )
        self.queue = SawQueue(self._pusher, calibration, settings.dead_end_mm)
        self._entries: dict[QueuedBoard, PendingRecord] = {}
        # A board that is partly cut may have been chosen out of its turn, and still lies at the saw.
        for entry in sorted(journal.latest(), key=lambda entry: not entry.record.cuts_made):
            if entry.record.delivery == Fate.QUEUED:
                self.add(journal.reopen(entry))

    def records(self) -> list[Record]:
        return [pending.record for pending in self._entries.values()]

    def add(self, pending: PendingRecord) -> None:
        """A refused board takes its place too, so that the queue keeps the order of the wood."""
        record, kerf_mm = pending.record, self._settings.kerf_mm
        same_blade = pending.rules.saw.kerf_mm == kerf_mm  # It may have been changed while the board waited.
        stops = stops_for(record.pieces, record.length_mm, kerf_mm) if same_blade else ()
        board = QueuedBoard(record.length_mm, stops, record.cuts_made if stops else 0)
        self._entries[board] = pending
        self.queue.boards.append(board)

    def turn(self, now_s: float, controls: Controls) -> None:
        for board in self.queue.turn(now_s, controls):
            pending = self._entries[board] if board.fate is Fate.QUEUED else self._entries.pop(board)
            before = pending.record
            self._journal.update(
                pending,
                delivery=str(board.fate),
                cuts_made=max(board.cuts_made, before.cuts_made),
                pieces_cut=max(
                    sum(s.piece is not None for s in board.stops[: board.cuts_made]), before.pieces_cut or 0
                ),
            )
            self._listener(before, pending.record)

    def view(self) -> SawView:
        queue = self.queue
        view = SawView(queue.step, len(queue.boards), queue.pusher_fault or queue.fault, self._settings.show_inches)
        if not queue.boards:
            return view
        board = queue.boards[0]
        pending = self._entries[board]
        return view._replace(
            record=pending.record,
            jpeg=pending.jpeg,
            left_mm=board.left_mm,
            cuts=len(board.stops),
            obstacle=queue.obstacle(board),
        )

    def waiting(self) -> tuple[WaitingBoard, ...]:
        entries = (self._entries[board] for board in self.queue.boards)
        return tuple(
            WaitingBoard(e.record.board_id, e.number, e.record.length_mm, len(e.record.pieces)) for e in entries
        )

    def halt(self, now_s: float) -> None:
        self._pusher.halt(now_s)

    def close(self) -> None:
        self._pusher.close()
