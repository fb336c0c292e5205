"""Which outputs are on, from the time and the belt's position. It reads no clock and no pin."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from edge.cutting.plan import Plan
from edge.machines.settings import GateSettings, OutputSettings

MAX_WAITING = 2000
PAUSE_S = 0.002  # between two pulses on one pin, so that a relay sees two
_SPEED_S = 0.04  # The speed is taken over this long.
SHARE_OF_LENGTH = {"leading": 0.0, "middle": 0.5, "trailing": 1.0}


class Pulse(NamedTuple):
    belt_mm: float  # the belt's position at which the device must act
    output: OutputSettings


def pulses_for(
    plan: Plan, lead_mm: float, tail_mm: float, marker: OutputSettings | None, gates: Sequence[GateSettings]
) -> list[Pulse]:
    """`lead_mm` and `tail_mm` are the belt's positions when the board's ends were in the middle of the view."""
    pulses = [Pulse(lead_mm + cut_mm + marker.at_mm, marker) for cut_mm in plan.cuts_mm] if marker else []
    # The board is still whole, so it goes where most of its value belongs.
    values: dict[int, float] = {}
    for piece in plan.pieces:
        values[piece.bin or 0] = values.get(piece.bin or 0, 0.0) + piece.value
    chosen = max(values, key=lambda number: values[number], default=0)
    for gate in gates:
        if gate.bin == chosen:
            pulses.append(Pulse(lead_mm + (tail_mm - lead_mm) * SHARE_OF_LENGTH[gate.aim] + gate.at_mm, gate))
    return pulses


class PulseSchedule:
    def __init__(self) -> None:
        self.counters = Counter(pulses=0, pulses_late=0, pulses_cancelled=0)
        self.nearest_mm = math.inf  # how far the belt must go until the next pulse starts
        self._waiting: dict[OutputSettings, list[float]] = {}  # belt positions, ascending
        self._off_at_s: dict[int, float] = {}
        self._track: deque[tuple[float, float]] = deque()  # time and position, lately

    def add(self, pulses: Iterable[Pulse]) -> None:
        for belt_mm, output in pulses:
            waiting = self._waiting.setdefault(output, [])
            if len(waiting) >= MAX_WAITING:
                self.counters["pulses_cancelled"] += 1
                continue
            waiting.append(belt_mm)
            waiting.sort()

    def cancel(self) -> None:
        """Turns every output off, and forgets the pulses that wait."""
        self.counters["pulses_cancelled"] += sum(map(len, self._waiting.values()))
        self._waiting, self._off_at_s, self.nearest_mm = {}, {}, math.inf
        self._track.clear()

    def turn(self, now_s: float, belt_mm: float, age_s: float = 0.0) -> frozenset[int]:
        """Returns the pins that are to be on. A belt that runs back and forward again repeats no pulse.

        `age_s` has gone by since the belt was read at `now_s`. A thread that was held up must allow for that.
        """
        speed_mm_s, self.nearest_mm = self._speed_mm_s(now_s, belt_mm), math.inf
        for output, waiting in self._waiting.items():
            acts_at_mm = belt_mm + speed_mm_s * output.delay_ms / 1000
            while waiting and acts_at_mm + speed_mm_s * age_s > waiting[0] + output.late_mm:
                del waiting[0]
                self.counters["pulses_late"] += 1
            if waiting and acts_at_mm >= waiting[0] and now_s >= self._off_at_s.get(output.pin, -math.inf) + PAUSE_S:
                del waiting[0]
                self._off_at_s[output.pin] = now_s + age_s + output.pulse_ms / 1000
                self.counters["pulses"] += 1
            if waiting:
                self.nearest_mm = min(self.nearest_mm, waiting[0] - acts_at_mm)
        return frozenset(pin for pin, off_at_s in self._off_at_s.items() if now_s < off_at_s)

    def _speed_mm_s(self, now_s: float, belt_mm: float) -> float:
        self._track.append((now_s, belt_mm))
        while len(self._track) > 2 and self._track[1][0] <= now_s - _SPEED_S:
            self._track.popleft()
        then_s, then_mm = self._track[0]
        return max((belt_mm - then_mm) / (now_s - then_s), 0.0) if now_s > then_s else 0.0
