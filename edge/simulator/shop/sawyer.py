"""A person at the saw, who does what the page says and makes the mistakes that faults ask for."""

from collections import deque
from collections.abc import Callable, Iterator

from edge.machines.saw_queue import SHOWN_S, Step
from edge.machines.saw_station import SawView
from edge.simulator.shop.saw_table import SawTable, Wood

PRESS_S = 0.1
LOOK_S = 0.25  # for the page to change, and the person to see it
STROKE_S = 0.3
HELD_S = 4.0

Script = Iterator[float]  # yields the seconds until it goes on
_PEDAL_STEPS = Step.PEDAL_TO_HOME, Step.PEDAL_TO_MAKE_ROOM, Step.LOAD_AND_PEDAL, Step.PEDAL_TO_NEXT_CUT


class Sawyer:
    """`pile` is the wood that has come off the belt, and `done` the wood that has left the saw."""

    def __init__(self, table: SawTable, page: Callable[[], SawView | None]) -> None:
        self.pile: deque[Wood] = deque()
        self.done: deque[Wood] = deque()
        self.mistakes: set[str] = set()  # each is made at the next chance
        self._table, self._page = table, page

    def work(self) -> Script:
        while True:
            yield LOOK_S
            if (view := self._page()) and (wood := self.pick_up(view)):
                yield from self._do(view, wood)

    def press(self, button: str, held_s: float = PRESS_S) -> Script:
        self._table.levels[button] = True
        yield held_s
        self._table.levels[button] = False

    def stroke(self) -> Script:
        self._table.levels["blade_clear"] = False
        yield STROKE_S / 2
        self._table.cut()
        if self._makes("pedal_under_blade"):
            yield from self.press("pedal")
        yield STROKE_S / 2
        self._table.levels["blade_clear"] = True

    def arm(self) -> Script:
        self._table.levels["arm"] = False
        yield PRESS_S
        self._table.levels["arm"] = True

    def pick_up(self, view: SawView) -> Wood | None:
        """The next wood of the pile. That of which the node has no more to say is put away first."""
        table, shown_id = self._table, view.record.board_id if view.record else None
        while self.pile and (not self.pile[0].board_id or not shown_id or shown_id > self.pile[0].board_id):
            table.wood = table.confirmed = None
            self.done.append(self.pile.popleft())
        table.in_hand = self.pile[0] if self.pile else None
        return table.in_hand

    def _do(self, view: SawView, wood: Wood) -> Script:
        if not view.record or view.record.board_id != wood.board_id or view.step is Step.PUT_ASIDE:
            yield from self.press("skip")
        elif view.step is Step.ARM:
            yield from self._try_the_pedal()
            yield from self.arm()
        elif view.step is Step.CONFIRM:
            yield SHOWN_S / 2
            yield from self._try_the_pedal()
            yield from self.press("confirm")
        elif view.step is Step.MOVING:
            if self._makes("cut_while_moving"):
                wood.faults.append("cut_while_moving")
                yield from self.stroke()
        elif self._makes("skip"):
            wood.faults.append("skip")
            yield from self.press("skip")
        elif view.step is Step.CUT:
            yield from self.stroke()
        elif view.step in _PEDAL_STEPS:
            yield from self._pedal(view.step, wood)

    def _pedal(self, step: Step, wood: Wood) -> Script:
        if step is Step.LOAD_AND_PEDAL:
            self._table.lay(wood)
        if step is Step.PEDAL_TO_NEXT_CUT and self._makes("pedal_under_blade"):
            self.mistakes.add("pedal_under_blade")
            yield from self.stroke()  # through the same kerf again
        else:
            yield from self.press("pedal", HELD_S if self._makes("pedal_held") else PRESS_S)

    def _try_the_pedal(self) -> Script:
        """Out of habit. It must do nothing."""
        yield from self.press("pedal")
        yield LOOK_S

    def _makes(self, mistake: str) -> bool:
        made = mistake in self.mistakes
        self.mistakes.discard(mistake)
        return made
