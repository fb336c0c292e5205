"""The `[switches]`, `[pusher]`, `[marker]` and `[[gates]]` sections of a node's settings."""

from collections import Counter
from typing import Annotated, Literal

from msgspec import Meta

from edge.files.toml import Table
from firmware_io.pushers import DRIVERS, PusherKind
from firmware_io.serial_link import PortSettings
from firmware_io.switches import Switches
from firmware_io.tcp_port import parse_address

Pin = Annotated[int, Meta(ge=0, le=511)]
_ON_AT_BOOT = {*range(9), 14, 15}  # A Pi pulls the first nine up, and the other two are its serial console.


class SwitchSettings(Table, frozen=True, kw_only=True):
    chip: Annotated[str, Meta(min_length=1)] = "/dev/gpiochip0"  # the outputs' too
    arm: Pin = 5
    pedal: Pin = 6
    confirm: Pin = 13
    skip: Pin = 19
    blade_clear: Pin = 26


class PusherSettings(Table, frozen=True, kw_only=True):
    kind: PusherKind
    port: Annotated[str, Meta(min_length=1)]  # a serial port, or a network address
    baud: Annotated[int, Meta(ge=9600, le=4_000_000)] | None = None
    kerf_mm: Annotated[float, Meta(ge=0.5, le=20)]
    dead_end_mm: Annotated[int, Meta(ge=10, le=2000)]  # the nearest that it may come to the blade
    show_inches: bool = False
    calibration: Annotated[str, Meta(min_length=1)] = "pusher.json"

    def __post_init__(self) -> None:
        if DRIVERS[self.kind].on_network:
            parse_address(self.port)
        elif "://" in self.port:  # Such a port can keep a move, and deliver it long afterwards.
            raise ValueError(f"port: a {self.kind} needs a serial port, not a URL")

    @property
    def link(self) -> PortSettings:
        return PortSettings(port=self.port, baud=self.baud or DRIVERS[self.kind].default_baud)


class OutputSettings(Table, frozen=True, kw_only=True):
    pin: Pin
    at_mm: Annotated[float, Meta(ge=0, le=200_000)]  # after the middle of the camera's view
    pulse_ms: Annotated[float, Meta(ge=1, le=2000)] = 10
    delay_ms: Annotated[float, Meta(ge=0, le=2000)] = 0  # that the device takes to act
    late_mm: Annotated[float, Meta(ge=1, le=1000)] = 5  # A pulse that would be later than this is dropped.

    def __post_init__(self) -> None:
        if self.pin in _ON_AT_BOOT:
            raise ValueError(f"pin {self.pin} is on while a Pi starts; use one from 9 to 13, or from 16 to 27")


class GateSettings(OutputSettings, frozen=True, kw_only=True):
    bin: Annotated[int, Meta(ge=0)]  # 0 for boards that have none
    aim: Literal["leading", "middle", "trailing"] = "leading"  # the part of the board that is at `at_mm`
    late_mm: Annotated[float, Meta(ge=1, le=1000)] = 50


class MachineSettings(Table, frozen=True, kw_only=True):
    """The part of a node's settings that says what it drives."""

    switches: SwitchSettings = SwitchSettings()
    pusher: PusherSettings | None = None
    marker: OutputSettings | None = None
    gates: Annotated[tuple[GateSettings, ...], Meta(max_length=32)] = ()

    def __post_init__(self) -> None:
        pins, bins = [*self.switch_pins.values(), *self.output_pins], [gate.bin for gate in self.gates]
        for what, used in ("pin", pins), ("[[gates]]: bin", bins):
            if twice := [each for each, count in Counter(used).items() if count > 1]:
                raise ValueError(f"{what} {twice[0]} is used twice")

    @property
    def output_pins(self) -> list[int]:
        return [output.pin for output in (self.marker, *self.gates) if output]

    @property
    def switch_pins(self) -> dict[str, int]:
        names = Switches.NAMES if self.pusher else ("arm",) if self.output_pins else ()
        return {name: getattr(self.switches, name) for name in names}
