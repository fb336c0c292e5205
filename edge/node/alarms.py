"""Which alarms are on, and why."""

import math
from typing import NamedTuple

from edge.node.messages import ScannerState
from edge.node.settings import NodeSettings
from firmware_io.commands import Alarm

STALE_NS = 250_000_000  # An older `ScannerState` says too little of where the belt is now.
_NO_RECIPE = "{} was in use, and is no longer in the settings; nothing is cut until a recipe is chosen"


class Health(NamedTuple):
    """How the disk, the ports and the files are."""

    disk_fault: str = ""
    not_journalled: int = 0
    bad_messages: int = 0
    port_fault: str = ""
    bad_file: str = ""  # why an edit was refused, or the orders' counts cannot be read
    machine_fault: str = ""


class Alarms:
    def __init__(self, settings: NodeSettings) -> None:
        self.health = Health()
        self._silence_ns = settings.silence_s * 1e9
        self._heard_ns = {} if settings.alone else {Alarm.CONTROLLER_SILENT: -math.inf}
        if settings.trimmer:
            self._heard_ns[Alarm.TRIMMER_SILENT] = -math.inf
        self._cleared_not_journalled = 0

    def heard(self, silence: Alarm, now_ns: int) -> None:
        self._heard_ns[silence] = now_ns

    def is_silent(self, silence: Alarm, now_ns: int) -> bool:
        return now_ns - self._heard_ns.get(silence, now_ns) > self._silence_ns

    def clear(self) -> None:
        self._cleared_not_journalled = self.health.not_journalled

    def active(self, now_ns: int, scanner: ScannerState, lost_result: bool, missing_recipe: str) -> dict[Alarm, str]:
        """Each with its cause."""
        unstored = self.health.not_journalled > self._cleared_not_journalled
        causes = {
            Alarm.CAMERA: scanner.faults.get("camera"),
            Alarm.BELT: scanner.faults.get("belt"),
            Alarm.JOURNAL: self.health.disk_fault or (unstored and "some boards were not stored"),
            Alarm.DRIFT: "; ".join(scanner.warnings.values()),
            Alarm.OVERLOAD: now_ns - scanner.time_ns > STALE_NS and "inspection is not keeping up",
            Alarm.RESULT_LOST: lost_result and "a result was not acknowledged by its deadline",
            Alarm.RECIPE: missing_recipe and _NO_RECIPE.format(missing_recipe),
            Alarm.PORT: self.health.port_fault,
            Alarm.BAD_FILE: self.health.bad_file,
            Alarm.MACHINE: self.health.machine_fault,
        }
        for alarm in self._heard_ns:
            causes[alarm] = self.is_silent(alarm, now_ns) and "no command has come lately"
        return {alarm: str(cause) for alarm, cause in causes.items() if cause}
