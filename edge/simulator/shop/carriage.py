"""The moving part of a pusher, and what every virtual pusher has in common."""

import re
from abc import ABC, abstractmethod

SPEED_MM_S = 1500.0
HOME_MM = 6700.0
NEAREST_MM = 20.0
SHORTEST_HOMING_S = 1.0


class Carriage:
    """Distances are from its face to the near side of the blade."""

    def __init__(self) -> None:
        self.distance_mm = 2345.6
        self.target_mm: float | None = None
        self.homing = False
        self.starts = 0
        self._homing_s = 0.0

    def start(self, target_mm: float, homing: bool = False) -> None:
        self.target_mm, self.homing, self._homing_s = target_mm, homing, 0.0
        self.starts += 1

    def halt(self) -> bool:
        """Returns whether it was moving."""
        moving, self.target_mm, self.homing = self.target_mm is not None, None, False
        return moving

    def advance(self, step_s: float) -> bool:
        """Returns whether it has just arrived."""
        if self.target_mm is None:
            return False
        gap_mm, step_mm = self.target_mm - self.distance_mm, SPEED_MM_S * step_s
        self.distance_mm += max(min(gap_mm, step_mm), -step_mm)
        self._homing_s += step_s
        return abs(gap_mm) <= step_mm and (not self.homing or self._homing_s >= SHORTEST_HOMING_S) and self.halt()


class VirtualPusher(ABC):
    """It shares no code with the node's driver."""

    on_network = False
    line_end = "\r\n"
    mm_per_unit = 1.0
    zero_mm: float  # where it reads 0, once it has homed

    def __init__(self) -> None:
        self.carriage = Carriage()
        self.tool_commands = 0
        self.emergency = False
        self.said = bytearray()
        self._heard = b""

    def hear(self, data: bytes) -> None:
        *lines, self._heard = re.split(rb"[\r\n]", self._heard + data)
        for line in filter(None, lines):
            self._obey(line.decode("ascii", "replace"))

    def advance(self, step_s: float) -> None:
        homing = self.carriage.homing
        if self.carriage.advance(step_s):
            self._arrived(homing)

    def set_emergency(self, pressed: bool) -> None:
        """The hard-wired stop."""
        self.emergency = pressed
        if pressed:
            self._interrupted(self.carriage.halt())

    def connected(self) -> None:
        """The node has opened its port."""
        self.said.clear()

    def _say(self, *lines: str) -> None:
        self.said += "".join(line + self.line_end for line in lines).encode()

    @abstractmethod
    def _obey(self, line: str) -> None: ...

    @abstractmethod
    def _arrived(self, homed: bool) -> None: ...

    @abstractmethod
    def _interrupted(self, moving: bool) -> None: ...
