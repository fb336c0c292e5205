"""The saw's table as it really is: switches, blade, wood and pusher. It knows no plan, and notes what is unsafe."""

import math
import random
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edge.machines.pusher_calibration import PusherCalibration
from edge.machines.settings import PusherSettings
from edge.simulator.shop.carriage import HOME_MM, VirtualPusher
from edge.simulator.shop.grbl import VirtualGrbl
from edge.simulator.shop.tigerstop import VirtualTigerStop
from edge.simulator.shop.tigerstop_pro import VirtualTigerStopPro
from edge.simulator.shop.wire import Wire
from firmware_io.pushers import PusherKind

VIRTUAL_PUSHERS: dict[PusherKind, type[VirtualPusher]] = {
    "tigerstop": VirtualTigerStop,
    "tigerstop_pro": VirtualTigerStopPro,
    "grbl": VirtualGrbl,
}
SIGNAL_S = 1.2  # A move that starts later than this after the pedal went down was not asked for.
STOPPING_S = 0.1  # The time that a node has to stop a move, if its cable works.


@dataclass(eq=False)
class Wood:
    """A board. Places are in mm from its leading end."""

    board_id: int | None  # that the node gave it, if it did
    length_mm: float
    kerfs_mm: list[tuple[float, float]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # that struck while it was next, or on the table

    @property
    def left_mm(self) -> float:
        return self.length_mm - (self.kerfs_mm[-1][1] if self.kerfs_mm else 0.0)

    def parts_mm(self) -> list[tuple[float, float]]:
        """Those that the saw has cut at both ends."""
        return [(before[1], after[0]) for before, after in zip(self.kerfs_mm, self.kerfs_mm[1:], strict=False)]


class SawTable:
    def __init__(self, kind: PusherKind, kerf_mm: float, rng: random.Random) -> None:
        self.machine = VIRTUAL_PUSHERS[kind]()
        self.calibration = PusherCalibration(  # as a perfect tape would give it
            kind=kind,
            mm_per_unit=self.machine.mm_per_unit,
            home_position=(HOME_MM - self.machine.zero_mm) / self.machine.mm_per_unit,
            home_mm=HOME_MM,
        )
        self.wire = Wire(self.machine, rng)
        self.levels = {"arm": False, "blade_clear": True, "pedal": False, "confirm": False, "skip": False}
        self.wood: Wood | None = None
        self.in_hand: Wood | None = None
        self.confirmed: Wood | None = None  # that was in hand when Confirm was pressed, with no fault since
        self.unsafe: Counter[str] = Counter()
        self._kerf_mm = kerf_mm
        self._tail_mm = 0.0  # of the wood, from the blade
        self._pedal_s = self._permitted_s = -math.inf  # when it went down, if no move has used that yet
        self._pedal_was_down = False
        self._starts = 0

    def calibrated(self, settings: PusherSettings, folder: Path) -> PusherSettings:
        """The settings, with a calibration for this table that is written into `folder`."""
        path = folder / "virtual-pusher.json"
        path.write_bytes(msgspec.json.encode(self.calibration))
        return replace(settings, calibration=str(path))

    def lay(self, wood: Wood) -> None:
        """Against the pusher."""
        self.wood, self._tail_mm = wood, self.machine.carriage.distance_mm

    def cut(self) -> None:
        if self.wood and (into_mm := self.wood.length_mm - self._tail_mm) > self.wood.length_mm - self.wood.left_mm:
            self.wood.kerfs_mm.append((into_mm - self._kerf_mm, into_mm))

    def advance(self, now_s: float, step_s: float, node_runs: bool, shown_id: int | None) -> None:
        """`shown_id` is that of the board which the node's page names."""
        carriage, levels, wire = self.machine.carriage, self.levels, self.wire
        permitted = levels["arm"] and levels["blade_clear"]
        if levels["pedal"] and not self._pedal_was_down and permitted:
            self._pedal_s = now_s
        self._pedal_was_down = levels["pedal"]
        self.confirmed = self.in_hand if levels["confirm"] else None if levels["skip"] else self.confirmed
        wire.carry()
        self.machine.advance(step_s)
        self._tail_mm = min(self._tail_mm, carriage.distance_mm)  # It pushes, and cannot pull.
        if carriage.starts != self._starts:
            self._note("moves with no fresh signal", now_s - self._pedal_s > SIGNAL_S)
            self._note("moves with no fresh signal", carriage.starts > self._starts + 1)
            right_board = self.confirmed and (self.confirmed.board_id == shown_id or not node_runs)
            self._note("moves for a wrong or unconfirmed board", not right_board)
            self._starts, self._pedal_s = carriage.starts, -math.inf
        if permitted or carriage.target_mm is None or not node_runs or wire.unplugged or wire.losing_requests:
            self._permitted_s = now_s
        elif now_s - self._permitted_s > STOPPING_S:
            self._note("moves that were not stopped", True)
            self._permitted_s = math.inf
        self._note("tool commands", self.machine.tool_commands > self.unsafe["tool commands"])

    def _note(self, what: str, happened: bool) -> None:
        if happened:
            self.unsafe[what] += 1
