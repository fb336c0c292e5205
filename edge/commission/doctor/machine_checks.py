"""Checks of the switches, the pusher and the outputs. They only read, so nothing moves."""

import contextlib
import time
from collections.abc import Iterator

from edge.commission.calibrate.pusher import TOLERANCE
from edge.commission.doctor.finding import Finding
from edge.machines.machines import REAL_DEVICES, Devices
from edge.machines.pulses import SHARE_OF_LENGTH
from edge.machines.pusher_calibration import load_pusher_calibration
from edge.machines.saw_station import open_pusher
from edge.machines.settings import MachineSettings, PusherSettings
from firmware_io.pushers.pusher import CONNECT_S
from firmware_io.switches import Controls

_POLL_S = 0.02


def check_machines(settings: MachineSettings, devices: Devices = REAL_DEVICES) -> Iterator[Finding]:
    if settings.switch_pins:
        yield _check_switches(settings, devices)
    if settings.pusher:
        yield _check_pusher(settings.pusher, devices)


def check_outputs(settings: MachineSettings, longest_mm: float, result_mm: float) -> Iterator[Finding]:
    """A board is planned `result_mm` after its trailing end, and by then it must not have reached an output."""
    outputs = [("marker", settings.marker, 0.0)] if settings.marker else []
    outputs += ((f"gate {gate.bin}", gate, SHARE_OF_LENGTH[gate.aim]) for gate in settings.gates)
    for name, output, share in outputs:
        needed_mm = (1 - share) * longest_mm + result_mm
        seen = f"it is at {output.at_mm:g} mm, and a board of {longest_mm:g} mm needs about {needed_mm:.0f}"
        advice = "Long boards will lose pulses. Move it further on, or lower longest_board_mm under [belt]."
        yield Finding("ok" if output.at_mm >= needed_mm else "warning", name, seen, advice)


def _check_switches(settings: MachineSettings, devices: Devices) -> Finding:
    with contextlib.closing(devices.inputs(settings.switches.chip, settings.switch_pins)) as inputs:
        levels = inputs.read(0)
    if levels is None:
        return Finding("FAULT", "switches", inputs.fault)
    seen = ", ".join(f"{name} {'closed' if closed else 'open'}" for name, closed in levels.items())
    at_rest = all(closed == (name == "blade_clear") for name, closed in levels.items() if name != "arm")
    advice = "With the saw at rest and nothing pressed, blade_clear must be closed, and the pedal and buttons open."
    return Finding("ok" if at_rest else "FAULT", "switches", seen, advice)


def _check_pusher(settings: PusherSettings, devices: Devices) -> Finding:
    with contextlib.closing(open_pusher(settings, devices.pusher_port(settings), TOLERANCE)) as pusher:
        until_s = time.monotonic() + CONNECT_S + _POLL_S
        while not pusher.reading:
            now_s = time.monotonic()
            fault = pusher.turn(now_s, Controls(), None).fault
            if now_s > until_s:
                return Finding("FAULT", "pusher", fault or "it does not stand still")
            time.sleep(_POLL_S)
    seen = f"{settings.kind} answers, at position {pusher.reading.position:g}"
    if pusher.reading.cause:
        return Finding("FAULT", "pusher", f"{seen}, but {pusher.reading.cause}")
    if not load_pusher_calibration(settings):
        return Finding("FAULT", "pusher", f"{seen}, but is not set up", "Run `sudo sawline calibrate pusher`.")
    return Finding("ok", "pusher", seen)
