"""Orders filled from boards that are cut as soon as they are planned, one after another."""

from collections.abc import Sequence

from edge.cutting.optimiser import plan
from edge.cutting.plan import Plan
from edge.cutting.products import Order
from edge.cutting.rules import Rules
from edge.orders.book import OrderBook
from edge.orders.pricing import GradedBoard, Pricer, open_orders


class OrderRun:
    def __init__(self, orders: Sequence[Order], rules: Rules) -> None:
        self.book, self._rules, self._pricer = OrderBook(orders), rules, Pricer()

    def cut(self, board: GradedBoard) -> Plan:
        """Raises SizeError, as `plan` does."""
        defects, length_mm, width_mm, thickness_mm = board
        rules = self._rules
        orders = open_orders(self.book.progress(), self._pricer.prices, rules, rules.section_of(width_mm, thickness_mm))
        made = plan(defects, length_mm, width_mm, rules, thickness_mm=thickness_mm, orders=orders)
        if orders:
            self.book.count(made.pieces_by_order())
            self._pricer.update(board, self.book.progress(), rules)
        return made
