"""What can be believed of a pusher's replies. They have no checksum, so one reading alone proves nothing."""

import math
import re

from firmware_io.pushers.driver import Complaint, Driver, Homed, Reading, State

STEADY_S = 0.05  # Two readings that came together may both be from one instant of a move.
MAX_LINE_BYTES = 256


class Readings:
    def __init__(self, driver: Driver, tolerance: float) -> None:
        self.latest: Reading | None = None
        self.steady: Reading | None = None  # the last that was read twice running, with the machine at rest
        self.heard_s = self.steady_s = self.changed_s = self.homed_s = -math.inf
        self._driver, self._tolerance = driver, tolerance
        self._partial = b""

    def take(self, data: bytes, now_s: float, homing: bool) -> str:
        """Returns the machine's complaint, if it made one."""
        *lines, partial = re.split(rb"[\r\n]", self._partial + data)
        self._partial, complaint = partial[-MAX_LINE_BYTES:], ""
        for line in filter(None, lines):
            reply = self._driver.understand(line.decode("ascii", "replace").strip(), homing)
            if isinstance(reply, Reading):
                self._add(reply, now_s)
            elif isinstance(reply, Complaint):
                complaint = complaint or reply.cause
            elif isinstance(reply, Homed):
                self.homed_s = now_s
        return complaint

    def _add(self, reading: Reading, now_s: float) -> None:
        self.heard_s = now_s
        if not self._repeats(reading):
            self.latest, self.changed_s = reading, now_s
        elif now_s - self.changed_s >= STEADY_S and reading.state is not State.MOVING:
            self.steady, self.steady_s = reading, now_s

    def _repeats(self, reading: Reading) -> bool:
        last = self.latest
        if last is None:
            return False
        return last.state is reading.state and abs(last.position - reading.position) <= self._tolerance / 2
