"""One node's place on the simulated line: its stretch of belt, the node itself, its disk and its saw."""

import errno
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from edge.board import MAX_LENGTH_MM, BoxPx, Inspection, Scale, Status
from edge.journal.writer import Journal
from edge.node.boards.matching import TrackedBoard
from edge.node.node import Clocks, LoadedRecipes, Node, record_of
from edge.node.ports import OpenPort
from edge.node.settings import NodeSettings
from edge.recipe import Recipe
from edge.record import Record
from edge.simulator.conveyor import BeltSpan, Conveyor
from edge.simulator.trimmer import Slot, Trimmer

SPEED_MM_S = 2000.0
NO_RESULT = "no_result"  # The node was down, or was neither told of the board nor able to see it.


@dataclass(eq=False)
class BoardAtNode:
    """A physical board's passage of one node."""

    laid: BeltSpan
    bgr: np.ndarray
    slot: Slot = field(default_factory=Slot)
    # What the node made of the wood that lay here, whatever it was called: each with its boot and the wall clock.
    boards: list[tuple[TrackedBoard, int, float]] = field(default_factory=list)
    sawn: bool = False

    def record(self, kit: LoadedRecipes) -> Record:
        """With `box_px` in the picture that was laid."""
        size_px, along_mm = (self.bgr.shape[1], len(self.bgr)), kit.optics.mm_per_px[1]
        if not self.boards:
            nothing = Record.of(Inspection(Status.NO_BOARD), kit.recipes[0], status=NO_RESULT, delivery="dropped")
            return replace(nothing, size_px=size_px, mm_per_px=kit.optics.mm_per_px)
        board, boot, time_s = max(reversed(self.boards), key=lambda b: (bool(b[0].sighting), bool(b[0].name)))
        rows = round((board.sighting.ended.top_mm - self.laid.top_mm) / along_mm) if board.sighting else 0

        def move(box: BoxPx) -> BoxPx:
            return box[0], box[1] + rows, box[2], box[3] + rows

        return moved(record_of(board, kit, boot, time_s), move, size_px)


def moved(record: Record, move: Callable[[BoxPx], BoxPx], size_px: tuple[int, int]) -> Record:
    """The record for another picture of its board. Empty boxes stay empty."""
    changed = {
        field: tuple(replace(d, box_px=move(d.box_px)) if any(d.box_px) else d for d in getattr(record, field))
        for field in ("defects", "rejected")
    }
    board_px = move(record.board_px) if any(record.board_px) else record.board_px
    return replace(record, size_px=size_px, board_px=board_px, **changed)


def visit_of(board: TrackedBoard, visits: list[BoardAtNode]) -> BoardAtNode | None:
    """By where the wood lay: an id is just what is being tested."""
    ended = board.sighting.ended if board.sighting else None
    lead_mm, tail_mm = (ended.lead_mm, ended.tail_mm) if ended else (board.expected_mm, board.expected_mm + 100)

    def overlap_mm(visit: BoardAtNode) -> float:
        return min(tail_mm, visit.laid.tail_mm) - max(lead_mm, visit.laid.lead_mm)

    return max((visit for visit in visits if overlap_mm(visit) > -100), key=overlap_mm, default=None)


class VirtualNode:
    def __init__(self, settings: NodeSettings, recipes: Sequence[Recipe], clocks: Clocks, open_port: OpenPort) -> None:
        self.settings, self.disk_full = settings, 0
        self.journal = Journal(Path(settings.state), settings.journal.limit_mb, before_write=self._write)
        self.trimmer = Trimmer(recipes[0])
        self.visits: list[BoardAtNode] = []
        self.running = False
        self._recipes, self._clocks, self._open_port = recipes, clocks, open_port

    def rig(self, mm_per_px: Scale, wake: Callable[[], None] | None = None) -> None:
        """Start the node on a new, empty belt, with a camera of this scale. `wake` is for a node in real time."""
        model = Conveyor(mm_per_px, SPEED_MM_S)
        belt = replace(model.belt, longest_board_mm=MAX_LENGTH_MM, thickness_mm=self.settings.belt.thickness_mm)
        self.kit = LoadedRecipes(replace(self.settings, camera=model.camera, belt=belt), self._recipes)
        if wake:  # Before the belt starts, or every frame of that time would be waiting.
            self.kit.warm_up()
        self.conveyor = Conveyor(mm_per_px, SPEED_MM_S, start_ns=self._clocks.steady_ns())
        self._wake = wake or (lambda: None)
        self.stop()
        self.start()

    def start(self) -> None:
        if not self.running:
            self.station = Node(self.kit, self.journal, self._clocks, self._open_port, self._wake, self._watch)
            self.running = True

    def stop(self) -> None:
        """Without a word, as in a crash."""
        if self.running:
            self.station.close()
            self.running = False

    def turn(self) -> None:
        now_ns = self._clocks.steady_ns()
        sensed = self.conveyor.poll(now_ns)
        if self.running:
            self.station.eye.turn(sensed, now_ns)
            self.station.talk()

    def is_done_with(self, visit: BoardAtNode) -> bool:
        boot = self.station.node.boot if self.running else None
        return visit.sawn and all(board.delivery or its_boot != boot for board, its_boot, _ in visit.boards)

    def settle_journal(self) -> None:
        """Its thread keeps real time. Waiting for that to meet a full disk, or its end, keeps a run repeatable."""
        if not self.disk_full:
            self.journal.flush()
        while self.disk_full and not self.journal.fault and not self.journal.flush(0.002):
            pass

    def close(self) -> None:
        self.disk_full = 0
        self.stop()
        self.journal.close()

    def _watch(self, board: TrackedBoard) -> None:
        if not board.delivery and (visit := visit_of(board, self.visits)):
            visit.boards.append((board, self.station.node.boot, self._clocks.wall_s()))
        if self.disk_full:
            self.settle_journal()

    def _write(self) -> None:
        if self.disk_full:
            raise OSError(errno.ENOSPC, "No space left on device")
