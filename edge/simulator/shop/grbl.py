"""A virtual grbl 1.1 on an Arduino, with homing enabled. It restarts, and forgets its place, when its port opens."""

import re

from edge.simulator.shop.carriage import HOME_MM, NEAREST_MM, VirtualPusher

_PULL_OFF_MM = 1.0
_STEPS_PER_MM = 40
_BOOT_S = 1.6


class VirtualGrbl(VirtualPusher):
    zero_mm = HOME_MM + _PULL_OFF_MM

    def __init__(self) -> None:
        super().__init__()
        self._origin_mm = self.carriage.distance_mm
        self._alarm = True
        self._booting_s = 0.0
        self._report_due = False
        self._held = bytearray()  # lines that came while it was homing

    def connected(self) -> None:
        super().connected()
        self.carriage.halt()
        self._origin_mm, self._alarm, self._booting_s = self.carriage.distance_mm, True, _BOOT_S

    def hear(self, data: bytes) -> None:
        for byte in data if self._booting_s <= 0 else b"":
            if byte == ord("?"):
                self._report_due = True
            elif byte == 0x18:
                self._reset(self.carriage.homing, self.carriage.halt())
            elif byte == 0x85 and not self.carriage.homing:
                self.carriage.halt()
            elif byte < 0x80:
                self._held.append(byte)

    def advance(self, step_s: float) -> None:
        if self._booting_s > 0:
            self._booting_s -= step_s
            if self._booting_s <= 0:
                self._reset(False, False)
            return
        super().advance(step_s)
        if self.carriage.homing or self.emergency:  # It answers nothing while it homes, or is held in reset.
            return
        if self._held:
            held, self._held = self._held, bytearray()
            super().hear(bytes(held))
        if self._report_due and not self.carriage.homing:
            self._report_due = False
            state = "Alarm" if self._alarm else "Idle" if self.carriage.target_mm is None else "Jog"
            self._say(f"<{state}|MPos:{self.carriage.distance_mm - self._origin_mm:.3f},0.000,0.000|FS:0,0>")

    def set_emergency(self, pressed: bool) -> None:
        super().set_emergency(pressed)
        if not pressed:
            self._reset(False, False)

    def _obey(self, line: str) -> None:
        words = line.upper().replace(" ", "")
        jog = re.fullmatch(r"\$J=G53G21G90X(-?\d+\.?\d*)F\d+", words)
        moving = self.carriage.target_mm is not None
        if words == "$H" and not moving:
            self.carriage.start(HOME_MM, homing=True)
        elif jog and not self._alarm:
            target_mm = self._origin_mm + round(float(jog[1]) * _STEPS_PER_MM) / _STEPS_PER_MM
            within = NEAREST_MM <= target_mm <= self.zero_mm
            self._say("ok" if within else "error:15")
            if within:
                self.carriage.start(target_mm)
        elif re.match(r"[^$]*M0?[34](?!\d)", words) and not self._alarm and not moving:
            self.tool_commands += 1
            self._say("ok")
        else:
            self._say("error:8" if jog or words == "$H" else "error:3" if words.startswith("$") else "error:20")

    def _arrived(self, homed: bool) -> None:
        if homed:
            self._origin_mm, self._alarm = self.zero_mm, False
            self._say("ok")

    def _interrupted(self, moving: bool) -> None:
        self._origin_mm += 7.0 * moving  # The motor loses steps.
        self._alarm = True

    def _reset(self, homing: bool, moving: bool) -> None:
        self._say(*["ALARM:6" if homing else "ALARM:3"] * moving, "", "Grbl 1.1h ['$' for help]")
        self._alarm |= moving
        self._say(*["[MSG:'$H'|'$X' to unlock]"] * self._alarm)
        self._heard, self._held, self._report_due = b"", bytearray(), False
