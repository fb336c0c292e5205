"""A virtual TigerStop on RS-232. It counts in inches, and its zero is a little off the blade."""

import re

from edge.simulator.shop.carriage import HOME_MM, NEAREST_MM, VirtualPusher


class VirtualTigerStop(VirtualPusher):
    mm_per_unit, zero_mm = 25.4, 12.7

    def __init__(self) -> None:
        super().__init__()
        self._disabled = False

    def _obey(self, line: str) -> None:
        command, carriage = line.lower().replace(" ", ""), self.carriage
        free = carriage.target_mm is None and not self.emergency
        move = re.fullmatch(r"mg(-?\d+\.?\d*)", command)
        target_mm = float(move[1]) * self.mm_per_unit + self.zero_mm if move else 0.0
        if command == "p":
            self._say(self._position())
        elif command == "s":
            self._say("7" if self.emergency else "2" if not free else "4" if self._disabled else "0")
        elif command == "ms":
            carriage.halt()
        elif command == "mt":
            self.tool_commands += 1
            self._say("MTS", "MTF")
        elif command == "mh" and free:
            self._disabled = False
            carriage.start(HOME_MM, homing=True)
        elif move and free and not self._disabled and NEAREST_MM <= target_mm <= HOME_MM + 0.1:
            self._say(f"MGS {move[1]}")
            carriage.start(target_mm)
        else:
            self._say("NACK")

    def _arrived(self, homed: bool) -> None:
        self._say("0" if homed else f"MGF {self._position()}")

    def _interrupted(self, moving: bool) -> None:
        self._disabled = True

    def _position(self) -> str:
        return f"{(self.carriage.distance_mm - self.zero_mm) / self.mm_per_unit:.3f}"
