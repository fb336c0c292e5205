"""A node with no controller on a simulated clock, with its belt, its outputs and, if it has a pusher, its saw."""

import itertools
import time
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from edge.board import Scale
from edge.journal.store import read_latest
from edge.machines.machines import Devices
from edge.machines.saw_station import SawView
from edge.node.node import Clocks
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.record import Record
from edge.simulator.line import InputBoard
from edge.simulator.shop.bench import SawBench, is_wrong
from edge.simulator.shop.saw_table import Wood
from edge.simulator.virtual_node import BoardAtNode, VirtualNode
from firmware_io.serial_link import open_serial

STEP_S = 0.01
OFF_BELT_MM = 600  # after the camera, or after the last output
MOST_BOARDS = 4  # on the belt and at the saw together
_LATEST_RECORDS = 10 * MOST_BOARDS


class ShopOutcome(NamedTuple):
    given: InputBoard
    record: Record
    wood: Wood
    lead_mm: float  # the belt's position when its leading end was really in the middle of the view

    @property
    def wrong(self) -> bool:
        return is_wrong(self.wood, self.record)


class VirtualPins:
    """The outputs, and the Arm switch of a node with no pusher."""

    fault = ""

    def __init__(self) -> None:
        self.levels = {"arm": False}
        self.belt_mm = 0.0
        self.on: set[int] = set()
        self.pulses: deque[tuple[int, float]] = deque(maxlen=10_000)  # pin, and the belt's position

    def read(self, now_s: float) -> dict[str, bool]:
        return self.levels

    def write(self, on: Collection[int], now_s: float) -> None:
        self.pulses += ((pin, self.belt_mm) for pin in set(on) - self.on)
        self.on = set(on)

    def close(self) -> None:
        self.on = set()


class VirtualShop:
    def __init__(
        self, settings: NodeSettings, recipes: Sequence[Recipe], faults: Sequence[str] = (), seed: int = 0
    ) -> None:
        """A pusher's calibration is not read: the virtual one has its own, which is put in the state folder."""
        self.now_ns, self.pins = 0, VirtualPins()
        self.bench: SawBench | None = None
        self.real_time = False
        started_s, self._outputs_due_s, self._due_s = time.time(), 0.0, 0.0
        if settings.pusher:
            self.bench = SawBench(
                settings.pusher, self.page, lambda: self.node.stop(), lambda: self.node.start(), faults, seed
            )
            settings = replace(settings, pusher=self.bench.table.calibrated(settings.pusher, Path(settings.state)))
            self.pins.levels = self.bench.table.levels
        open_pusher_port = self.bench.table.wire.open if self.bench else open_serial
        devices = Devices(lambda *_: self.pins, lambda *_: self.pins, lambda _: open_pusher_port)
        clocks = Clocks(lambda: self.now_ns, lambda: started_s + self.now_ns / 1e9)
        self.node = VirtualNode(settings, recipes, clocks, open_serial, devices)
        outputs_mm = [each.at_mm for each in (settings.marker, *settings.gates) if each]
        self._reach_mm = max(outputs_mm + [camera.offset_mm for camera in settings.cameras.values()])
        self._on_belt: deque[tuple[InputBoard, BoardAtNode]] = deque()
        self._at_saw: dict[Wood, tuple[InputBoard, BoardAtNode]] = {}
        self._done: deque[Wood] = self.bench.sawyer.done if self.bench else deque()
        self._mm_per_px: Scale | None = None

    def page(self) -> SawView | None:
        saw = self.node.node.machines.saw if self.node.running else None
        return saw.view() if saw else None

    def start_up(self, mm_per_px: Scale) -> None:
        self._mm_per_px = mm_per_px
        self.node.set_up(mm_per_px)

    def run(self, inputs: Iterable[InputBoard]) -> Iterator[ShopOutcome]:
        for mm_per_px, alike in itertools.groupby(inputs, lambda given: given.mm_per_px):
            if mm_per_px != self._mm_per_px:
                self.start_up(mm_per_px)
            for given in alike:
                at_node = BoardAtNode(self.node.conveyor.lay_board(given.faces[0], given.others), given.faces[0])
                self.node.boards.append(at_node)
                self._on_belt.append((given, at_node))
                while len(self._on_belt) + len(self._at_saw) >= MOST_BOARDS:
                    yield from self.step()
            while self._on_belt or self._at_saw:
                yield from self.step()

    def step(self) -> Iterator[ShopOutcome]:
        self._run_outputs()
        self.now_ns += round(STEP_S * 1e9)
        if self.bench:
            self.bench.advance(self.now_ns / 1e9, STEP_S)
        else:
            self.pins.levels["arm"] = self.now_ns > 200_000_000
        self.node.turn()
        if self.real_time:
            self._due_s = max(self._due_s + STEP_S, time.monotonic() - 0.1)
            time.sleep(max(self._due_s - time.monotonic(), 0))
        passed_mm = self.node.conveyor.position_mm - self._reach_mm - OFF_BELT_MM
        while self._on_belt and self._on_belt[0][1].span.tail_mm < passed_mm:
            self._take_off_belt(*self._on_belt.popleft())
        while self._done:
            yield self._outcome(self._done.popleft())

    def close(self) -> None:
        self.node.close()

    def _run_outputs(self) -> None:
        """Their thread wakes many times in one step."""
        outputs = self.node.node.machines.outputs if self.node.running else None
        conveyor, now_s = self.node.conveyor, self.now_ns / 1e9
        self._outputs_due_s = max(self._outputs_due_s, now_s)
        while outputs and self._outputs_due_s < now_s + STEP_S:
            self.pins.belt_mm = conveyor.position_mm + conveyor.speed_mm_s * (self._outputs_due_s - now_s)
            self._outputs_due_s += outputs.turn(self._outputs_due_s, round(2 * self.pins.belt_mm) / 2)

    def _take_off_belt(self, given: InputBoard, at_node: BoardAtNode) -> None:
        self.node.boards.remove(at_node)
        wood = Wood(at_node.record(self.node.loaded).board_id, at_node.span.tail_mm - at_node.span.lead_mm)
        self._at_saw[wood] = given, at_node
        (self.bench.sawyer.pile if self.bench else self._done).append(wood)

    def _outcome(self, wood: Wood) -> ShopOutcome:
        given, at_node = self._at_saw.pop(wood)
        record = at_node.record(self.node.loaded)
        if self.bench and self.node.journal.flush():
            for _, stored, _ in read_latest(Path(self.node.settings.state), _LATEST_RECORDS):
                if stored.board_id == record.board_id:
                    sawn = {key: getattr(stored, key) for key in ("delivery", "cuts_made", "pieces_cut")}
                    record = replace(record, **sawn)
        return ShopOutcome(given, record, wood, at_node.span.lead_mm)
