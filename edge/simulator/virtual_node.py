"""One node's place on the simulated line: its stretch of belt, the node itself, its disk and its saw."""

import contextlib
import errno
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from edge.board import MAX_LENGTH_MM, BoxPx, Face, Inspection, Scale, Status
from edge.journal.disk import BoardRow, Store
from edge.journal.events import Event
from edge.journal.writer import Journal
from edge.machines.machines import REAL_DEVICES, Devices
from edge.node.boards.tracked_board import State, TrackedBoard
from edge.node.boards.tracker import BoardListener
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.node import Clocks, Node
from edge.node.ports import OpenPort
from edge.node.recorder import record_of
from edge.node.saved_state import sole_use_of
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.record import Record
from edge.simulator.conveyor import BeltSpan
from edge.simulator.faces_conveyor import FacesConveyor
from edge.simulator.trimmer import Slot, Trimmer

SPEED_MM_S = 2000.0
_NEAR_MM = 100
NO_RESULT = "no_result"  # The node was down, or was neither told of the board nor able to see it.


@dataclass(eq=False)
class BoardAtNode:
    """A physical board at one node."""

    spans: Mapping[Face, BeltSpan]
    bgr: np.ndarray
    slot: Slot = field(default_factory=Slot)
    # What the node made of the wood that lay here, whatever it was called: each with its boot and the wall clock.
    tracked: list[tuple[TrackedBoard, int, float]] = field(default_factory=list)
    sawn: bool = False
    passed: bool = True  # False if it was taken off before it reached this node

    @property
    def span(self) -> BeltSpan:
        return self.spans[Face.TOP]

    @property
    def last_tail_mm(self) -> float:
        """Where its trailing end passes the last camera."""
        return max(span.tail_mm for span in self.spans.values())

    def record(self, loaded: LoadedRecipes) -> Record:
        """With `box_px` in the pictures that were laid."""
        size_px, mm_per_px = (self.bgr.shape[1], len(self.bgr)), loaded.optics[Face.TOP].mm_per_px
        if not self.tracked:
            nothing = Record.of(Inspection(Status.NO_BOARD), loaded.recipes[0], status=NO_RESULT, delivery="dropped")
            return replace(nothing, passed=self.passed, size_px=size_px, mm_per_px=mm_per_px)
        board, boot, time_s = max(reversed(self.tracked), key=lambda b: (bool(b[0].scan), bool(b[0].key)))
        tops_mm = {Face.TOP: board.scan.top_mm, **board.scan.other_tops_mm} if board.scan else {}

        def move(box: BoxPx, face: Face) -> BoxPx:
            rows = round((tops_mm[face] - self.spans[face].top_mm) / mm_per_px[1]) if tops_mm else 0
            return box[0], box[1] + rows, box[2], box[3] + rows

        return moved(record_of(board, loaded, boot, time_s), move, size_px)


def moved(record: Record, move: Callable[[BoxPx, Face], BoxPx], size_px: tuple[int, int]) -> Record:
    """The record for other pictures of its board. Empty boxes stay empty."""
    changed = {
        field: tuple(replace(d, box_px=move(d.box_px, d.face)) if any(d.box_px) else d for d in getattr(record, field))
        for field in ("defects", "rejected")
    }
    board_px = move(record.board_px, Face.TOP) if any(record.board_px) else record.board_px
    views = tuple(replace(v, board_px=move(v.board_px, v.face)) if any(v.board_px) else v for v in record.views)
    return replace(record, size_px=size_px, board_px=board_px, views=views, **changed)


def at_node_of(board: TrackedBoard, at_nodes: list[BoardAtNode]) -> BoardAtNode | None:
    """Found by where the wood lay, and not by its id, since ids are under test."""
    ended = board.scan if board.scan else None
    lead_mm, tail_mm = (ended.lead_mm, ended.tail_mm) if ended else (board.expected_mm, board.expected_mm + _NEAR_MM)

    def overlap_mm(at_node: BoardAtNode) -> float:
        return min(tail_mm, at_node.span.tail_mm) - max(lead_mm, at_node.span.lead_mm)

    return max((at_node for at_node in at_nodes if overlap_mm(at_node) > -_NEAR_MM), key=overlap_mm, default=None)


