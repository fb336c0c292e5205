"""Finds a pusher's units, direction and distance from the blade, by moves that a person measures."""

import contextlib
import re
import time
from collections.abc import Callable
from fractions import Fraction

from edge.errors import InputError
from edge.machines.machines import REAL_DEVICES, Devices
from edge.machines.pusher_calibration import MM_PER_INCH, MM_PER_UNIT, PusherCalibration
from edge.machines.saw_station import open_pusher
from edge.machines.settings import MachineSettings, PusherSettings
from firmware_io.pushers.pusher import ASK_S, HOME, Move, Pusher
from firmware_io.switches import Controls, Switches

TOLERANCE = 0.15  # in the machine's units, which are not yet known
FIRST_MOVE = 6.0  # units: enough to measure if they are millimetres, and harmless if they are inches
FIRST_MOVE_ERROR_MM = 2.5
LONG_MOVE_MM, LONG_MOVE_ERROR_MM = 2000.0, 1.5
SHORTEST_TABLE_MM, LONGEST_TABLE_MM = 600.0, 20_000.0
_LOOK_S = 0.005
_SURELY_NEGATIVE = -20.0  # A grbl that homes at its zero stands a little below it.
_LENGTH = re.compile(r"(\d{1,5}(?:\.\d{1,4})?)(?:[ -]+(\d{1,2}/[1-9]\d?))? *(mm|in|\")?")

Look = Callable[[], tuple[float, Controls]]  # waits a moment, and gives the time and the switches


def parse_length_mm(text: str, inches: bool) -> float | None:
    """Such as `2410`, `2410,5 mm` or `94 7/8 in`. With no unit, it is in inches if `inches`."""
    typed = text.strip().lower()
    found = _LENGTH.fullmatch(typed if re.search(r",\d{3}", typed) else typed.replace(",", "."))
    if not found:
        return None
    in_inches = found[3] != "mm" if found[3] else inches or bool(found[2])
    return (float(found[1]) + float(Fraction(found[2] or 0))) * (MM_PER_INCH if in_inches else 1)


class PusherSetUp:
    """Each move waits for the pedal and a clear blade, as it does in work."""

    def __init__(
        self,
        settings: PusherSettings,
        pusher: Pusher,
        look: Look,
        say: Callable[[str], None],
        ask: Callable[[str], str],
    ) -> None:
        self._settings, self._pusher, self._look, self._say, self._ask = settings, pusher, look, say, ask

    def run(self) -> PusherCalibration:
        self._say("Clear the table, and switch the saw's motor off. Turn the Arm switch off, and then on.")
        home_position = self._move(HOME, "home the pusher")
        home_mm = self._measure()
        if not SHORTEST_TABLE_MM <= home_mm - self._settings.dead_end_mm <= LONGEST_TABLE_MM:
            raise InputError(f"{home_mm:.0f} mm: the pusher must home at the far end of its table; check the unit too")
        # Every machine's travel lies between its home and its zero, or below zero if it homes there.
        step = FIRST_MOVE if home_position < _SURELY_NEGATIVE else -FIRST_MOVE
        moved = self._move(Move(home_position + step), "move it a little") - home_position
        moved_mm = self._measure() - home_mm
        mm_per_unit = min(MM_PER_UNIT, key=lambda each: abs(each * moved - moved_mm))
        if abs(mm_per_unit * moved - moved_mm) > FIRST_MOVE_ERROR_MM or moved_mm > 0:
            raise InputError(
                f"the pusher should have come {FIRST_MOVE:g} mm or {FIRST_MOVE:g} inches nearer to the blade, but "
                f"your two lengths differ by {moved_mm:+.1f} mm; measure again, or correct the machine's own scale"
            )
        found = PusherCalibration(
            kind=self._settings.kind, mm_per_unit=mm_per_unit, home_position=home_position, home_mm=home_mm
        )
        self._check_scale(found)
        return found

    def _check_scale(self, found: PusherCalibration) -> None:
        travel_mm = min(LONG_MOVE_MM, (found.home_mm - self._settings.dead_end_mm) / 2)
        position = self._move(Move(found.position(found.home_mm - travel_mm)), f"move it {travel_mm:.0f} mm")
        error_mm = self._measure() - found.distance_mm(position)
        if abs(error_mm) > LONG_MOVE_ERROR_MM:
            raise InputError(
                f"a move of {travel_mm:.0f} mm was wrong by {abs(error_mm):.1f} mm; "
                "measure again, or correct the machine's own scale"
            )

    def _move(self, move: Move, purpose: str) -> float:
        self._say(f"Stand clear, and press the pedal to {purpose}.")
        said, started = "", False
        while True:
            now_s, controls = self._look()
            outcome = self._pusher.turn(now_s, controls, move)
            started |= outcome.started
            if outcome.arrived and self._pusher.position is not None:
                return self._pusher.position
            if outcome.fault and (started or move != HOME):
                raise InputError(f"{outcome.fault}; nothing was written")
            if controls.pedal and not started:
                self._say(_why_not(controls, outcome.fault))
            elif outcome.fault and outcome.fault != said:
                self._say(f"Waiting: {(said := outcome.fault)}")

    def _measure(self) -> float:
        inches = self._settings.show_inches
        question = f"Measure from the pusher's face to the near side of the blade, in {'inches' if inches else 'mm'}: "
        while (length_mm := parse_length_mm(self._ask(question), inches)) is None:
            self._say("Type a length such as 2410, 2410.5 mm or 94 7/8 in.")
        self._pusher.resume(self._look()[0])
        return length_mm


def set_up_real_pusher(
    settings: MachineSettings, pusher: PusherSettings, devices: Devices = REAL_DEVICES
) -> PusherCalibration:
    inputs, switches = devices.inputs(settings.switches.chip, settings.switch_pins), Switches()
    machine = open_pusher(pusher, devices.pusher_port(pusher), TOLERANCE)

    def look() -> tuple[float, Controls]:
        time.sleep(_LOOK_S)
        if (levels := inputs.read(now_s := time.monotonic())) is None:
            raise InputError(f"{inputs.fault}; stop the service first")
        return now_s, switches.read(levels, now_s)

    with contextlib.closing(inputs), contextlib.closing(machine):
        try:
            return PusherSetUp(pusher, machine, look, print, input).run()
        finally:
            machine.halt(time.monotonic())
            time.sleep(ASK_S)  # for the request to leave


def _why_not(controls: Controls, fault: str) -> str:
    if not controls.armed:
        return "Not armed: turn the Arm switch off, and then on."
    if not controls.blade_clear:
        return "The blade-clear switch is open. It must be closed while the blade is at rest."
    return f"Not ready: {fault or 'the pusher is not yet at rest'}."
