"""The node's slow half. It owns the scanner, and may have a thread to itself so that no answer waits for it.

`turn` belongs to that thread. All else is called from the link's thread, and only leaves or takes messages.
"""

import functools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from edge.scan.events import Began, Ended, Sensed

if TYPE_CHECKING:
    from edge.scan.scanner import Scanner
    from edge.vision.inspector import Inspector

Answer = TypeVar("Answer")


class ScannerState(NamedTuple):
    """What the scanner knew at the end of its last turn."""

    time_ns: int
    position_mm: float
    speed_mm_s: float
    open_lead_mm: float | None  # of the board that is under the camera
    faults: dict[str, str]
    warnings: dict[str, str]


class ScannedBoard(NamedTuple):
    ended: Ended
    recipe: int  # its index: the one that the board started under
    flushes: int  # how many had been made when it started
    trigger: object  # what `ScanWorker.trigger` was given for it, or None


class ScanWorker:
    def __init__(
        self, scanner: "Scanner", inspectors: Sequence["Inspector"], wake: Callable[[], None] = lambda: None
    ) -> None:
        """`wake` is called when there is work for `turn`."""
        self._scanner, self._inspectors, self._wake = scanner, inspectors, wake
        self._orders: deque[Callable[[], None]] = deque()
        self._news: deque[ScannerState | ScannedBoard | Callable[[], None]] = deque()
        self._flushes = 0
        self._trigger: object = None
        self._open: tuple[float, int, int, object] | None = None

    def turn(self, sensed: Sensed, now_ns: int) -> bool:
        """Returns whether there is news that should not wait."""
        scanner, urgent = self._scanner, bool(self._orders)
        while self._orders:
            self._orders.popleft()()
        events = scanner.advance(sensed, now_ns)
        self._report(events)
        where = scanner.position_mm(now_ns), scanner.speed_mm_s, self._open[0] if self._open else None
        self._news.append(ScannerState(now_ns, *where, dict(scanner.faults), dict(scanner.warnings)))
        return urgent or bool(events)

    def news(self) -> Iterator[ScannerState | ScannedBoard]:
        """In the order that it happened. Work that `later` has finished is handed back on the way."""
        while self._news:
            item = self._news.popleft()
            if isinstance(item, ScannerState | ScannedBoard):
                yield item
            else:
                item()

    def later(self, work: Callable[[], Answer], then: Callable[[Answer], None]) -> None:
        self._order(lambda: self._news.append(functools.partial(then, work())))

    def select(self, recipe: int) -> None:
        self._order(lambda: setattr(self._scanner, "inspector", self._inspectors[recipe]))

    def report_position(self, position_mm: float, now_ns: int) -> None:
        self._order(lambda: self._scanner.report_position(position_mm, now_ns))

    def trigger(self, token: object, now_ns: int) -> None:
        def trigger() -> None:
            self._trigger = token
            self._scanner.trigger(now_ns)

        self._order(trigger)

    def flush(self) -> None:
        def flush() -> None:
            self._report(self._scanner.flush())
            self._flushes += 1
            self._trigger = None

        self._order(flush)

    def _order(self, order: Callable[[], None]) -> None:
        self._orders.append(order)
        self._wake()

    def _report(self, events: Sequence[Began | Ended]) -> None:
        for event in events:
            if isinstance(event, Began):
                self._open = event.lead_mm, self._inspectors.index(event.inspector), self._flushes, self._trigger
                self._trigger = None
            elif self._open:
                self._news.append(ScannedBoard(event, *self._open[1:]))
                self._open = None
