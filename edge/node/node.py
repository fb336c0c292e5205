"""One whole node, put together. The live service and the simulator differ only in the ends that they plug in."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import msgspec
import numpy as np
from msgspec.structs import replace

from edge.board import Inspection, Status
from edge.cutting import optimiser
from edge.errors import InputError
from edge.journal.writer import Journal, PendingRecord
from edge.node.boards.matching import TrackedBoard
from edge.node.command_handler import CommandHandler
from edge.node.end_view import EndInspector
from edge.node.ports import OpenPort, open_servers
from edge.node.saved_state import StateFile
from edge.node.scan_worker import ScanWorker
from edge.node.settings import NodeSettings
from edge.node.watching import NodeView
from edge.recipe import Recipe
from edge.record import Record
from edge.scan.optics.correction import load_optics
from edge.scan.scanner import Scanner
from edge.vision.inspector import Inspector
from edge.vision.strip_pipeline import StripPipeline


class Clocks(NamedTuple):
    steady_ns: Callable[[], int]  # decides everything
    wall_s: Callable[[], float]  # is only written down


class LoadedRecipes:
    """The parts that are slow to make: loaded, compiled and ready for the first board."""

    def __init__(self, settings: NodeSettings, recipes: Sequence[Recipe]) -> None:
        self.settings, self.recipes = settings, recipes
        self.optics = load_optics(settings.camera)
        scale = self.optics.mm_per_px
        if settings.view == "end":
            self.inspectors = [cast(Inspector, EndInspector(scale)) for _ in recipes]
            return
        self.inspectors = [Inspector(scale, settings.threads, recipe) for recipe in recipes]
        # One board is open at a time, so recipes with the same networks can share the 70 MB that a long one takes.
        pipelines: dict[frozenset[Path], StripPipeline] = {}
        for inspector, recipe in zip(self.inspectors, recipes, strict=True):
            inspector.pipeline = pipelines.setdefault(frozenset(recipe.networks().values()), inspector.pipeline)

    def check_scale(self) -> None:
        """A node that would refuse every board should say so before the first."""
        (across, along), view = self.optics.mm_per_px, self.settings.view
        for recipe in self.recipes if view == "face" else ():
            if recipe.is_too_coarse((across, along)):
                most_across, most_along = recipe.coarsest_mm_per_px
                raise InputError(
                    f"pixels of {across:g}x{along:g} mm are too coarse for the recipe {recipe.name}, "
                    f"which needs {most_across:g}x{most_along:g} or finer"
                )

    def warm_up(self) -> None:
        for inspector in self.inspectors:
            inspector.warm_up()
        optimiser.warm_up()


class Node:
    """Call `eye.turn` with what the devices sense, and `talk`: in turn, or each from a thread of its own."""

    def __init__(
        self,
        kit: LoadedRecipes,
        journal: Journal,
        clocks: Clocks,
        open_port: OpenPort,
        wake: Callable[[], None] = lambda: None,
        watch: Callable[[TrackedBoard], None] = lambda board: None,
    ) -> None:
        """`wake` says that the eye has work. `watch` is shown each board when it is decided and when it is closed."""
        settings = kit.settings
        self._kit, self._journal, self._clocks, self._watch = kit, journal, clocks, watch
        self._tickets: dict[TrackedBoard, PendingRecord] = {}
        self._memory = StateFile(Path(settings.state))
        self.scanner = Scanner(
            settings.camera, settings.belt, kit.optics, kit.inspectors[0], lambda mm: self.node.thickness_at(mm)
        )
        self.eye = ScanWorker(self.scanner, kit.inspectors, wake)
        self.node: CommandHandler = CommandHandler(
            settings, kit.recipes, self._memory, self.eye, clocks.steady_ns, self._record
        )
        node = self.node
        self._servers = open_servers(
            settings, open_port, controller=node.from_controller, trimmer=node.from_trimmer, unasked=node.execute
        )

    def talk(self) -> None:
        node = self.node
        node.journal_fault, node.not_journalled = self._journal.fault, self._journal.lost
        node.bad_messages = sum(server.bad_messages for server in self._servers)
        node.turn()
        for server in self._servers:
            server.turn(self._clocks.steady_ns() / 1e9)

    def view(self) -> NodeView:
        """For the live page. Safe to call from any thread."""
        boards = self.node.boards
        state = ("shadow" if self._memory.kept.shadow else "online") if boards.online else "offline"
        alarms = [f"{str(alarm.name).lower().replace('_', ' ')}: {why}" for alarm, why in self.node.alarms().items()]
        counters = msgspec.structs.asdict(self.node.counters()) | self.scanner.counters
        return NodeView(self._kit.settings.stage, state, self._kit.recipes[boards.recipe].name, alarms, counters)

    def close(self) -> None:
        for server in self._servers:
            server.close()
        self._memory.close()

    def _record(self, board: TrackedBoard) -> None:
        if board.delivery:
            sent = msgspec.json.encode(board.result).decode() if board.sent else ""
            self._journal.update(self._tickets.pop(board), delivery=board.delivery, sent=sent)
        else:
            record = record_of(board, self._kit, self.node.boot, self._clocks.wall_s())
            picture = board.sighting.ended.picture if board.sighting else None
            if picture is not None:
                record = _for_picture(record, picture, self._kit.settings.view)
            # After a power cut, a result that was ready may have gone out.
            record = replace(record, delivery="unconfirmed" if board.result else "dropped")
            self._tickets[board] = self._journal.add(record, self._kit.recipes[board.recipe], picture)
        self._watch(board)


def record_of(board: TrackedBoard, kit: LoadedRecipes, boot: int, time_s: float) -> Record:
    """Its `box_px` are in the rows that the scanner inspected."""
    ended = board.sighting.ended if board.sighting else None
    uninspected = Inspection(Status.NO_BOARD, length_mm=round(ended.tail_mm - ended.lead_mm) if ended else 0)
    found = (ended and ended.inspection) or uninspected
    return Record.of(
        found,
        kit.recipes[board.recipe],
        board.plan,
        source=kit.settings.stage,
        status=str(board.status),
        defects=board.defects or found.defects,
        mm_per_px=kit.optics.mm_per_px,
        board_id=board.name[0] if board.name else None,
        boot=boot,
        time_s=time_s,
        thickness_mm=board.thickness_mm,
        shadow=board.shadow,
        fence_at_trailing_end=kit.settings.zero == "trailing",
        delivery=board.fate,
    )


def _for_picture(record: Record, picture: np.ndarray, view: str) -> Record:
    """A measured face is drawn from its millimetres. An end, or unmeasured wood, needs the picture's size."""
    if record.width_mm and view == "face":
        return record
    rows, columns = picture.shape[:2]
    mm_per_px = (record.length_mm or rows) / rows
    record = replace(record, size_px=(columns, rows), mm_per_px=(mm_per_px, mm_per_px), board_px=(0, 0, columns, rows))
    if view == "face":
        return record
    pith_px = next(((d.box_mm[0] / mm_per_px, d.box_mm[1] / mm_per_px) for d in record.defects), None)
    return replace(record, view="end", pith_px=pith_px, defects=(), thickness_mm=record.length_mm, length_mm=0)
