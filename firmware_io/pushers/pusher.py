"""The one place that starts and stops a pusher. It reads no clock: each turn is given the time and the switches.

A request to move is sent once, in the turn in which the pedal goes down. Whether it was carried out is learnt from the
position alone, so a lost reply never leads to a second request.
"""

import math
from typing import NamedTuple

from firmware_io.pushers.driver import Driver, Reading, State
from firmware_io.pushers.readings import Readings
from firmware_io.serial_link import Link
from firmware_io.switches import Controls

ASK_S = 0.1
FRESH_S = 0.5  # An older reading does not allow a move.
SILENCE_S = 1.0
CONNECT_S = 3.0  # An Arduino restarts when its port is opened.
STANDING_S = 1.5  # At rest for this long and not there: the move has failed.
HOMING_STANDING_S = 4.0  # Homing pauses between its steps.
EARLY_REPLY_S = 0.3  # A reply this soon after a request to home belongs to an earlier request.
REPEAT_STOP_S = 0.5
LONGEST_MOVE_S = 120.0


class Move(NamedTuple):
    position: float | None  # in the machine's units; None to home


HOME = Move(None)


class Outcome(NamedTuple):
    """Of one turn. After a fault the pusher is told to stop, and must home before any other move."""

    started: bool = False
    arrived: bool = False
    fault: str = ""


class Pusher:
    def __init__(self, driver: Driver, link: Link, tolerance: float) -> None:
        """`tolerance` is how far from a position it may stand, in the machine's units."""
        self.position: float | None = None  # where its last move ended; None while it moves, or must home
        self.move: Move | None = None  # in progress
        self._driver, self._link, self._tolerance = driver, link, tolerance
        self._readings = Readings(driver, tolerance)
        self._stopping: Move | None = None  # the move that it has been told to give up, until it is seen at rest
        self._started_s = self._halted_s = self._stop_sent_s = self._asked_s = self._resumed_s = -math.inf
        self._patient_until_s = -math.inf

    def turn(self, now_s: float, controls: Controls, wanted: Move | None) -> Outcome:
        """Starts `wanted` if it may. A move in progress is stopped unless it is still `wanted`."""
        if self._asked_s == -math.inf:
            self._patient_until_s = now_s + CONNECT_S
        complaint = self._readings.take(self._link.read(now_s), now_s, self.move == HOME)
        fault = self._interlock_fault(controls, wanted) or self._link_fault(now_s) or self._machine_fault(now_s)
        outcome = Outcome()
        # A complaint means nothing while no move has been made: grbl makes one whenever it starts.
        if fault := fault or (complaint if self.move or self.position is not None else ""):
            self.halt(now_s)
            outcome = Outcome(fault=fault)
        elif self.move:
            outcome = Outcome(arrived=self._arrive())
        elif wanted and self._is_permitted(controls) and self._is_ready(now_s, wanted):
            self._start(now_s, wanted)
            outcome = Outcome(started=True)
        self._keep_asking(now_s)
        return outcome

    @property
    def reading(self) -> Reading | None:
        """The last that can be believed."""
        return self._readings.steady

    def halt(self, now_s: float) -> None:
        if self.move:
            self._stopping, self._halted_s = self.move, now_s
            self._send_stop(now_s)
        self.move = self.position = None

    def resume(self, now_s: float) -> None:
        """After a pause in which there were no turns, and so no questions to answer."""
        self._resumed_s = now_s

    def close(self) -> None:
        self._link.close()

    def _is_permitted(self, controls: Controls) -> bool:
        return controls.armed and controls.pedal and controls.blade_clear

    def _is_ready(self, now_s: float, wanted: Move) -> bool:
        at_rest = now_s - self._readings.steady_s <= FRESH_S and not self._stopping
        return at_rest and (wanted == HOME or self.position is not None)

    def _start(self, now_s: float, move: Move) -> None:
        self.move, self.position, self._started_s = move, None, now_s
        self._link.write(self._driver.home() if move.position is None else self._driver.move(move.position), now_s)

    def _arrive(self) -> bool:
        readings = self._readings
        if not readings.steady or readings.steady_s <= self._started_s:
            return False
        if self.move == HOME:
            homed = readings.steady_s > readings.homed_s > self._started_s + EARLY_REPLY_S
            if not homed or readings.steady.state is not State.READY:
                return False
        elif not self._is_at_target(readings.steady):
            return False
        self.move, self.position = None, readings.steady.position
        return True

    def _is_at_target(self, reading: Reading | None) -> bool:
        return self._is_at(reading, self.move.position if self.move else None)

    def _is_at(self, reading: Reading | None, position: float | None) -> bool:
        if reading is None or position is None:
            return False
        return reading.state is State.READY and abs(reading.position - position) <= self._tolerance

    def _interlock_fault(self, controls: Controls, wanted: Move | None) -> str:
        if not self.move:
            return ""
        # A quick operator starts the cut before a second reading has confirmed the first.
        if not controls.blade_clear and not self._is_at_target(self._readings.latest):
            return "the blade was not clear while the pusher moved"
        return "" if controls.armed and wanted == self.move else "the move was stopped"

    def _link_fault(self, now_s: float) -> str:
        if self._link.problem:
            return f"{self._link.settings.port}: {self._link.problem}"
        homing = self.move == HOME and self._driver.may_be_silent_while_homing
        if now_s - max(self._readings.heard_s, self._resumed_s) <= SILENCE_S or homing:
            return ""
        if self._readings.heard_s == -math.inf and now_s < self._patient_until_s:
            return ""
        if self._driver.on_network and (self.move or now_s >= self._patient_until_s):
            self.halt(now_s)
            self._link.close()  # This discards a request that is still waiting to be delivered.
            self._patient_until_s = now_s + CONNECT_S
        return f"the pusher does not answer; {self._driver.advice}"

    def _machine_fault(self, now_s: float) -> str:
        readings = self._readings
        steady = readings.steady if now_s - readings.steady_s <= FRESH_S else None
        if steady and steady.state is State.BLOCKED:
            return f"the pusher cannot move: {steady.cause}"
        if self.move:
            standing_s = readings.steady_s - max(readings.changed_s, self._started_s)
            if standing_s > (HOMING_STANDING_S if self.move == HOME else STANDING_S):
                return (
                    "the pusher did not report that it was homed" if self.move == HOME else "the pusher stopped short"
                )
            return "the move took too long" if now_s - self._started_s > LONGEST_MOVE_S else ""
        if self.position is not None and not self._is_at(readings.steady, self.position):
            return "the pusher has moved, or has lost its position"
        if self.position is not None and now_s - max(readings.steady_s, self._resumed_s) > SILENCE_S:
            return "the pusher does not stand still, or its replies are garbled"
        return ""

    def _keep_asking(self, now_s: float) -> None:
        if self._stopping and self._readings.steady_s > self._halted_s + REPEAT_STOP_S:
            self._stopping = None
        if self._stopping and now_s - self._stop_sent_s >= REPEAT_STOP_S:
            self._send_stop(now_s)
        if now_s - self._asked_s >= ASK_S:
            self._asked_s = now_s
            self._link.write(self._driver.ask(self.move == HOME), now_s)

    def _send_stop(self, now_s: float) -> None:
        self._stop_sent_s = now_s
        self._link.write(self._driver.stop(self._stopping == HOME), now_s)
