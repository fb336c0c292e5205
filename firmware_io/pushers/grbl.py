"""The X axis of grbl 1.1, in machine coordinates.

Moves are jogs. A jog that is stopped is forgotten, where a held G0 would go on at the next cycle start. A jog also
refuses M and S words, so noise in its line cannot switch the spindle on.
"""

import re

from firmware_io.pushers.driver import Complaint, Driver, Homed, Reading, Reply, State

# A report in inches has four decimals, and is not understood.
_REPORT = re.compile(r"<([A-Z][a-z]+)(?::\d)?\|MPos:(-?\d{1,5}\.\d{3}),[^<>]*>")
_COMPLAINT = re.compile(r"(?:error|ALARM):\d+")
_STATES = {"Idle": State.READY, "Alarm": State.NOT_HOMED, **dict.fromkeys(("Jog", "Run", "Home"), State.MOVING)}
_JOG_CANCEL, _RESET = b"\x85", b"\x18"
_FEED_MM_MIN = 60_000  # grbl lowers it to its own setting $110.


class Grbl(Driver):
    advice = "check the cable, `baud`, and that grbl 1.1 has the settings $10=1 and $13=0"

    def move(self, position: float) -> bytes:
        return f"$J=G53G21G90X{position:.3f}F{_FEED_MM_MIN}\n".encode()

    def home(self) -> bytes:
        return b"$H\n"

    def stop(self, homing: bool) -> bytes:
        return _RESET if homing else _JOG_CANCEL  # Homing heeds nothing but a reset.

    def ask(self, homing: bool) -> bytes:
        return b"?"

    def understand(self, line: str, homing: bool) -> Reply | None:
        if report := _REPORT.fullmatch(line):
            state = _STATES.get(report[1], State.BLOCKED)
            return Reading(state, float(report[2]), f"its state is {report[1]}" if state is State.BLOCKED else "")
        if _COMPLAINT.fullmatch(line):
            return Complaint(f"grbl says {line}")
        if line.startswith("Grbl "):
            return Complaint("grbl has restarted")
        return Homed() if homing and line == "ok" else None
