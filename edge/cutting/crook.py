"""A limit on crook, for any piece of a board.

A piece's crook is that of its worst stretch. So a shorter piece never has more, which the search relies on.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from edge.compiled import kernel
from edge.cutting.limits import Limit
from edge.cutting.plan import Reason

_WINDOW_MM = 2000


class CrookCheck:
    def __init__(
        self, name: str, limit: Limit, allowed: Mapping[str, float], middle_line_mm: Sequence[float], length_mm: int
    ) -> None:
        """`middle_line_mm` is the board's, at even steps from end to end."""
        self.name, self.limit, self.allowed = name, limit, allowed
        self._step_mm = max(length_mm, 1) / (len(middle_line_mm) - 1)
        in_window = math.ceil(_WINDOW_MM / self._step_mm)
        steps = in_window if limit.measure == "crook_per_2m_mm" else len(middle_line_mm)
        self._worst_mm = _worst_within(np.array(middle_line_mm, float), steps)
        # A piece is measured from the point before its start to the point after its end.
        self._points_mm = np.rint(np.arange(len(middle_line_mm)) * self._step_mm).astype(np.int32)

    def earliest(self, grade: str, length_mm: int) -> np.ndarray:
        """For each end, the least start of a piece that is straight enough."""
        first_points = (self._worst_mm > self.allowed[grade]).sum(axis=0)
        return np.asarray(self._points_mm[first_points[self._points_mm.searchsorted(np.arange(length_mm + 1))]])

    def breach(self, grade: str, start: int, end: int) -> Reason | None:
        first, last = self._points_mm.searchsorted(start, "right") - 1, self._points_mm.searchsorted(end)
        found, allowed = float(self._worst_mm[first, last]), self.allowed[grade]
        return Reason(grade, self.name, self.limit.measure, round(found, 3), allowed, ()) if found > allowed else None


@kernel
def _worst_within(line_mm: np.ndarray, most_steps: int) -> np.ndarray:
    """[first, last]: the greatest crook of any stretch of up to `most_steps` between these points."""
    worst = np.zeros((len(line_mm), len(line_mm)))
    for steps in range(2, len(line_mm)):
        for first in range(len(line_mm) - steps):
            last = first + steps
            most, slope = max(worst[first + 1, last], worst[first, last - 1]), (line_mm[last] - line_mm[first]) / steps
            for step in range(1, steps if steps <= most_steps else 0):
                most = max(most, abs(line_mm[first + step] - line_mm[first] - slope * step))
            worst[first, last] = most
    return worst
