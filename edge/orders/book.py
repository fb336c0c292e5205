"""How far each order has come."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from edge.cutting.products import Order, OrderKey

Pieces = Mapping[OrderKey, int]


class Progress(NamedTuple):
    order: Order
    made: int
    coming: int  # planned on boards that are still on their way

    @property
    def owed(self) -> int:
        return max(self.order.quantity - self.made - self.coming, 0)


class OrderBook:
    """Counts belong to an order's key, so they outlive an edit of the list, even one that drops the row for a time."""

    def __init__(self, orders: Sequence[Order] = (), made: Pieces | None = None) -> None:
        self.orders = tuple(orders)
        self.made: Counter[OrderKey] = Counter(made)
        self._coming: Counter[OrderKey] = Counter()

    def progress(self) -> tuple[Progress, ...]:
        return tuple(Progress(order, self.made[key := order.key], self._coming[key]) for order in self.orders)

    def reserve(self, pieces: Pieces) -> None:
        """These are planned, so no other board may be cut for them."""
        self._coming.update(pieces)

    def release(self, pieces: Pieces) -> None:
        """These were reserved, and will not be made."""
        self._coming -= Counter(pieces)

    def count(self, pieces: Pieces) -> None:
        """These were reserved, and have been made."""
        self.release(pieces)
        self.made.update(pieces)
