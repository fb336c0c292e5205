"""One whole node, put together. The live service and the simulator differ only in the devices that they plug in."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from edge.journal.writer import Journal
from edge.machines.machines import REAL_DEVICES, Devices, Machines
from edge.node.alarms import Health
from edge.node.boards.tracked_board import Delivery, State, TrackedBoard
from edge.node.boards.tracker import BoardListener
from edge.node.command_handler import CommandHandler
from edge.node.edits import Edit, EditWatcher
from edge.node.loaded_recipes import LoadedRecipes
from edge.node.orders.order_tracker import OrderTracker
from edge.node.page import change_words
from edge.node.page.alarm_log import AlarmLog
from edge.node.page.messages import NodeView, NotNow, PageEdits, new_change
from edge.node.page.saved_edits import BATCH
from edge.node.page.state import locked_changes, why_not_cutting
from edge.node.ports import OpenPort, Ports
from edge.node.recorder import Recorder
from edge.node.saved_state import StateFile
from edge.node.scan_worker import ScanWorker
from edge.scan.events import Unseen
from edge.scan.faces.scanner import FacesScanner
from firmware_io.commands import Alarm

_VIEW_EVERY_NS = 200_000_000
_CALL_WAIT_S = 10.0
_LINK_COUNTERS = ("no_id", "never_came", "acknowledged", "unconfirmed", "dropped", "bad_messages")

Result = TypeVar("Result")

log = logging.getLogger(__name__)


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
        self.loaded, self._journal, self._clocks = loaded, journal, clocks
        self.watcher = EditWatcher(loaded)  # Once the node is made, it belongs to the `Editor`.
        from_page = self.watcher.resume()  # It may refuse the start, so no device is open yet.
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
        self._calls: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._refused_edit = ""
        self._from_page: PageEdits = {}
        self._alarm_log = AlarmLog(journal.note, clocks.steady_ns())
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
        self.take_edit(from_page)
        self._apply(self._edits.popleft())  # Now, so that no board is seen without the page's edits.
        self.view, self._view_due_ns = self._make_view(), 0

    def take_edit(self, edit: Edit) -> None:
        """Any thread may call this."""
        if edit.orders:
            self.orders.keep_counts(edit.orders)
        self._edits.append(edit)

    def call(self, work: Callable[[], Result]) -> Result:
        """For another thread: has the ports' thread do something brief. `view` then shows it, and all earlier edits."""
        done: Future[Result] = Future()
        self._calls.append((work, done))
        if wait([done], _CALL_WAIT_S).not_done and done.cancel():
            raise NotNow("The node is too busy to answer. Try again.")
        return done.result()

    def clear_alarms(self, cleared: bool) -> list[str]:
        """Gives the codes of those that could be cleared."""
        codes = [alarm.code for alarm in self._alarm_log.active if alarm.can_clear]
        if cleared and not codes:
            raise NotNow("No alarm can be cleared now. The others end by themselves when their cause does.")
        self._alarm_log.clear(cleared)
        return codes

    def move_in_saw_queue(self, board_id: int, place: int) -> int:
        """Gives the place that the board had."""
        saw = self.machines.saw
        ids = [board.board_id for board in saw.waiting()] if saw else []
        if not saw or board_id not in ids:
            raise NotNow("That board is not waiting at a pusher.")
        if not saw.queue.move(saw.queue.boards[ids.index(board_id)], place):
            raise NotNow("A board is being cut. Finish it or press Skip first.")
        return ids.index(board_id)

    def poll_ports(self) -> None:
        call = self._calls.popleft() if self._calls else None  # before the edits, so that none is older than it
        while self._edits:
            self._apply(self._edits.popleft())
        self.orders.retry_saving(self._clocks.steady_ns() / 1e9)
        disk_fault, ports = self._disk_fault(), self._ports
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
        if call and call[1].set_running_or_notify_cancel():
            self._answer(*call)
        self._look_at_alarms()
        if (now_ns := self._clocks.steady_ns()) >= self._view_due_ns:
            self.view, self._view_due_ns = self._make_view(), now_ns + _VIEW_EVERY_NS

    def close(self) -> None:
        self._alarm_log.close()
        self.machines.close()
        self._ports.close()
        self._scanner.close()
        self._state_file.close()
        self.orders.close()

    def _answer(self, work: Callable[[], Result], done: Future[Result]) -> None:
        try:
            result = work()
        except Exception as error:  # It belongs to the thread that asked.
            done.set_exception(error)
            return
        self._look_at_alarms()
        self.view = self._make_view()
        done.set_result(result)

    def _look_at_alarms(self) -> None:
        losses = {Alarm.RESULT_LOST: self.handler.tracker.results_lost}
        if not self._disk_fault():
            losses[Alarm.JOURNAL] = self._journal.lost
        self._alarm_log.turn(self.handler.active_alarms(), losses, self._clocks.steady_ns(), self._clocks.wall_s())

    def _disk_fault(self) -> str:
        return self._journal.fault or self._state_file.fault or self.orders.disk_fault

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
        settings = self.loaded.settings
        if settings.alone:
            return "grading" if not settings.switch_pins else "armed" if self.machines.armed else "not armed"
        if not self.handler.tracker.online:
            return "offline"
        unarmed = ", not armed" if settings.switch_pins and not self.machines.armed else ""
        return ("shadow" if self._state_file.saved.shadow else "online") + unarmed

    def _apply(self, edit: Edit) -> None:
        loaded, self._refused_edit = self.loaded, edit.problem
        for new in edit.recipes:
            loaded.recipes[new.recipe], loaded.inspectors[new.recipe] = new.rules, new.inspectors
            self.worker.send(new)
        if edit.orders is not None:
            loaded.orders = edit.orders
            self.orders.use(edit.orders)
        if edit.from_page is not None:
            self._from_page = edit.from_page
            self._recorder.batch = edit.from_page[BATCH].value if BATCH in edit.from_page else ""
        for words, changed in (change_words.ended, edit.ended), (change_words.unfit, edit.unfit):
            for subject, before in changed:
                after = self._from_page[subject].value if subject in self._from_page else None
                change = new_change(self.handler.boot, "a file", subject, words(subject), before, after)
                log.info("%s", change.text)
                self._journal.note(change.event())
        if edit.chosen and not self.handler.controller_chose_recipe:
            self.handler.select([recipe.name for recipe in loaded.recipes].index(edit.chosen))

    def _make_view(self) -> NodeView:
        handler, saw, settings = self.handler, self.machines.saw, self.loaded.settings
        counters = msgspec.structs.asdict(handler.counters()) | {"never_came": handler.tracker.never_came}
        if settings.alone:
            counters = {name: count for name, count in counters.items() if name not in _LINK_COUNTERS}
        state, alarms, saw_view = self._state(), self._alarm_log.active, saw.view() if saw else None
        return NodeView(
            time_s=self._clocks.wall_s(),
            boot=handler.boot,
            state=state,
            why_not=why_not_cutting(state, [alarm.code for alarm in alarms], saw_view),
            recipes=tuple(self.loaded.recipes),
            recipe=handler.tracker.recipe,
            from_page=self._from_page,
            batch=self._recorder.batch,
            alarms=alarms,
            counters={**counters, **self.machines.counters, **handler.scanner.counters},
            belt_mm_s=round(handler.scanner.speed_mm_s),
            order_list=tuple(progress.order for progress in self.orders.progress),
            order_counts=tuple(progress[1:] for progress in self.orders.progress),
            saw=saw_view,
            queue=saw.waiting() if saw else (),
            locked=locked_changes(settings, handler.controller_chose_recipe),
        )
