"""Follows each planned piece to its order and its bin. Only the ports' thread touches it."""

import logging
from collections import OrderedDict, deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from edge.board import Status
from edge.cutting.plan import GradedBoard
from edge.cutting.products import Order, OrderKey
from edge.cutting.rules import Rules
from edge.node.boards.matching import MAX_OPEN, REMEMBERED
from edge.node.boards.planning import graded_board
from edge.node.boards.tracked_board import Delivery, State, TrackedBoard
from edge.node.orders.counts_file import CountsFile
from edge.node.settings import NodeSettings
from edge.orders.book import OrderBook, Pieces, Progress
from edge.orders.pricing import Pricer, Prices
from edge.record import Record
from firmware_io import commands as c

_MOST_WAITING = 4  # boards, for the thread that works out prices. It passes over any more.
_RETRY_S = 5.0

log = logging.getLogger(__name__)


class OrderTracker:
    """A `BoardListener`. A piece is reserved when its result is made, and counts when that is acknowledged."""

    def __init__(self, settings: NodeSettings, orders: Sequence[Order]) -> None:
        self._settings = settings
        self._file: CountsFile | None = None
        self._book = OrderBook()
        if settings.orders or orders:
            self.keep_counts(orders)
        self.progress: tuple[Progress, ...] = ()
        self._pricer, self._pricing_thread = Pricer(), ThreadPoolExecutor(1, "prices")
        self._updates: deque[Future[None]] = deque(maxlen=_MOST_WAITING)
        self._reserved: dict[TrackedBoard, Pieces] = {}
        self._sortings: OrderedDict[int, list[tuple[int | None, OrderKey | None]]] = OrderedDict()  # by result
        self._retry_at_s = 0.0
        self.use(orders)
        for order, made, _ in self._book.progress():
            if made:
                log.info("order %s (%s) has had %d of %d already", order.name, order.part, made, order.quantity)

    @property
    def prices(self) -> Prices:
        """The latest that are ready. A board never waits for newer ones."""
        return self._pricer.prices

    @property
    def disk_fault(self) -> str:
        return self._file.fault if self._file else ""

    @property
    def damage(self) -> str:
        return self._file.damage if self._file else ""

    def keep_counts(self, orders: Sequence[Order]) -> None:
        """Call before the first orders are used. It waits for the disk, so until then another thread may call it."""
        if not self._file:
            file = CountsFile(Path(self._settings.state), {order.key for order in orders})
            self._book.made.update(file.made)
            self._file = file

    def use(self, orders: Sequence[Order]) -> None:
        self._book.orders = () if self.damage else tuple(orders)  # With the counts unknown, any piece may be too many.
        self.progress = self._book.progress()

    def reserve(self, pieces: Pieces) -> None:
        self._book.reserve(pieces)
        self.progress = self._book.progress()

    def release(self, pieces: Pieces) -> None:
        self._book.release(pieces)
        self.progress = self._book.progress()

    def count(self, pieces: Pieces) -> None:
        self._book.count(pieces)
        self.progress = self._book.progress()
        if self._file:
            self._file.save({key: self._book.made[key] for key in pieces})

    def retry_saving(self, now_s: float) -> None:
        if self._file and self._file.fault and now_s >= self._retry_at_s:
            self._retry_at_s = now_s + _RETRY_S
            self._file.retry()

    def __call__(self, board: TrackedBoard) -> None:
        if board.state is State.DECIDED and board.decision:
            if board.result:
                self._note_result(board, board.result)
            elif board.delivery in (Delivery.PLANNED, Delivery.QUEUED):
                self.reserve(planned := board.decision.plan.pieces_by_order())
                if planned and board.delivery is Delivery.PLANNED:
                    self.count(planned)
            if board.decision.status == Status.OK and board.decision.plan.orders:
                self._update_prices(board)
        elif board.state is State.CLOSED and (reserved := self._reserved.pop(board, None)):
            (self.count if board.delivery is Delivery.ACKNOWLEDGED else self.release)(reserved)

    def follow_saw(self, before: Record, after: Record) -> None:
        """A piece counts when the pusher's saw has cut it. The rest of a board that leaves the queue is owed again."""
        piece = after.boot, after.board_id or 0, after.pieces_cut or 0
        last_cut = self._file.last_cut if self._file else {}
        for key in before.uncut_by_order() - after.uncut_by_order():  # One cut frees at most one piece.
            # The journal is written a moment after the count. After a crash between the two, it asks for a cut again.
            if piece <= last_cut.get(key, ()) and piece[:2] == last_cut[key][:2]:
                self.release({key: 1})
            else:
                last_cut[key] = piece
                self.count({key: 1})
        if after.delivery != Delivery.QUEUED:
            self.release(after.uncut_by_order())

    def sorting(self, number: int) -> c.Sorting | None:
        if number not in self._sortings:
            return None
        rows: dict[OrderKey | None, int] = {order.key: order.number for order in self._book.orders}
        pieces = (c.SortedPiece(to_bin or 0, rows.get(key, 0)) for to_bin, key in self._sortings[number])
        return c.Sorting(number, tuple(pieces))

    def state_of(self, number: int) -> c.OrderState:
        rows = len(self.progress)
        if not 1 <= number <= rows:
            return c.OrderState(rows)
        order, made, coming = self.progress[number - 1]
        return c.OrderState(
            rows, number, order.length_mm, order.bin or 0, order.quantity, made, coming, order.grade, order.name
        )

    def wait_for_prices(self) -> None:
        """For a simulated clock, so that a run can be repeated."""
        if self._updates and not self._updates[-1].done():
            wait(self._updates)

    def close(self) -> None:
        self._pricing_thread.shutdown(cancel_futures=True)
        if self._file:
            self._file.close()

    def _note_result(self, board: TrackedBoard, result: c.Result) -> None:
        assert board.decision
        plan, sorting = board.decision.plan, []
        if result.pieces:  # In shadow mode it has none.
            sorting = [(piece.bin, key) for piece, key in zip(plan.pieces, plan.order_keys(), strict=True)]
            if pieces := plan.pieces_by_order():
                self._reserved[board] = pieces
                self.reserve(pieces)
        self._sortings[result.number] = sorting[::-1] if self._settings.zero == "trailing" else sorting
        if len(self._sortings) > MAX_OPEN + REMEMBERED:
            self._sortings.popitem(last=False)

    def _update_prices(self, board: TrackedBoard) -> None:
        assert board.decision and board.scan and board.scan.inspection and board.rules
        if len(self._updates) < _MOST_WAITING or self._updates[0].done():
            found, thickness_mm = board.scan.inspection, board.thickness_mm(self._settings)
            graded = graded_board(found, board.decision.defects, thickness_mm, self._settings)
            self._updates.append(self._pricing_thread.submit(self._update, graded, self.progress, board.rules))

    def _update(self, board: GradedBoard, progress: Sequence[Progress], rules: Rules) -> None:
        try:
            self._pricer.update(board, progress, rules)
        except Exception:  # Old prices waste some wood, and cut nothing wrongly.
            log.exception("the orders' prices could not be worked out")
