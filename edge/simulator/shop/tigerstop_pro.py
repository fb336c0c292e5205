"""A virtual TigerStop Pro in TigerBridge mode."""

import re

from edge.simulator.shop.carriage import HOME_MM, NEAREST_MM, VirtualPusher

_REPORT_S = 0.05  # It reports its position unasked while it moves.


class VirtualTigerStopPro(VirtualPusher):
    on_network = True
    line_end = "\n"
    zero_mm = -3.0

    def __init__(self) -> None:
        super().__init__()
        self._unreported_s = 0.0

    def advance(self, step_s: float) -> None:
        super().advance(step_s)
        self._unreported_s += step_s
        if self.carriage.target_mm is not None and self._unreported_s >= _REPORT_S:
            self._unreported_s = 0.0
            self._report()

    def connected(self) -> None:
        super().connected()
        self._heard = b""

    def _obey(self, line: str) -> None:
        name, _, value = line.partition("|")
        if name == "get_position":
            self._report()
        elif name == "stop":
            self._say(*["3|114"] * self.carriage.halt())
        elif name == "cycle_tool":
            self.tool_commands += 1
            self._say("4", "5")
        elif name not in ("home", "move_to"):
            self._say("3|106")
        elif self.emergency or self.carriage.target_mm is not None:
            self._say("3|109" if self.emergency else "3|108")
        elif name == "home":
            self.carriage.start(HOME_MM, homing=True)
        elif not re.fullmatch(r"-?\d+\.?\d*", value):
            self._say("3|105")
        elif NEAREST_MM <= (target_mm := float(value) + self.zero_mm) <= HOME_MM + 0.1:
            self.carriage.start(target_mm)
        else:
            self._say("3|101" if target_mm < NEAREST_MM else "3|102")

    def _arrived(self, homed: bool) -> None:
        self._say(*["0"] * (4 if homed else 1))

    def _interrupted(self, moving: bool) -> None:
        self._say(*["3|109"] * moving)  # At rest, nothing tells of the emergency stop.

    def _report(self) -> None:
        self._say(f"2|{round(self.carriage.distance_mm - self.zero_mm, 3)}")
