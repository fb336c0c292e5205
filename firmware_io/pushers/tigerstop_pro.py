"""A TigerStop Pro in TigerBridge mode, on TCP, as the maker's TigerBridge documentation describes it."""

import re

from firmware_io.pushers.driver import Complaint, Driver, Homed, Reading, Reply, State

_POSITION = re.compile(r"2\|(-?\d{1,5}(?:\.\d+)?)")
_ERROR = re.compile(r"3\|(1\d\d)")
_SUCCESS = "100"
_CAUSES = {
    **dict.fromkeys(("101", "102"), "the position is beyond its limits"),
    "103": "something blocked it",
    "104": "something moved it",
    "114": "it was stopped",
    **dict.fromkeys(("115", "116"), "the saw was engaged during a move"),
}
_HOMING_STEPS = 4  # It reports each as a finished move.


class TigerStopPro(Driver):
    on_network = True
    may_be_silent_while_homing = False  # Silence must end the connection, or TCP would deliver the request late.
    advice = "check the network cable, the address, and that it is in TigerBridge mode"

    def __init__(self) -> None:
        self._steps = 0

    def move(self, position: float) -> bytes:
        return f"move_to|{position:.2f}\n".encode()

    def home(self) -> bytes:
        self._steps = 0
        return b"home\n"

    def stop(self, homing: bool) -> bytes:
        return b"stop\n"

    def ask(self, homing: bool) -> bytes:
        return b"get_position\n"

    def understand(self, line: str, homing: bool) -> Reply | None:
        if position := _POSITION.fullmatch(line):
            return Reading(State.READY, float(position[1]))
        if (error := _ERROR.fullmatch(line)) and error[1] != _SUCCESS:
            return Complaint(f"{_CAUSES.get(error[1], 'it has a fault')} (error {error[1]})")
        if homing and line == "0":
            self._steps += 1
            return Homed() if self._steps == _HOMING_STEPS else None
        return None
