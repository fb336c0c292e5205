"""Runs a node in real time: scanning on one thread, and the ports on another that never waits for it."""

import contextlib
import gc
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator

from edge.journal.writer import Journal
from edge.node.node import Clocks, Node
from edge.node.page.editor import Editor
from edge.node.page.process import PageProcess, listen
from edge.node.settings import NodeSettings
from edge.scan.events import Sensed
from firmware_io.commands import SetOnline
from firmware_io.systemd import Notifier

REAL_CLOCKS = Clocks(time.monotonic_ns, time.time)
_PORTS_SLEEP_S, _SCAN_SLEEP_S = 0.002, 0.01  # the longest that each thread sleeps
_SWITCH_S = 0.0005  # Python's own 5 ms would let inspection hold up an answer at each system call.
_STATUS_EVERY_S = _LOOK_EVERY_S = 0.5
_HUNG_NS = 5_000_000_000

log = logging.getLogger(__name__)


def serve(
    node: Node,
    sense: Callable[[int], Sensed],
    work: threading.Event,
    going: Callable[[], bool],
    encoder_mm: Callable[[int], float | None] | None = None,
) -> None:
    """Run while `going()`. Whoever has work for the scanning thread sets `work`. Its errors are raised here.

    The outputs follow `encoder_mm` if there is one, since the scanner's position is some milliseconds old.
    """
    news, stop = threading.Event(), threading.Event()
    failures: list[BaseException] = []

    def scan(now_ns: int) -> None:
        if node.worker.turn(sense(now_ns), now_ns):
            news.set()
        work.wait(_SCAN_SLEEP_S)
        work.clear()

    def pulse(now_ns: int) -> None:
        assert node.machines.outputs
        belt_mm = encoder_mm(now_ns) if encoder_mm else node.handler.position_mm()
        time.sleep(node.machines.outputs.turn(now_ns / 1e9, belt_mm, time.monotonic() - now_ns / 1e9))

    def repeat(turn: Callable[[int], None]) -> None:
        try:
            if turn is pulse:
                _run_before_other_threads()
            while not stop.is_set():
                turn(time.monotonic_ns())
        except BaseException as error:
            failures.append(error)

    sys.setswitchinterval(_SWITCH_S)
    gc.freeze()  # numba's many objects would make each full collection a pause of tens of milliseconds.
    turns = {"outputs": pulse, "scanning": scan} if node.machines.outputs else {"scanning": scan}
    threads = [threading.Thread(target=repeat, args=(turn,), name=name, daemon=True) for name, turn in turns.items()]
    for thread in threads:
        thread.start()
    reporter = _StatusReporter(node)
    try:
        while going() and not failures:
            node.poll_ports()
            reporter.turn()
            news.wait(_PORTS_SLEEP_S)
            news.clear()
    finally:
        reporter.systemd.stopping()
        stop.set()
        node.machines.halt(time.monotonic())
        node.handler.execute(SetOnline(False))  # This closes the records of the boards that are still on the belt.
        for thread in threads:
            thread.join(1)
    if failures:
        raise failures[0]


def _run_before_other_threads() -> None:
    """The calling thread then wakes on time, even when every core is busy."""
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    except (AttributeError, OSError):  # It needs Linux, and the service's LimitRTPRIO.
        log.warning("the outputs have no real-time priority, so more of their pulses may be late")


class _StatusReporter:
    """Tells systemd and the log how the node is."""

    def __init__(self, node: Node) -> None:
        self.systemd = Notifier()
        self._node, self._said, self._due_s = node, "", time.monotonic() + _STATUS_EVERY_S
        self.systemd.ready(node.view.state)
        log.info("ready: stage %s, boot %d", node.loaded.settings.stage, node.handler.boot)

    def turn(self) -> None:
        if time.monotonic_ns() - self._node.handler.scanner.time_ns < _HUNG_NS:  # Both threads are running.
            self.systemd.alive()
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + _STATUS_EVERY_S
            view = self._node.view
            recipe = "not chosen" if view.recipe is None else view.recipes[view.recipe].name
            if (text := "; ".join([f"{view.state}, recipe {recipe}", *map(str, view.alarms)])) != self._said:
                self._said = text
                self.systemd.status(text)
                log.info("%s", text)


@contextlib.contextmanager
def page_and_edits(
    settings: NodeSettings, journal: Journal, node: Callable[[], Node], watch_files: bool = True
) -> Iterator[None]:
    """What runs beside a node. `node` gives the one that runs now, since the simulator starts new ones."""
    editor, stop = Editor(node, journal), threading.Event()

    def watch() -> None:
        while watch_files and not stop.wait(_LOOK_EVERY_S):
            editor.look_at_files()

    thread = threading.Thread(target=watch, name="edits", daemon=True)
    thread.start()
    with contextlib.ExitStack() as stack:
        stack.callback(thread.join, 1)
        stack.callback(stop.set)
        if listener := listen(settings.page.host, settings.page.port) if settings.page.enabled else None:
            stack.enter_context(listener)
        if listener or settings.mqtt:
            stack.callback(PageProcess(settings, listener, node, editor).close)
        yield
