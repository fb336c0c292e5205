"""A node with a scanner that sees no pixels: a test lays boards, and moves the belt."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from edge.board import Defect, Face, Inspection, Status
from edge.node.alarms import Health
from edge.node.boards.tracked_board import State
from edge.node.command_handler import CommandHandler
from edge.node.orders.order_tracker import OrderTracker
from edge.node.saved_state import StateFile
from edge.node.scan_worker import ScanWorker
from edge.node.settings import NodeSettings
from edge.orders.order_list import read_orders
from edge.recipe import load_recipe
from edge.scan.events import Began, Ended, Sensed
from edge.scan.next_board import NextBoard
from edge.scan.settings import BeltSettings, CameraSettings
from firmware_io import commands as c
from firmware_io.serial_link import PortSettings

RECIPES = [load_recipe("softwood"), load_recipe("clear-blanks")]
SETTINGS = NodeSettings(stage="final", camera=CameraSettings(), belt=BeltSettings(), controller=PortSettings(port="x"))
SPEED_MM_S, STEP_MM = 2000, 20


@dataclass(eq=False)
class Wood:
    lead_mm: float
    length_mm: float
    defects: tuple[Defect, ...] = ()
    status: Status = Status.OK
    thickness_mm: float | None = None
    looked_for: tuple[str, ...] = ("knot_hole", "rot")

    def ended(self):
        found = Inspection(self.status, self.defects, self.length_mm, 150, looked_for=self.looked_for)
        return Ended(self.lead_mm, self.lead_mm + self.length_mm, self.status, found, thickness_mm=self.thickness_mm)


class FakeScanner:
    def __init__(self, rig):
        self.rig, self.faults, self.warnings = rig, {}, {}
        self.open, self.next_board = None, NextBoard(rig.recipes[0].name, 0)
        self.counters, self.latest_frames = {}, {}
        self.seen_mm, self.speed_mm_s = rig.position_mm, 0

    def use(self, inspectors):
        self.next_board.inspector = inspectors[Face.TOP]

    def expect(self, announced):
        self.next_board.announced = announced

    def position_mm(self, now_ns):
        return self.rig.position_mm

    def advance(self, sensed, now_ns):
        events, position_mm, self.speed_mm_s = [], self.rig.position_mm, self.rig.speed_mm_s
        for wood in self.rig.wood:
            if self.seen_mm < wood.lead_mm + 50 <= position_mm:
                self.open = wood
                events.append(Began(wood.lead_mm, self.next_board.inspector))
            if self.open is wood and wood.lead_mm + wood.length_mm + 50 <= position_mm:
                self.open = None
                events.append(wood.ended())
        self.seen_mm = max(self.seen_mm, position_mm)
        return events

    def tail_at_photocell_mm(self, lead_mm):
        return None

    def flush(self):
        return []


class Rig:
    def __init__(self, folder, online=True, recipes=RECIPES, **settings):
        self.folder, self.recipes, self.settings = folder, recipes, replace(SETTINGS, **settings)
        self.now_ns = self.position_mm = self.speed_mm_s = 0
        self.silent = self.settings.alone  # Otherwise the controller is heard at every turn.
        self.wood, self.closed, self.state_file = [], [], None
        self.start()
        if online:
            self.ask(c.SetOnline(True))
            self.wait(0.02)

    def start(self):
        if self.state_file:
            self.state_file.close()
            self.orders.close()
        self.state_file, self.scanner = StateFile(self.folder), FakeScanner(self)
        self.worker = ScanWorker(self.scanner, [{Face.TOP: recipe.name} for recipe in self.recipes], self.recipes)
        listed = read_orders(Path(self.settings.orders), self.recipes) if self.settings.orders else ()
        self.orders = OrderTracker(replace(self.settings, state=str(self.folder)), listed)
        self.handler = CommandHandler(
            self.settings, self.recipes, self.state_file, self.orders, self.worker, lambda: self.now_ns, [self._record]
        )
        self.boot = self.handler.boot
        self.wait(0.02)

    def ask(self, command):
        return self.handler.from_controller(command)

    def lay(self, board_id=None, length_mm=3000, ahead_mm=1000, told_mm=25, **fields):
        wood = Wood(self.position_mm + ahead_mm, length_mm, **fields)
        self.wood.append(wood)
        if board_id is not None:
            assert self.ask(c.Announce(self.boot, board_id, round(wood.lead_mm), ahead_mm, told_mm)) == c.Done()
        return wood

    def step(self, distance_mm, scan=True, poll=True):
        self.now_ns += 10**9 * STEP_MM // SPEED_MM_S
        self.position_mm += distance_mm
        self.speed_mm_s = distance_mm / STEP_MM * SPEED_MM_S
        if scan:
            self.worker.turn(Sensed(), self.now_ns)
        if poll:
            self.handler.turn(Health())
            if not self.silent:
                self.ask(c.Identify())
            self.orders.wait_for_prices()

    def move(self, distance_mm, **stalls):
        for _ in range(round(distance_mm / STEP_MM)):
            self.step(STEP_MM, **stalls)

    def wait(self, seconds):
        for _ in range(round(seconds * SPEED_MM_S / STEP_MM)):
            self.step(0)

    def past(self, wood, beyond_mm=140):
        self.move(wood.lead_mm + wood.length_mm + beyond_mm - self.position_mm)
        return self.ask(c.GetResult())

    def take(self, wood):
        result = self.past(wood)
        self.ask(c.Acknowledge(result.boot, result.number))
        return result

    def _record(self, board):
        if board.state is State.CLOSED and board.decision:
            self.closed.append(board)
