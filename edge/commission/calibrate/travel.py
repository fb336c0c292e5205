"""Measures the belt's travel for one count of the encoder, from a board of known length that passes the camera."""

from typing import NamedTuple

import numpy as np

from edge.errors import InputError
from edge.scan.optics.correction import Optics
from edge.vision.outline.edges import wood_rows

MAX_ERROR_MM = 5.0  # over the board's length


class BeltScale(NamedTuple):
    mm_per_count: float
    error_mm: float


class TravelGauge:
    """Each frame that shows an end ties a count to a place on the board. With a set speed, the counts are seconds."""

    def __init__(self, optics: Optics, thickness_mm: float) -> None:
        self._optics, self._thickness_mm = optics, thickness_mm
        self._leading: list[tuple[float, float]] = []  # count, and mm that the end has yet to go to the middle
        self._trailing: list[tuple[float, float]] = []
        self.done = False

    def look(self, pixels: np.ndarray, count: float) -> None:
        height = self._optics.height(pixels, self._thickness_mm)
        wood = wood_rows(self._optics.rows(pixels, -(height // 2), height // 2, self._thickness_mm))
        changes = np.flatnonzero(np.diff(wood)) + 1
        if not wood.any():
            self.done = self.done or bool(self._trailing)
        elif len(changes) and wood[0] != wood[-1] and not self.done:
            ahead_mm = (np.median(changes) - height // 2) * self._optics.mm_per_px[1]
            # An end's own face shows while it points at the camera, and would lengthen the board.
            if wood[-1] and ahead_mm <= 0 and not self._trailing:
                self._leading.append((count, ahead_mm))
            elif wood[0] and ahead_mm >= 0 and self._leading:
                self._trailing.append((count, ahead_mm))

    def result(self, length_mm: float) -> BeltScale:
        if not self.done:
            raise InputError("no whole board was seen; start with an empty belt, and run one board right through")
        counts, ahead_mm = np.array(self._leading + self._trailing).T
        board_mm = np.repeat([0.0, length_mm], [len(self._leading), len(self._trailing)]) - ahead_mm
        if np.ptp(counts) == 0:
            raise InputError("the encoder did not count while the board passed; check its wiring and its wheel")
        line = np.polyfit(counts - counts[0], board_mm, 1)
        error_mm = max(np.abs(np.polyval(line, counts - counts[0]) - board_mm).max(), self._optics.mm_per_px[1])
        if error_mm > MAX_ERROR_MM:
            raise InputError(
                f"belt and picture disagree by {error_mm:.0f} mm, and the limit is {MAX_ERROR_MM:g}; "
                "check the board's length and thickness, and that nothing slips"
            )
        return BeltScale(float(line[0]), float(error_mm))
