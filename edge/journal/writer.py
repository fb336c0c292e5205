"""The node's side of the journal. The loop hands boards over and never waits: two threads do the work.

One makes each board's picture, and the other writes. While the disk is slow or full, records wait in memory.
"""

import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from edge.cutting.rules import Rules
from edge.journal.picture import thumbnail
from edge.journal.store import Row, Store, set_aside
from edge.node.watching import JournalSettings
from edge.record import Record

MAX_WAITING = 1000  # boards; the oldest is then lost, and counted
MAX_WAITING_PICTURES = 100
MAX_RAW_BYTES = 50_000_000  # of pictures not yet reduced
PICTURE_PX = 3000
RECENT = 8
RETRY_S = 1.0

log = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class PendingRecord:
    """One board in the journal."""

    record: Record
    rules: Rules
    bgr: np.ndarray | None
    jpeg: bytes | None = None
    number: int | None = None  # once stored
    lost: bool = False


class Journal:
    def __init__(
        self,
        folder: Path,
        limit_mb: float = JournalSettings().limit_mb,
        on_stored: Callable[[Record], object] | None = None,
        before_write: Callable[[], object] | None = None,
    ) -> None:
        """The writing thread calls both hooks: `on_stored` once a new board is safe from a power cut."""
        self.stored = self.lost = 0
        self.fault = ""
        self.recent: tuple[PendingRecord, ...] = ()  # newest first; replaced whole, so any thread may read it
        self._folder, self._limit_mb, self._on_stored, self._before_write = folder, limit_mb, on_stored, before_write
        self._store: Store | None = None
        self._changed = threading.Condition()  # guards all that follows; never held over the disk or a picture
        self._to_paint: deque[PendingRecord] = deque()
        self._to_write: dict[PendingRecord, None] = {}  # in order
        self._writing: set[PendingRecord] = set()
        self._raw_bytes = 0
        self._closed = False
        self._retry = threading.Event()
        self._threads = [
            threading.Thread(target=work, name="journal", daemon=True) for work in (self._paint, self._write)
        ]
        for thread in self._threads:
            thread.start()

    def add(self, record: Record, rules: Rules, bgr: np.ndarray | None = None) -> PendingRecord:
        """`bgr` is the inspected picture or a reduced copy, and must not be written to afterwards."""
        with self._changed:
            if bgr is not None and (not bgr.size or (self._raw_bytes and self._raw_bytes + bgr.nbytes > MAX_RAW_BYTES)):
                bgr = None
            self._raw_bytes += 0 if bgr is None else bgr.nbytes
            self._to_paint.append(ticket := PendingRecord(record, rules, bgr))
            self._changed.notify_all()
        return ticket

    def update(self, ticket: PendingRecord, **fields: Any) -> None:
        with self._changed:
            ticket.record = replace(ticket.record, **fields)
            if not ticket.lost and ticket not in self._to_paint:
                self._to_write[ticket] = None
                self._changed.notify_all()

    def flush(self, timeout_s: float = 5.0) -> bool:
        """Wait until all is stored; False if the disk did not allow that in time."""
        self._retry.set()
        with self._changed:
            return self._changed.wait_for(lambda: not self._to_paint and not self._to_write, timeout_s)

    def close(self, timeout_s: float = 5.0) -> None:
        """Store what waits, if the disk allows that in time, and stop."""
        if not self._closed and not self.flush(timeout_s):
            log.error("journal: %d boards were not stored", len(self._to_paint) + len(self._to_write))
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._retry.set()
        for thread in self._threads:
            thread.join(min(timeout_s, 1.0))

    def _wait_for(self, queue: deque[PendingRecord] | dict[PendingRecord, None]) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: queue or self._closed)
            return not self._closed

    def _paint(self) -> None:
        while self._wait_for(self._to_paint):
            ticket = self._to_paint[0]
            if ticket.bgr is not None:
                try:
                    ticket.jpeg = thumbnail(ticket.bgr, ticket.record, PICTURE_PX)
                except Exception:  # No picture is worth the record, and all those after it.
                    log.exception("journal: a board's picture could not be made")
            with self._changed:
                self._raw_bytes -= 0 if ticket.bgr is None else ticket.bgr.nbytes
                ticket.bgr = None
                self._to_write[self._to_paint.popleft()] = None
                self.recent = (ticket, *self.recent[: RECENT - 1])
                self._shed()
                self._changed.notify_all()

    def _shed(self) -> None:
        """Bound the memory that a failed disk can cost."""
        if len(self._to_write) > MAX_WAITING_PICTURES:
            self.recent[-1].jpeg = None
            self.fault = self.fault or "the disk is too slow for the journal, which is leaving out pictures"
        while len(self._to_write) - len(self._writing) > MAX_WAITING:
            oldest = next(ticket for ticket in self._to_write if ticket not in self._writing)
            del self._to_write[oldest]
            oldest.lost = True
            self.lost += 1

    def _write(self) -> None:
        self._try_to_write()  # With nothing to store yet, this opens the file and so shows a fault at once.
        while self._wait_for(self._to_write):
            self._retry.clear()
            if not self._try_to_write():
                self._retry.wait(RETRY_S)
        if self._store:
            self._store.close()

    def _try_to_write(self) -> bool:
        try:
            if self._before_write:
                self._before_write()
            self._store = self._store or Store(self._folder, self._limit_mb)
            self._write_batch(self._store)
        except (OSError, sqlite3.Error) as error:
            fault = f"the journal cannot be written: {error}"
            if fault != self.fault:
                log.error("%s", fault)
            self.fault = fault
            self._mend(getattr(error, "sqlite_errorname", ""))
            return False
        finally:
            with self._changed:
                self._writing = set()
        return True

    def _write_batch(self, store: Store) -> None:
        batch: dict[PendingRecord, Row] = {}
        with self._changed:
            room = store.batch_bytes
            for ticket in self._to_write:
                # After a failure, records alone are tried: they may fit where pictures do not.
                jpeg = None if self.fault or ticket.number else ticket.jpeg
                batch[ticket] = Row(ticket.number, ticket.record, ticket.rules, jpeg)
                room -= len(jpeg or b"") + 4000
                if room < 0:
                    break
            self._writing = set(batch)
        numbers = store.write(list(batch.values()))
        for ticket, number in zip(batch, numbers, strict=True):
            if ticket.number is None and self._on_stored:
                self._on_stored(ticket.record)
            self.stored += ticket.number is None
            ticket.number = number
        with self._changed:
            self.fault = ""
            for ticket, row in batch.items():
                if ticket.record is row.record:  # Otherwise it changed meanwhile, and is written again.
                    del self._to_write[ticket]
            self._changed.notify_all()

    def _mend(self, error_name: str) -> None:
        try:
            if error_name == "SQLITE_FULL" and self._store:
                self._store.make_room()
                return
            if self._store:
                self._store.close()
                self._store = None
            if error_name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                log.error("the damaged journal is kept as %s, and a new one begun", set_aside(self._folder))
        except (OSError, sqlite3.Error) as error:
            log.debug("journal: not mended: %s", error)
