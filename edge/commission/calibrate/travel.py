"""Measures the encoder's scale and the camera's latency, from a board of known length that passes the camera."""

from typing import NamedTuple

import numpy as np

from edge.errors import InputError
from edge.scan.optics.correction import Optics
from edge.vision.outline.pictures import wood_rows

MAX_ERROR_MM = 5.0  # over the board's length


_MIN_SPEED_CHANGE_MM_S = 300


class BeltScale(NamedTuple):
    mm_per_count: float
    error_mm: float


class Latency(NamedTuple):
    ms: float
    error_mm: float


class _EndInView(NamedTuple):
    counts: float
    counts_per_s: float
    ahead_mm: float  # that the end has yet to go to the middle of the view


class TravelGauge:
    """Each frame that shows an end ties a count to a place on the board. With a set speed, the counts are seconds."""

    def __init__(self, optics: Optics, thickness_mm: float) -> None:
        self._optics, self._thickness_mm = optics, thickness_mm
        self._leading: list[_EndInView] = []
        self._trailing: list[_EndInView] = []
        self.done = False

    def look(self, pixels: np.ndarray, counts: float, counts_per_s: float) -> None:
        height = self._optics.height(pixels, self._thickness_mm)
        view = self._optics.rows(pixels, -(height // 2), height // 2, self._thickness_mm)
        wood = wood_rows(view, self._optics.mm_per_px)
        changes = np.flatnonzero(np.diff(wood)) + 1
        if not wood.any():
            self.done = self.done or bool(self._trailing)
        elif len(changes) and wood[0] != wood[-1] and not self.done:
            ahead_mm = (np.median(changes) - height // 2) * self._optics.mm_per_px[1]
            # An end's own face shows while it points at the camera, and would lengthen the board.
            if wood[-1] and ahead_mm <= 0 and not self._trailing:
                self._leading.append(_EndInView(counts, counts_per_s, ahead_mm))
            elif wood[0] and ahead_mm >= 0 and self._leading:
                self._trailing.append(_EndInView(counts, counts_per_s, ahead_mm))

    def scale(self, length_mm: float) -> BeltScale:
        counts, _, board_mm = self._samples(length_mm)
        return BeltScale(*self._fit(counts - counts[0], board_mm))

    def ends_mm(self) -> np.ndarray:
        """The belt's positions with each end in the middle of the view, if the counts are millimetres."""
        return np.array([np.median([e.counts + e.ahead_mm for e in ends]) for ends in (self._leading, self._trailing)])

    def latency(self, length_mm: float, mm_per_count: float) -> Latency:
        """A late stamp puts a frame further along the belt, the faster the belt runs."""
        counts, counts_per_s, board_mm = self._samples(length_mm)
        speeds_mm_s = counts_per_s * mm_per_count
        if np.ptp(speeds_mm_s) < _MIN_SPEED_CHANGE_MM_S:
            raise InputError(
                f"the belt's speed changed by less than {_MIN_SPEED_CHANGE_MM_S} mm/s; start with the belt at rest and "
                "the leading end just past the middle of the view, and then run it at full speed"
            )
        seconds, error_mm = self._fit(speeds_mm_s, counts * mm_per_count - board_mm)
        return Latency(1000 * seconds, error_mm)

    def _samples(self, length_mm: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each frame with an end: the count, its rate, and the place on the board in the middle of the view."""
        if not self.done:
            raise InputError("no whole board was seen; run one board right through, with empty belt around it")
        counts, counts_per_s, ahead_mm = np.array(self._leading + self._trailing).T
        if np.ptp(counts) == 0:
            raise InputError("the encoder did not count while the board passed; check its wiring and its wheel")
        return counts, counts_per_s, np.repeat([0.0, length_mm], [len(self._leading), len(self._trailing)]) - ahead_mm

    def _fit(self, x: np.ndarray, y_mm: np.ndarray) -> tuple[float, float]:
        """The slope of a straight line, and the worst error from it."""
        line = np.polyfit(x, y_mm, 1)
        error_mm = max(np.abs(np.polyval(line, x) - y_mm).max(), self._optics.mm_per_px[1])
        if error_mm > MAX_ERROR_MM:
            raise InputError(
                f"belt and picture disagree by {error_mm:.0f} mm, and the limit is {MAX_ERROR_MM:g}; "
                "check the board's length and thickness, and that nothing slips"
            )
        return float(line[0]), float(error_mm)
