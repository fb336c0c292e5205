"""A TigerStop amplifier on RS-232, as the maker's SDK and wiki describe it.

The two disagree on line ends and on how a request is refused, so both forms are read.
"""

import re

from firmware_io.pushers.driver import Complaint, Driver, Homed, Reading, Reply, State

_POSITION = re.compile(r"-?\d{1,5}\.\d{1,4}")
_STATUSES = {
    **dict.fromkeys("08", (State.READY, "")),  # halted, asleep
    **dict.fromkeys("12356", (State.MOVING, "")),
    "4": (State.NOT_HOMED, ""),  # The drive is disabled.
    "7": (State.BLOCKED, "the emergency stop is pressed"),
    "9": (State.BLOCKED, "it is in manual mode"),
}


class TigerStop(Driver):
    default_baud = 57_600
    advice = "check the cable, `baud`, and that TigerSET is enabled"

    def __init__(self) -> None:
        self._status = ""  # that came for the position which follows it

    def move(self, position: float) -> bytes:
        return f"mg{position:.3f}\r\n".encode()

    def home(self) -> bytes:
        return b"mh\r\n"

    def stop(self, homing: bool) -> bytes:
        return b"ms\r\n"

    def ask(self, homing: bool) -> bytes:
        # "0" means both "halted" and "homed", so the status is not asked for while it homes.
        return b"p\r\n" if homing else b"s\r\np\r\n"

    def understand(self, line: str, homing: bool) -> Reply | None:
        if line == "X" or "NACK" in line:
            return Complaint("it refused a request")
        if homing and line == "0":
            return Homed()
        if line in _STATUSES:
            self._status = line
        elif _POSITION.fullmatch(line) and (homing or self._status):
            state, cause = (State.READY, "") if homing else _STATUSES[self._status]
            self._status = ""
            return Reading(state, float(line), cause)
        return None
