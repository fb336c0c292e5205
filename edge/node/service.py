"""Runs a station in real time: inspection on one thread, and the ports on another that never waits for it."""

import contextlib
import gc
import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator

from edge.journal.writer import Journal
from edge.node.node import Clocks, Node
from edge.node.watching import PageSettings
from edge.scan.events import Sensed
from edge.web.live_page import LivePage
from firmware_io.commands import SetOnline
from firmware_io.systemd import Notifier

REAL_CLOCKS = Clocks(time.monotonic_ns, time.time)
TALK_S, LOOK_S = 0.002, 0.01  # the longest that each thread sleeps
SWITCH_S = 0.0005  # Python's own 5 ms would let inspection hold up an answer at each system call.
TELL_S = 0.5
HUNG_NS = 5_000_000_000

log = logging.getLogger(__name__)


def serve(station: Node, sense: Callable[[int], Sensed], work: threading.Event, going: Callable[[], bool]) -> None:
    """Run while `going()`. Whoever has work for the eye sets `work`. An error on either thread is raised here."""
    news, stop = threading.Event(), threading.Event()
    failures: list[BaseException] = []

    def look() -> None:
        try:
            while not stop.is_set():
                now_ns = time.monotonic_ns()
                if station.eye.turn(sense(now_ns), now_ns):
                    news.set()
                work.wait(LOOK_S)
                work.clear()
        except BaseException as error:
            failures.append(error)

    sys.setswitchinterval(SWITCH_S)
    gc.freeze()  # numba's many objects would make each full collection a pause of tens of milliseconds.
    eye = threading.Thread(target=look, name="eye", daemon=True)
    eye.start()
    herald = _StatusReporter(station)
    try:
        while going() and not failures:
            station.talk()
            herald.turn()
            news.wait(TALK_S)
            news.clear()
    finally:
        herald.systemd.stopping()
        stop.set()
        station.node.execute(SetOnline(False))  # The boards still on the belt get their end in the journal.
        eye.join(1)
    if failures:
        raise failures[0]


class _StatusReporter:
    """Tells systemd and the log how the node is."""

    def __init__(self, station: Node) -> None:
        self.systemd = Notifier()
        self._station, self._said, self._due_s = station, "", time.monotonic() + TELL_S
        self.systemd.ready("offline")
        log.info("ready: stage %s, boot %d", station.view().name, station.node.boot)

    def turn(self) -> None:
        if time.monotonic_ns() - self._station.node.outlook.time_ns < HUNG_NS:  # Both threads are turning.
            self.systemd.alive()
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + TELL_S
            view = self._station.view()
            if (text := "; ".join([f"{view.state}, recipe {view.recipe}", *view.alarms])) != self._said:
                self._said = text
                self.systemd.status(text)
                log.info("%s", text)


@contextlib.contextmanager
def live_page(settings: PageSettings, journal: Journal, station: Callable[[], Node]) -> Iterator[None]:
    """A page that cannot be served is no reason to stop cutting."""
    page = None
    if settings.enabled:
        try:
            page = LivePage(
                settings.host,
                settings.port,
                journal,
                status=lambda: station().view(),
                frame=lambda: station().scanner.latest_frame,
            )
            log.info("the live page is at %s", page.url)
        except (OSError, ValueError) as error:
            log.warning("no live page on %s:%d: %s", settings.host, settings.port, error)
    try:
        yield
    finally:
        if page:
            page.close()
