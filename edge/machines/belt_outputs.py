"""The marker and the gates. `turn` has a thread of its own, because a millisecond is 2 mm of a fast belt."""

import math
from collections import deque
from collections.abc import Sequence

from edge.machines.pulses import Pulse, PulseSchedule
from firmware_io.gpio import Outputs

SHORTEST_SLEEP_S, LONGEST_SLEEP_S = 0.0003, 0.01
ARMED_FOR_S = 0.5  # If the thread that reads the switch stands still for longer, nothing fires.
_FASTEST_MM_S = 8000


class BeltOutputs:
    def __init__(self, pins: Outputs) -> None:
        self.pins = pins
        self.schedule = PulseSchedule()
        self._inbox: deque[Sequence[Pulse] | None] = deque()  # None cancels
        self._armed_until_s = -math.inf

    def set_armed(self, armed: bool, now_s: float) -> None:
        """For any thread, like `add` and `cancel`. It must be said again and again."""
        self._armed_until_s = now_s + ARMED_FOR_S if armed else -math.inf

    def add(self, pulses: Sequence[Pulse]) -> None:
        self._inbox.append(pulses)

    def cancel(self) -> None:
        self._inbox.append(None)

    def turn(self, now_s: float, belt_mm: float | None, age_s: float = 0.0) -> float:
        """`belt_mm` is None if it is not known, or was read `age_s` ago at `now_s`. Returns how long to sleep."""
        while self._inbox:
            if (pulses := self._inbox.popleft()) is None:
                self.schedule.cancel()
            else:
                self.schedule.add(pulses)
        on: frozenset[int] = frozenset()
        if belt_mm is None or now_s > self._armed_until_s or self.pins.fault:
            self.schedule.cancel()
        else:
            on = self.schedule.turn(now_s, belt_mm, age_s)
        self.pins.write(on, now_s)
        sleep_s = 0.001 if on else LONGEST_SLEEP_S
        return max(min(sleep_s, self.schedule.nearest_mm / _FASTEST_MM_S), SHORTEST_SLEEP_S)
