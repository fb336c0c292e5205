"""A whole line on a simulated clock: conveyor, nodes, cables, controller and trimmers.

The nodes are the very ones that `sawline run` makes. Nothing passes between them and the rest but bytes on a cable.
"""

import itertools
import random
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.board import Face, Scale
from edge.node.node import Clocks
from edge.node.ports import CALLERS
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.record import Record
from edge.scan.settings import BeltSettings, CameraSettings
from edge.simulator.cable import Cable, Plug
from edge.simulator.controller import KeyCounter, Peer, Poller, Track
from edge.simulator.virtual_node import SPEED_MM_S, BoardAtNode, VirtualNode
from firmware_io.serial_link import Link, PortSettings

LAY_AHEAD_MM = 3000
SAW_MARGIN_MM = 500  # from a node's deadline to its saw: time for a message that has just set out
TIMEOUT_S = 0.04
START_UP_S = 0.5
_MAX_ADDRESS = 247
_PORTS = ("controller", "trimmer")


class Layout(NamedTuple):
    nodes: int = 1
    protocol: Literal["ascii", "modbus"] = "ascii"
    baud: int = 115_200
    parity: Literal["none", "even", "odd"] = "none"
    shared_bus: bool = False  # one cable for all; else each node has one to the controller and one to its trimmer
    hand_over: bool = False  # Each node after the first answers to the opposite face too.
    node_spacing_mm: float = 2500
    photocell_mm: float = 1200  # the controller's own, before the first camera
    deadline_mm: float = 1500
    gap_mm: float = 400  # between pictures
    step_s: float = 0.005
    real_time: bool = False  # for watching
    stop_bits: Literal[1, 2] = 1
    address: int = 1  # the first node's; the others count on from it
    thickness_mm: float = 0.0  # of every board; 0 if it is not known
    orders: str = ""  # the last node's list
    offsets_mm: Mapping[Face, float] = {}  # of the last node's other cameras

    def address_of(self, place: int) -> int:
        return (self.address + place - 1) % _MAX_ADDRESS + 1


class InputBoard(NamedTuple):
    """One physical board."""

    faces: Sequence[np.ndarray]  # upright pictures; the nodes see them in turn
    mm_per_px: Scale
    about: Any = None  # comes back in its `Outcome`
    others: Mapping[Face, np.ndarray] = {}  # for the last node's other cameras


class Outcome(NamedTuple):
    given: InputBoard
    records: list[Record]  # one for each node, with what its trimmer did
    fault: str
    doubled: bool

    @property
    def wrong(self) -> bool:
        """Whether a saw made cuts that were not planned for this wood."""
        return any(record.trimmer_cuts_mm not in (None, (), record.cuts_mm) for record in self.records)


@dataclass(eq=False)
class BoardOnLine:
    """A physical board on its way down the line."""

    given: InputBoard
    at_nodes: list[BoardAtNode]
    fault: str = ""
    struck_camera: Face | None = None
    named: bool = False
    tracks: list[Track] = field(default_factory=list)


class Wiring(NamedTuple):
    cable: Cable
    settings: PortSettings
    master: Plug  # the controller's or the trimmer's
    nodes: dict[int, Plug]  # by the node's place on the line
    controls: bool
    carries_results: bool


