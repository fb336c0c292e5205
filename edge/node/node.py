"""One whole node, put together. The live service and the simulator differ only in the devices that they plug in."""

from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge.journal.writer import Journal
from edge.node.alarms import Health
from edge.node.boards.tracker import BoardListener
from edge.node.command_handler import CommandHandler
from edge.node.edits import Edit
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.orders.order_tracker import OrderTracker
from edge.node.ports import OpenPort, Ports
from edge.node.recorder import Recorder
from edge.node.saved_state import StateFile
from edge.node.scan_worker import ScanWorker
from edge.scan.scanner import Scanner
from edge.web.view import NodeView

_VIEW_EVERY_NS = 200_000_000


class Clocks(NamedTuple):
    steady_ns: Callable[[], int]  # decides everything
    wall_s: Callable[[], float]  # is only written down


class Node:
    """Call `worker.turn` with what the devices sense, and `poll_ports`: in turn, or each from a thread of its own.

    `view` is frozen and is replaced whole, so any thread may read it.
    """

    def __init__(
        self,
        loaded: LoadedRecipes,
        journal: Journal,
        clocks: Clocks,
        open_port: OpenPort,
        wake: Callable[[], None] = lambda: None,
        listeners: Sequence[BoardListener] = (),
    ) -> None:
        """`wake` is called when the worker has something to do."""
        settings = loaded.settings
        self._loaded, self._journal, self._clocks = loaded, journal, clocks
        self._state_file = StateFile(Path(settings.state))
        scanner = Scanner(settings.camera, settings.belt, loaded.optics, loaded.inspectors[0])
        self.worker = ScanWorker(scanner, loaded.inspectors, loaded.recipes, wake)
        self.orders = OrderTracker(settings, loaded.orders)
        self._edits: deque[Edit] = deque()
        self._refused_edit = ""
        recorder = Recorder(journal, loaded, self._state_file.saved.boot, clocks.wall_s)
        self.handler = handler = CommandHandler(
            settings,
            loaded.recipes,
            self._state_file,
            self.orders,
            self.worker,
            clocks.steady_ns,
            [recorder, *listeners],
        )
        self._ports = Ports(
            settings,
            open_port,
            controller=handler.from_controller,
            trimmer=handler.from_trimmer,
            unasked=handler.execute,
        )
        self.view, self._view_due_ns = self._make_view(), 0

    def take_edit(self, edit: Edit) -> None:
        """Any thread may call this."""
        self._edits.append(edit)

    def poll_ports(self) -> None:
        while self._edits:
            self._apply(self._edits.popleft())
        disk_fault, ports = self._journal.fault or self._state_file.fault or self.orders.disk_fault, self._ports
        bad_file = self.orders.damage or self._refused_edit
        self.handler.turn(Health(disk_fault, self._journal.lost, ports.bad_messages, ports.fault, bad_file))
        ports.turn(self._clocks.steady_ns)
        if (now_ns := self._clocks.steady_ns()) >= self._view_due_ns:
            self.view, self._view_due_ns = self._make_view(), now_ns + _VIEW_EVERY_NS

    def close(self) -> None:
        self._ports.close()
        self._state_file.close()
        self.orders.close()

    def _apply(self, edit: Edit) -> None:
        loaded, self._refused_edit = self._loaded, edit.problem
        for new in edit.recipes:
            loaded.recipes[new.recipe], loaded.inspectors[new.recipe] = new.rules, new.inspector
            self.worker.send(new)
        if edit.orders is not None:
            loaded.orders = edit.orders
            self.orders.use(edit.orders)

    def _make_view(self) -> NodeView:
        handler, tracker = self.handler, self.handler.tracker
        alarms = handler.active_alarms()
        return NodeView(
            name=self._loaded.settings.stage,
            state=("shadow" if self._state_file.saved.shadow else "online") if tracker.online else "offline",
            recipe="not chosen" if tracker.recipe is None else self._loaded.recipes[tracker.recipe].name,
            alarms=tuple(f"{str(alarm.name).lower().replace('_', ' ')}: {cause}" for alarm, cause in alarms.items()),
            counters={**msgspec.structs.asdict(handler.counters()), **handler.scanner.counters},
            frame=handler.scanner.frame,
            orders=self.orders.progress,
        )
