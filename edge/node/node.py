"""One whole node, put together. The live service and the simulator differ only in the devices that they plug in."""

from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge.journal.writer import Journal
from edge.machines.machines import REAL_DEVICES, Devices, Machines
from edge.node.alarms import Health
from edge.node.boards.tracked_board import Delivery, State, TrackedBoard
from edge.node.boards.tracker import BoardListener
from edge.node.command_handler import CommandHandler
from edge.node.edits import Edit
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.orders.order_tracker import OrderTracker
from edge.node.ports import OpenPort, Ports
from edge.node.recorder import Recorder
from edge.node.saved_state import StateFile
from edge.node.scan_worker import ScanWorker
from edge.scan.events import Unseen
from edge.scan.faces.scanner import FacesScanner
from edge.web.view import NodeView

_VIEW_EVERY_NS = 200_000_000
_LINK_COUNTERS = ("no_id", "never_came", "acknowledged", "unconfirmed", "dropped", "bad_messages")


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
        devices: Devices = REAL_DEVICES,
    ) -> None:
        """`wake` is called when the worker has something to do."""
        settings = loaded.settings
        self._loaded, self._journal, self._clocks = loaded, journal, clocks
        self._state_file = StateFile(Path(settings.state))
        self._scanner = FacesScanner(
            settings.cameras,
            settings.belt,
            loaded.optics,
            loaded.inspectors[0],
            settings.match_mm,
            settings.threads > 1,
        )
        self.worker = ScanWorker(self._scanner, loaded.inspectors, loaded.recipes, wake)
        self.orders = OrderTracker(settings, loaded.orders)
        self._edits: deque[Edit] = deque()
        self._refused_edit = ""
        self._recorder = Recorder(journal, loaded, self._state_file.saved.boot, clocks.wall_s)
        self.machines, self._flushes = Machines(settings, devices, journal, self.orders.follow_saw), 0
        for record in self.machines.saw.records() if self.machines.saw else ():
            self.orders.reserve(record.uncut_by_order())
        self.handler = handler = CommandHandler(
            settings,
            loaded.recipes,
            self._state_file,
            self.orders,
            self.worker,
            clocks.steady_ns,
            [self._recorder, self._pass_to_machines, *listeners],
        )
        if settings.alone:
            handler.tracker.last_id = max((entry.record.board_id or 0 for entry in journal.latest()), default=0)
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
        self.orders.retry_saving(self._clocks.steady_ns() / 1e9)
        disk_fault, ports = self._journal.fault or self._state_file.fault or self.orders.disk_fault, self._ports
        bad_file = self.orders.damage or self._refused_edit
        machine_fault = self.machines.fault(self._clocks.steady_ns() / 1e9)
        self.handler.turn(
            Health(disk_fault, self._journal.lost, ports.bad_messages, ports.fault, bad_file, machine_fault)
        )
        ports.turn(self._clocks.steady_ns)
        if self.handler.tracker.flushes != self._flushes:  # The boards on the belt are no longer where they were.
            self._flushes = self.handler.tracker.flushes
            self.machines.cancel_pulses()
        self.machines.turn(self._clocks.steady_ns() / 1e9)
        if (now_ns := self._clocks.steady_ns()) >= self._view_due_ns:
            self.view, self._view_due_ns = self._make_view(), now_ns + _VIEW_EVERY_NS

    def close(self) -> None:
        self.machines.close()
        self._ports.close()
        self._scanner.close()
        self._state_file.close()
        self.orders.close()

    def _pass_to_machines(self, board: TrackedBoard) -> None:
        if board.state is not State.DECIDED or not board.decision or not board.scan:
            return
        live = not board.decision.shadow and (board.result or board.unasked in (Delivery.PLANNED, Delivery.QUEUED))
        placed = board.decision.status not in (Unseen.BELT_UNKNOWN, Unseen.FLUSHED, Unseen.BOARD_MOVED)
        if live:
            self.machines.add(
                self._recorder.entry_of(board), (board.scan.lead_mm, board.scan.tail_mm) if placed else None
            )

    def _state(self) -> str:
        settings = self._loaded.settings
        if settings.alone:
            return "grading" if not settings.switch_pins else "armed" if self.machines.armed else "not armed"
        if not self.handler.tracker.online:
            return "offline"
        unarmed = ", not armed" if settings.switch_pins and not self.machines.armed else ""
        return ("shadow" if self._state_file.saved.shadow else "online") + unarmed

    def _apply(self, edit: Edit) -> None:
        loaded, self._refused_edit = self._loaded, edit.problem
        for new in edit.recipes:
            loaded.recipes[new.recipe], loaded.inspectors[new.recipe] = new.rules, new.inspectors
            self.worker.send(new)
        if edit.orders is not None:
            loaded.orders = edit.orders
            self.orders.use(edit.orders)

    def _make_view(self) -> NodeView:
        handler, tracker = self.handler, self.handler.tracker
        alarms, counters = handler.active_alarms(), msgspec.structs.asdict(handler.counters())
        counters["never_came"] = tracker.never_came
        if self._loaded.settings.alone:
            counters = {name: count for name, count in counters.items() if name not in _LINK_COUNTERS}
        return NodeView(
            name=self._loaded.settings.stage,
            state=self._state(),
            recipe="not chosen" if tracker.recipe is None else self._loaded.recipes[tracker.recipe].name,
            alarms=tuple(f"{str(alarm.name).lower().replace('_', ' ')}: {cause}" for alarm, cause in alarms.items()),
            counters={**counters, **self.machines.counters, **handler.scanner.counters},
            frames=handler.scanner.frames,
            orders=self.orders.progress,
            saw=self.machines.saw.view() if self.machines.saw else None,
        )
