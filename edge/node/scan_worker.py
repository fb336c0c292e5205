"""The node's slow work: scanning and planning. It may have a thread of its own, so that no answer waits for it.

`turn` belongs to that thread. The ports' thread calls `send` and `receive`, which only touch the two queues.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from edge.board import Face
from edge.node import messages as m
from edge.node.boards.planning import PlanRequest, plan_board
from edge.recipe import Recipe
from edge.scan.events import Began, Ended, Event, Sensed

if TYPE_CHECKING:
    from edge.scan.faces.scanner import FacesScanner, Inspectors
    from edge.vision.inspector import Inspector


class ScanWorker:
    def __init__(
        self,
        scanner: "FacesScanner",
        inspectors: Sequence["Inspectors"],
        recipes: Sequence[Recipe],
        wake: Callable[[], None] = lambda: None,
    ) -> None:
        """`wake` is called when there is work for `turn`."""
        self._scanner, self._wake = scanner, wake
        self._inspectors, self._recipes = list(inspectors), list(recipes)
        self._inbox: deque[m.ToScanWorker] = deque()
        self._outbox: deque[m.FromScanWorker] = deque()
        self._flushes = 0
        self._triggered: int | None = None
        self._lead_in_view_mm: float | None = None
        self._recipe: int | None = None  # Until one is chosen, the scanner inspects by the first.
        # The scanner may take an inspector some time before it tells of the board that it took it for.
        self._chosen: dict[Inspector, tuple[int, Recipe]] = {}

    def send(self, message: m.ToScanWorker) -> None:
        self._inbox.append(message)
        self._wake()

    def receive(self) -> Iterator[m.FromScanWorker]:
        while self._outbox:
            yield self._outbox.popleft()

    def turn(self, sensed: Sensed, now_ns: int) -> bool:
        """Returns whether it has sent anything that should not wait."""
        scanner, urgent = self._scanner, bool(self._inbox)
        while self._inbox:
            self._carry_out(self._inbox.popleft())
        events = scanner.advance(sensed, now_ns)
        self._report(events)
        self._outbox.append(
            m.ScannerState(
                now_ns,
                scanner.position_mm(now_ns),
                scanner.speed_mm_s,
                None if self._lead_in_view_mm is None else scanner.tail_at_photocell_mm(self._lead_in_view_mm),
                dict(scanner.faults),
                dict(scanner.warnings),
                scanner.counters,
                scanner.latest_frames,
            )
        )
        return urgent or bool(events)

    def _carry_out(self, message: m.ToScanWorker) -> None:
        scanner = self._scanner
        match message:
            case PlanRequest():
                self._outbox.append(plan_board(message))
            case m.UseRecipe():
                self._choose(message.recipe)
            case m.ReplaceRecipe(index, recipe, inspectors):
                self._recipes[index], self._inspectors[index] = recipe, inspectors
                if index == self._recipe:
                    self._choose(index)
            case m.ExpectThickness():
                scanner.expect(message.announced)
            case m.BeltPosition():
                scanner.report_position(message.position_mm, message.time_ns)
            case m.TakeFrame():
                self._triggered = message.serial
                scanner.trigger(message.time_ns)
            case m.FlushScanner():
                self._report(scanner.flush())
                self._flushes += 1
                self._triggered = None

    def _choose(self, index: int) -> None:
        self._recipe = index
        self._scanner.use(self._inspectors[index])
        self._chosen[self._inspectors[index][Face.TOP]] = index, self._recipes[index]

    def _report(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Began):
                index, recipe = self._chosen.get(event.inspector, (None, None))
                self._outbox.append(
                    m.ScanStart(event.lead_mm, event.is_rest, index, recipe, self._flushes, self._triggered)
                )
                in_use = event.inspector, *(inspectors[Face.TOP] for inspectors in self._inspectors)
                self._chosen = {inspector: chosen for inspector, chosen in self._chosen.items() if inspector in in_use}
                self._lead_in_view_mm, self._triggered = event.lead_mm, None
                continue
            if isinstance(event, Ended):
                self._lead_in_view_mm = None
            self._outbox.append(event)
