"""Planning boards to order: one board, or a run of them."""

from collections.abc import Sequence

from edge.cutting.optimiser import plan
from edge.cutting.plan import GradedBoard, Plan
from edge.cutting.products import Order
from edge.cutting.rules import Rules
from edge.orders.book import OrderBook, Progress
from edge.orders.pricing import Pricer, Prices, open_orders


def plan_to_order(
    board: GradedBoard, progress: Sequence[Progress], prices: Prices, rules: Rules, fence_at_trailing_end: bool = False
) -> Plan:
    """Raises SizeError, as `plan` does."""
    orders = open_orders(progress, prices, rules, rules.section_of(board.width_mm, board.thickness_mm))
    return plan(**board._asdict(), recipe=rules, fence_at_trailing_end=fence_at_trailing_end, orders=orders)


class OrderRun:
    """Boards that are cut as soon as they are planned, one after another."""

    def __init__(self, orders: Sequence[Order], rules: Rules) -> None:
        self.book, self._rules, self._pricer = OrderBook(orders), rules, Pricer()

    def cut(self, board: GradedBoard, fence_at_trailing_end: bool = False) -> Plan:
        made = plan_to_order(board, self.book.progress(), self._pricer.prices, self._rules, fence_at_trailing_end)
        if made.orders:
            self.book.count(made.pieces_by_order())
            self._pricer.update(board, self.book.progress(), self._rules)
        return made