class Line:
    """Faults are scripts that `inject` starts: generators, each resumed once a step."""

    def __init__(self, layout: Layout, recipe: Recipe, folder: Path, seed: int = 0) -> None:
        """The nodes keep their state and journals in `folder`."""
        self.layout, self.rng = layout, random.Random(seed)
        self.now_ns, self.wall_offset_s = 0, time.time()
        self.stops = self.reversals = 0  # how many faults want the belt so
        self.boards: deque[BoardOnLine] = deque()
        self.scripts: list[Iterator[None]] = []
        self.wirings = list(self._wire())
        clocks = Clocks(lambda: self.now_ns, lambda: self.wall_offset_s + self.now_ns / 1e9)
        self.nodes = [self._make_node(place, recipe, folder, clocks) for place in range(layout.nodes)]
        self.peers: list[Peer] = []
        self._pollers: list[Poller] = []
        self._links: list[Link] = []
        self.key_counter = KeyCounter(0)
        self._mm_per_px: Scale | None = None
        self._due_s = 0.0

    @property
    def position_mm(self) -> float:
        return self.nodes[0].conveyor.position_mm

    def run(
        self, inputs: Iterable[InputBoard], inject: Callable[["Line", BoardOnLine], None] | None = None
    ) -> Iterator[Outcome]:
        """Carry the boards down the line, and give each one's outcome in order."""
        for mm_per_px, alike in itertools.groupby(inputs, lambda given: given.mm_per_px):
            if mm_per_px != self._mm_per_px:
                self.start_up(mm_per_px)
            for given in alike:
                board = self._lay(given)
                if inject:
                    inject(self, board)
                while self.nodes[0].conveyor.end_mm - self.position_mm > LAY_AHEAD_MM:
                    yield from self._step()
            while self.boards or self.scripts:
                yield from self._step()

    def start_up(self, mm_per_px: Scale) -> None:
        """Start everything afresh, with cameras of this scale."""
        self._mm_per_px = mm_per_px
        for node in self.nodes:
            node.set_up(mm_per_px)
        self.start_controller()
        for _ in range(round(START_UP_S * self.layout.nodes / self.layout.step_s)):
            self._advance()

    def stop_controller(self) -> None:
        """It forgets the boards that it was following. A trimmer keeps the cuts that it already has."""
        for link in self._links:
            link.close()
        self.peers, self._pollers, self._links = [], [], []
        for node in self.nodes:
            for slot in node.trimmer.coming:
                slot.key = slot.key if slot.result else None

    def start_controller(self) -> None:
        self.stop_controller()
        self.key_counter = KeyCounter(-self.position_mm)
        last, thickness_mm = self.layout.nodes - 1, self.layout.thickness_mm
        told_mm = 0 if thickness_mm % 1 else int(thickness_mm)  # A message holds whole millimetres only.
        self.peers = [
            Peer(self.layout.address_of(n), node.trimmer, self.layout.hand_over and n < last, told_mm)
            for n, node in enumerate(self.nodes)
        ]
        for wiring in self.wirings:
            self._links.append(Link(wiring.settings, wiring.master.open))
            caller = CALLERS[self.layout.protocol](self._links[-1], TIMEOUT_S)
            polls = wiring.carries_results and (self.layout.shared_bus or self.layout.protocol == "modbus")
            peers = [self.peers[place] for place in wiring.nodes]
            self._pollers.append(Poller(caller, peers, lambda: self.position_mm, controls=wiring.controls, polls=polls))

    def close(self) -> None:
        for node in self.nodes:
            node.close()

    def _wire(self) -> Iterator[Wiring]:
        layout, places = self.layout, range(self.layout.nodes)
        plan = [("bus", places, True, True)]
        if not layout.shared_bus:
            plan = [(name, range(n, n + 1), name == "controller", name == "trimmer") for n in places for name in _PORTS]
        for name, served, *roles in plan:
            settings = PortSettings(
                port=name,
                protocol=layout.protocol,
                baud=layout.baud,
                parity=layout.parity,
                stop_bits=layout.stop_bits,
                shared_bus=layout.shared_bus,
            )
            cable = Cable(settings.byte_s, layout.shared_bus, random.Random(self.rng.random()))
            yield Wiring(cable, settings, cable.plug(), {place: cable.plug() for place in served}, *roles)

    def _make_node(self, place: int, recipe: Recipe, folder: Path, clocks: Clocks) -> VirtualNode:
        wirings = [wiring for wiring in self.wirings if place in wiring.nodes]
        ends = {wiring.settings.port: wiring.nodes[place] for wiring in wirings}
        ports = [replace(wiring.settings, address=self.layout.address_of(place)) for wiring in wirings]
        last = place == self.layout.nodes - 1
        settings = virtual_settings(
            state=str(folder if last else folder / f"node-{place + 1}"),
            hand_over="opposite_face" if self.layout.hand_over and place else "none",
            deadline_mm=self.layout.deadline_mm,
            orders=self.layout.orders if last else "",
            other_cameras=virtual_cameras(self.layout.offsets_mm if last else {}),
            belt=BeltSettings(stated_thickness_mm=self.layout.thickness_mm or None),
            **dict(zip(_PORTS, ports, strict=False)),
        )
        return VirtualNode(settings, [recipe], clocks, lambda port: ends[port.port].open(port))

    def _lay(self, given: InputBoard) -> BoardOnLine:
        at_nodes: list[BoardAtNode] = []
        behind_mm = self.nodes[0].conveyor.end_mm + self.layout.gap_mm
        first_top_mm = behind_mm if self.boards else self.position_mm + LAY_AHEAD_MM
        for place, (node, bgr) in enumerate(zip(self.nodes, itertools.cycle(given.faces))):
            top_mm = at_nodes[0].span.top_mm + place * self.layout.node_spacing_mm if place else first_top_mm
            gap_mm = max(top_mm - node.conveyor.end_mm, self.layout.gap_mm / 2)
            at_nodes.append(BoardAtNode(node.conveyor.lay_board(bgr, given.others, gap_mm), bgr))
            node.boards.append(at_nodes[-1])
            node.trimmer.coming.append(at_nodes[-1].slot)
        self.boards.append(BoardOnLine(given, at_nodes))
        return self.boards[-1]

    def _advance(self) -> None:
        self.now_ns += round(self.layout.step_s * 1e9)
        for wiring in self.wirings:
            wiring.cable.carry(self.layout.step_s)
        for node in self.nodes:
            node.conveyor.speed_mm_s = 0 if self.stops else -SPEED_MM_S / 4 if self.reversals else SPEED_MM_S
            node.turn()
        for poller in self._pollers:
            poller.turn(self.now_ns / 1e9)

    def _step(self) -> Iterator[Outcome]:
        self.scripts = [script for script in self.scripts if next(script, False) is None]
        self._advance()
        if self.layout.real_time:
            self._due_s = max(self._due_s + self.layout.step_s, time.monotonic() - 0.1)
            time.sleep(max(self._due_s - time.monotonic(), 0))
        position_mm = self.position_mm
        for board in self.boards:
            if not board.named and position_mm >= board.at_nodes[0].span.lead_mm - self.layout.photocell_mm:
                self._name(board)
            for node, at_node in zip(self.nodes, board.at_nodes, strict=True):
                if not at_node.sawn and position_mm >= at_node.span.tail_mm + self.layout.deadline_mm + SAW_MARGIN_MM:
                    node.trimmer.cut(at_node.slot)
                    at_node.sawn = True
                    for peer in self.peers:
                        peer.tracks = [track for track in peer.tracks if track.slot is not at_node.slot]
        while self.boards and all(map(VirtualNode.is_done_with, self.nodes, self.boards[0].at_nodes)):
            yield self._conclude(self.boards.popleft())

    def _name(self, board: BoardOnLine) -> None:
        board.named = True
        key = self.key_counter.next_key(self.position_mm)
        for peer, at_node in zip(self.peers, board.at_nodes, strict=False):  # No peers while the controller is down.
            at_node.slot.key = key
            source = board.tracks[-1] if self.layout.hand_over and board.tracks else None
            board.tracks.append(Track(key, at_node.span.lead_mm, at_node.span.tail_mm, at_node.slot, source))
            peer.tracks.append(board.tracks[-1])

    def _conclude(self, board: BoardOnLine) -> Outcome:
        records = []
        for node, at_node in zip(self.nodes, board.at_nodes, strict=True):
            node.boards.remove(at_node)
            records.append(replace(at_node.record(node.loaded), trimmer_cuts_mm=at_node.slot.cuts_mm))
        return Outcome(board.given, records, board.fault, any(at_node.slot.doubled for at_node in board.at_nodes))


def virtual_cameras(offsets_mm: Mapping[Face, float]) -> dict[Face, CameraSettings]:
    return {face: CameraSettings(offset_mm=offset_mm) for face, offset_mm in offsets_mm.items()}


def virtual_settings(**fields: Any) -> NodeSettings:
    """`VirtualNode.set_up` gives it its camera and belt."""
    fields.setdefault("belt", BeltSettings())
    return NodeSettings(stage="simulator", threads=1, camera=CameraSettings(), **fields)
