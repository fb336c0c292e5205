"""Tells which scans are new boards, so that a board which is seen in parts is still counted once."""

import math

from edge.node.messages import ScanStart
from edge.scan.events import Gap

_TOUCHING_MM = 20


class PartCheck:
    def __init__(self) -> None:
        self._any_board = False
        self._hidden_to_mm = math.nan  # the end of the gap that last hid an announced leading end

    def note_gap(self, gap: Gap, hides_a_lead: bool) -> None:
        if hides_a_lead or abs(gap.from_mm - self._hidden_to_mm) <= _TOUCHING_MM:  # A long gap is told in pieces.
            self._hidden_to_mm, self._any_board = gap.to_mm, True

    def is_counted(self, start: ScanStart) -> bool:
        """Whether this wood belongs to a board that the node knows already. Call it once for each scan."""
        counted = (start.is_rest and self._any_board) or abs(start.lead_mm - self._hidden_to_mm) <= _TOUCHING_MM
        self._any_board = True
        return counted