class VirtualNode:
    def __init__(
        self,
        settings: NodeSettings,
        recipes: Sequence[Recipe],
        clocks: Clocks,
        open_port: OpenPort,
        devices: Devices | None = None,
    ) -> None:
        """With no `devices`, it drives no machine that the settings name: a simulation must never move a real one."""
        settings = settings if devices else replace(settings, pusher=None, marker=None, gates=())
        self._devices = devices or REAL_DEVICES
        self.settings, self.disk_full = settings, 0
        self._closing = contextlib.ExitStack()
        self._closing.enter_context(sole_use_of(Path(settings.state)))
        self.journal = Journal(Path(settings.state), settings.journal.limit_mb, partial(_SimulatedStore, self))
        self.trimmer = Trimmer(recipes[0])
        self.boards: list[BoardAtNode] = []
        self.running = False
        self.listeners: list[BoardListener] = [self._note]
        self._recipes, self._clocks, self._open_port = recipes, clocks, open_port

    def set_up(self, mm_per_px: Scale, wake: Callable[[], None] | None = None) -> None:
        """Start the node on a new, empty belt, with cameras of this scale. `wake` is for a node in real time."""
        offsets_mm = {face: camera.offset_mm for face, camera in self.settings.other_cameras.items()}
        model = FacesConveyor(mm_per_px, SPEED_MM_S, offsets_mm)
        belt = replace(
            model.belt, longest_board_mm=MAX_LENGTH_MM, stated_thickness_mm=self.settings.belt.stated_thickness_mm
        )
        settings = replace(self.settings, camera=model.camera, other_cameras=model.other_cameras, belt=belt)
        self.loaded = LoadedRecipes(settings, self._recipes)
        if wake:  # Before the belt starts, or every frame of that time would be waiting.
            self.loaded.warm_up()
        self.conveyor = FacesConveyor(mm_per_px, SPEED_MM_S, offsets_mm, self._clocks.steady_ns())
        self._wake = wake or (lambda: None)
        self.stop()
        self.start()

    def start(self) -> None:
        if not self.running:
            self.node = Node(
                self.loaded, self.journal, self._clocks, self._open_port, self._wake, self.listeners, self._devices
            )
            self.running = True
            if self.node.handler.tracker.recipe is None:  # The folder is from a run with another recipe.
                self.node.handler.select(0)

    def stop(self) -> None:
        """As in a crash: open boards are not closed."""
        if self.running:
            self.node.close()
            self.running = False

    def turn(self) -> None:
        now_ns = self._clocks.steady_ns()
        sensed = self.conveyor.poll(now_ns)
        if self.running:
            self.node.worker.turn(sensed, now_ns)
            self.node.poll_ports()
            self.node.orders.wait_for_prices()

    def is_done_with(self, at_node: BoardAtNode) -> bool:
        boot = self.node.handler.boot if self.running else None
        return at_node.sawn and all(
            board.state is State.CLOSED or its_boot != boot for board, its_boot, _ in at_node.tracked
        )

    def settle_journal(self) -> None:
        """Wait until the journal has met the full disk, or has caught up. Its threads run in real time."""
        if not self.disk_full:
            self.journal.flush()
        while self.disk_full and not self.journal.fault and not self.journal.flush(0.002):
            pass

    def close(self) -> None:
        self.disk_full = 0
        self.stop()
        self.journal.close()
        self._closing.close()

    def _note(self, board: TrackedBoard) -> None:
        if board.state is State.DECIDED and (at_node := at_node_of(board, self.boards)):
            at_node.tracked.append((board, self.node.handler.boot, self._clocks.wall_s()))
        if self.disk_full and board.state in (State.DECIDED, State.CLOSED):
            self.settle_journal()


class _SimulatedStore(Store):
    """The real file, on a disk that a fault can fill."""

    def __init__(self, node: VirtualNode, folder: Path, limit_mb: float) -> None:
        super().__init__(folder, limit_mb)
        self._node = node

    def write(self, rows: Sequence[BoardRow], events: Sequence[Event] = ()) -> list[int]:
        if self._node.disk_full:
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().write(rows, events)
