"""Where the belt was at a given moment, from an encoder, the controller's messages or a set speed."""

import bisect

import numpy as np

from edge.scan.settings import MAX_SPEED_MM_S, BeltSettings

_KEPT_READINGS = 20_000  # Half of them cover over 2 s, even at one reading for each count of a fast encoder.
_SMOOTHING_NS = 300_000_000  # either way: longer averages more jitter away, but follows a change of speed less
_SILENCE_NS = 500_000_000
_SPEED_NS = 50_000_000
_JITTER_S = 0.05
_FEWEST_FOR_CURVE = 5  # readings
_SHORTEST_FOR_SPEED = 0.25  # of the smoothing time
_OVERSPEED = 1.5  # A position that moves this much faster than the line can has jumped.


class Belt:
    """An encoder's belt: each reading is exact, and no reading means no movement."""

    delay_ns = 0  # how long after a moment its position can be told

    def __init__(self) -> None:
        self._times_ns: list[int] = []
        self._positions_mm: list[float] = []

    def add(self, time_ns: int, position_mm: float) -> bool:
        """Take a reading. False if it does not follow on from the earlier ones, which are then forgotten."""
        if self._times_ns and time_ns <= self._times_ns[-1]:
            self._positions_mm[-1] = position_mm
            return True
        self._times_ns.append(time_ns)
        self._positions_mm.append(position_mm)
        if len(self._times_ns) > _KEPT_READINGS:
            del self._times_ns[: _KEPT_READINGS // 2], self._positions_mm[: _KEPT_READINGS // 2]
        return True

    def at(self, time_ns: int) -> float | None:
        """None before the first reading."""
        times, positions = self._times_ns, self._positions_mm
        after = bisect.bisect_right(times, time_ns)
        if after == 0:
            return None
        if after == len(times):
            return positions[-1]
        share = (time_ns - times[after - 1]) / (times[after] - times[after - 1])
        return positions[after - 1] + share * (positions[after] - positions[after - 1])

    def guess(self, now_ns: int) -> float:
        """The position now, without waiting for later readings."""
        return self.at(now_ns) or 0.0

    def speed_mm_s(self, now_ns: int) -> float:
        earlier_mm = self.at(now_ns - _SPEED_NS)
        return 0.0 if earlier_mm is None else (self.guess(now_ns) - earlier_mm) * 1e9 / _SPEED_NS

    def fault(self, now_ns: int) -> str:
        return ""


class SteadyBelt(Belt):
    """A set speed, counted from the first reading."""

    def __init__(self, speed_mm_s: float) -> None:
        super().__init__()
        self._speed_mm_s = speed_mm_s

    def at(self, time_ns: int) -> float | None:
        if not self._times_ns:
            return None
        return self._positions_mm[0] + (time_ns - self._times_ns[0]) * self._speed_mm_s / 1e9


class ReportedBelt(Belt):
    """The controller's messages. They are stamped on arrival, so a curve is fitted through their jitter."""

    delay_ns = _SMOOTHING_NS

    def __init__(self, fastest_mm_s: float) -> None:
        super().__init__()
        self._fastest_mm_s = fastest_mm_s

    def add(self, time_ns: int, position_mm: float) -> bool:
        follows = not self.fault(time_ns) and abs(position_mm - self._positions_mm[-1]) <= self._fastest_mm_s * (
            (time_ns - self._times_ns[-1]) / 1e9 + _JITTER_S
        )
        if not follows:
            self._times_ns.clear()
            self._positions_mm.clear()
        return super().add(time_ns, position_mm) and follows

    def at(self, time_ns: int) -> float | None:
        if not self._times_ns or not self._times_ns[0] <= time_ns <= self._times_ns[-1]:
            return None
        near, positions = self._near(time_ns)
        if len(near) < _FEWEST_FOR_CURVE:
            return super().at(time_ns)
        weights = np.sqrt(1 - near**2)  # fading, so that the curve does not step as a message drops out of it
        return float(np.linalg.lstsq(np.vander(near, 3) * weights[:, None], positions * weights, rcond=None)[0][-1])

    def guess(self, now_ns: int) -> float:
        if not self._times_ns:
            return 0.0
        near, positions = self._near(self._times_ns[-1])
        if near[0] > -_SHORTEST_FOR_SPEED:
            return self._positions_mm[-1]
        ahead = min(now_ns - self._times_ns[-1], _SILENCE_NS) / _SMOOTHING_NS
        return float(np.polyval(np.polyfit(near, positions, 1), ahead))

    def speed_mm_s(self, now_ns: int) -> float:
        return (self.guess(now_ns + _SPEED_NS) - self.guess(now_ns)) * 1e9 / _SPEED_NS

    def fault(self, now_ns: int) -> str:
        if self._times_ns and now_ns - self._times_ns[-1] <= _SILENCE_NS:
            return ""
        return "the controller sends no belt position; it must do so every 100 ms, even while the belt stands"

    def _near(self, time_ns: int) -> tuple[np.ndarray, np.ndarray]:
        """The readings about a moment: their times, from -1 to 1, and positions."""
        first = bisect.bisect_left(self._times_ns, time_ns - _SMOOTHING_NS)
        end = bisect.bisect_right(self._times_ns, time_ns + _SMOOTHING_NS)
        return (np.array(self._times_ns[first:end]) - time_ns) / _SMOOTHING_NS, np.array(self._positions_mm[first:end])


def make_belt(settings: BeltSettings) -> Belt:
    if settings.source == "controller":
        return ReportedBelt(_OVERSPEED * settings.speed_mm_s or MAX_SPEED_MM_S)
    return SteadyBelt(settings.speed_mm_s) if settings.source == "speed" else Belt()


class Photocell:
    """The stretches of belt that have blocked the beam, until the camera has seen them."""

    def __init__(self) -> None:
        self._edges: list[tuple[int, bool]] = []  # from this row on, blocked or not

    def add(self, row: int, blocked: bool) -> None:
        while self._edges and self._edges[-1][0] >= row:  # The belt has run back: it will bring these by again.
            self._edges.pop()
        self._edges.append((row, blocked))

    def next_clear_row(self, after_row: int) -> int | None:
        return next((row for row, blocked in self._edges if row > after_row and not blocked), None)

    def blocked(self, first_row: int, count: int) -> np.ndarray:
        """A flag for each row. Earlier rows are forgotten."""
        while len(self._edges) > 1 and self._edges[1][0] <= first_row:
            del self._edges[0]
        flags = np.zeros(count, bool)
        for row, blocked in self._edges:
            flags[max(row - first_row, 0) :] = blocked
        return flags
