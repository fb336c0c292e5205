"""A saw that cuts each board as it was told over the wire. It never sees a picture, or the node's own plan."""

from collections import deque
from dataclasses import dataclass

from edge.cutting.rules import Rules
from edge.cutting.saws import Multisaw
from edge.node.boards.key import BoardKey
from firmware_io.commands import Result


@dataclass(eq=False)
class Slot:
    """A physical board on its way to the saw."""

    key: BoardKey | None = None  # what the controller calls it
    result: Result | None = None
    cuts_mm: tuple[int, ...] = ()  # what the saw did to it
    doubled: bool = False  # A second result, not a repeat of the first, came with cuts.


class Trimmer:
    """It does not compare lengths, as a real one should: a node's mistake must show here, not be caught."""

    def __init__(self, rules: Rules) -> None:
        self.coming: list[Slot] = []
        self.late = 0
        self._rules = rules
        self._gone: deque[BoardKey | None] = deque(maxlen=64)

    def take(self, result: Result) -> bool:
        """Returns whether it will be used, and so is to be acknowledged."""
        key = result.board_id, result.lead_mm
        slot = next((slot for slot in self.coming if slot.key == key), None)
        if not slot:
            self.late += bool(result.cuts_mm) and key in self._gone
            return False
        slot.doubled |= slot.result not in (None, result) and bool(result.cuts_mm)
        slot.result = slot.result or result
        return slot.result == result

    def cut(self, slot: Slot) -> None:
        """With no result, or one that gives a reason, the board passes whole."""
        result, saw = slot.result, self._rules.saw
        if result and not result.status:
            slot.cuts_mm = result.cuts_mm
            if isinstance(saw, Multisaw):
                blades = enumerate(saw.blades_mm)
                slot.cuts_mm = tuple(result.fence_mm + mm for n, mm in blades if result.saw_mask >> n & 1)
        self.coming.remove(slot)
        self._gone.append(slot.key)
