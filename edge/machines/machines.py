"""All that a node drives, behind one seam: it takes decided boards, and gives alarms and something to show."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from edge.journal.writer import Journal, PendingRecord
from edge.machines.belt_outputs import BeltOutputs
from edge.machines.pulses import pulses_for
from edge.machines.saw_station import OpenPort, SawListener, SawStation
from edge.machines.settings import MachineSettings, PusherSettings
from firmware_io.gpio import GpioInputs, GpioOutputs, Inputs, Outputs
from firmware_io.pushers import DRIVERS
from firmware_io.serial_link import open_serial
from firmware_io.switches import Switches
from firmware_io.tcp_port import TcpOpener

LATE_ALARM_S = 60.0  # for so long after a pulse was dropped


class Devices(NamedTuple):
    inputs: Callable[[str, Mapping[str, int]], Inputs]
    outputs: Callable[[str, Collection[int]], Outputs]
    pusher_port: Callable[[PusherSettings], OpenPort]


REAL_DEVICES = Devices(
    GpioInputs, GpioOutputs, lambda pusher: TcpOpener() if DRIVERS[pusher.kind].on_network else open_serial
)


class Machines:
    """`outputs.turn` is for the caller to run. All else belongs to the thread that calls `turn`."""

    def __init__(self, settings: MachineSettings, devices: Devices, journal: Journal, on_cut: SawListener) -> None:
        self.armed = False
        self._settings, self._switches = settings, Switches()
        chip, pusher, pins = settings.switches.chip, settings.pusher, settings.output_pins
        self._inputs = devices.inputs(chip, settings.switch_pins) if settings.switch_pins else None
        self.outputs = BeltOutputs(devices.outputs(chip, pins)) if pins else None
        self.saw = SawStation(pusher, devices.pusher_port(pusher), journal, on_cut) if pusher else None
        self._late, self._late_at_s = 0, -math.inf

    def add(self, pending: PendingRecord, ends_mm: tuple[float, float] | None) -> None:
        """`ends_mm` are the belt's positions when the board's ends passed the camera, if they can be trusted."""
        if self.saw:
            self.saw.add(pending)
        if self.outputs and ends_mm:
            self.outputs.add(pulses_for(pending.record, *ends_mm, self._settings.marker, self._settings.gates))

    def cancel_pulses(self) -> None:
        if self.outputs:
            self.outputs.cancel()

    def turn(self, now_s: float) -> None:
        if not self._inputs:
            return
        controls = self._switches.read(self._inputs.read(now_s), now_s)
        self.armed = controls.armed
        if self.saw:
            self.saw.turn(now_s, controls)
        if self.outputs:
            self.outputs.set_armed(controls.armed, now_s)
            if (late := self.counters["pulses_late"]) != self._late:
                self._late, self._late_at_s = late, now_s

    @property
    def counters(self) -> Mapping[str, int]:
        return self.outputs.schedule.counters if self.outputs else {}

    def fault(self, now_s: float) -> str:
        causes = (
            self._inputs and self._inputs.fault,
            self.outputs and self.outputs.pins.fault,
            self.saw and self.saw.queue.pusher_fault,
            now_s - self._late_at_s < LATE_ALARM_S and "a pulse came too late, and was dropped",
        )
        return "; ".join(str(cause) for cause in causes if cause)

    def halt(self, now_s: float) -> None:
        """For a node that is stopping. `close` then turns the outputs off."""
        if self.saw:
            self.saw.halt(now_s)

    def close(self) -> None:
        for device in self.outputs and self.outputs.pins, self._inputs, self.saw:
            if device:
                device.close()
