"""The node's side of the journal. The node hands boards over and never waits: two threads do the work.

One makes each board's picture, and the other writes. While the disk is slow or full, records wait in memory.
"""

import contextlib
import copy
import itertools
import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.board import Face
from edge.cutting.rules import Rules
from edge.errors import InputError
from edge.journal.disk import BoardRow, Store, encode, set_aside
from edge.journal.events import Event
from edge.journal.picture import NO_OTHERS, FacePictures, thumbnail
from edge.journal.schema import as_text
from edge.journal.settings import JournalSettings
from edge.journal.store import Entry, read_latest, read_picture
from edge.journal.working_pictures import StoredFace, bytes_of, stored_face
from edge.record import Record
from edge.vision.working_picture import WorkingPicture

MAX_WAITING = 1000  # boards; the oldest is then lost, and counted
MAX_WAITING_PICTURES = 100
MAX_RAW_BYTES = 50_000_000  # of pictures not yet reduced
MAX_RAW_WORKING_BYTES = 100_000_000  # The first board that waits may have more.
MAX_WAITING_WORKING_BYTES = 30_000_000  # as JPEG
MAX_WAITING_EVENTS = 1000
PICTURE_PX = 3000
RETRY_S = 1.0
_SHOWN_AT_A_SAW = 8  # The newest boards keep their pictures, even if the disk has failed.
_RECORD_BYTES = 4000  # about

WorkingPictures = Mapping[Face, WorkingPicture]
_NONE: WorkingPictures = MappingProxyType({})

log = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class PendingRecord:
    """One board on its way to the disk. Other modules only read it."""

    record: Record
    rules: Rules
    resumes: bool
    jpeg: bytes | None = None
    jpeg_stored: bool = False
    faces: Sequence[StoredFace] = ()  # until they are stored
    number: int | None = None  # once stored
    changes: int = 0
    lost: bool = False


class _Drawing(NamedTuple):
    pending: PendingRecord
    record: Record
    bgr: np.ndarray | None
    others: FacePictures
    working: WorkingPictures

    @property
    def small_bytes(self) -> int:
        return 0 if self.bgr is None else self.bgr.nbytes + sum(picture.nbytes for picture in self.others.values())

    @property
    def working_bytes(self) -> int:
        return sum(picture.bgr.nbytes for picture in self.working.values())


class Journal:
    def __init__(
        self,
        folder: Path,
        limit_mb: float = JournalSettings().limit_mb,
        open_store: Callable[[Path, float], Store] = Store,
    ) -> None:
        self.lost = 0
        self.fault = ""
        self._folder, self._limit_mb, self._open_store = folder, limit_mb, open_store
        self._store: Store | None = None
        self._changed = threading.Condition()  # guards all that follows; never held over the disk or a picture
        self._to_draw: deque[_Drawing] = deque()
        self._to_write: dict[PendingRecord, None] = {}  # in order
        self._writing: set[PendingRecord] = set()
        self._events: list[Event] = []
        self._raw_bytes = self._raw_working_bytes = 0
        self._closed = self._disk_failing = self._begun = False
        self._retry = threading.Event()
        self._threads = [
            threading.Thread(target=work, name="journal", daemon=True)
            for work in (self._draw_pictures, self._write_records)
        ]
        for thread in self._threads:
            thread.start()

    def add(
        self,
        record: Record,
        rules: Rules,
        bgr: np.ndarray | None = None,
        others: FacePictures = NO_OTHERS,
        working: WorkingPictures = _NONE,
        *,
        resumes: bool = False,
    ) -> PendingRecord:
        """`bgr` is the inspected picture or a reduced copy. No picture may be written to afterwards.

        A board that `resumes` was in view when the node started. It takes the place of one that was left in view.
        """
        pending = PendingRecord(record, rules, resumes)
        self.rewrite(pending, record, rules, bgr, others, working)
        return pending

    def rewrite(
        self,
        pending: PendingRecord,
        record: Record,
        rules: Rules,
        bgr: np.ndarray | None = None,
        others: FacePictures = NO_OTHERS,
        working: WorkingPictures = _NONE,
    ) -> None:
        drawing = _Drawing(pending, record, bgr if bgr is not None and bgr.size else None, others, working)
        with self._changed:
            if self._raw_bytes and self._raw_bytes + drawing.small_bytes > MAX_RAW_BYTES:
                drawing = drawing._replace(bgr=None, others=NO_OTHERS)
            if self._raw_working_bytes and self._raw_working_bytes + drawing.working_bytes > MAX_RAW_WORKING_BYTES:
                drawing = drawing._replace(working=_NONE)
            self._raw_bytes += drawing.small_bytes
            self._raw_working_bytes += drawing.working_bytes
            pending.record, pending.rules = record, rules
            self._to_draw.append(drawing)
            self._changed.notify_all()

    def note(self, event: Event) -> None:
        """Its details must be plain values, and must not be changed afterwards."""
        as_text(event.details)  # One that cannot be stored fails here, where it holds up no board.
        with self._changed:
            if len(self._events) < MAX_WAITING_EVENTS:
                self._events.append(event)
                self._changed.notify_all()

    def update(self, pending: PendingRecord, **fields: Any) -> None:
        self.rewrite(pending, replace(pending.record, **fields), pending.rules)

    def latest(self) -> list[Entry]:
        """The last stored boards, oldest first. It waits for the disk, so it is for a node that is starting."""
        self.flush()
        try:
            return read_latest(self._folder, MAX_WAITING)
        except InputError:  # There is none yet, or the writing thread will raise an alarm.
            return []

    def reopen(self, entry: Entry) -> PendingRecord:
        """Lets a board from before a restart be updated."""
        jpeg = None
        with contextlib.suppress(InputError):
            jpeg = read_picture(self._folder, entry.number)
        return PendingRecord(entry.record, entry.rules, False, jpeg, jpeg_stored=True, number=entry.number)

    def flush(self, timeout_s: float = 5.0) -> bool:
        """Wait until all is stored; False if the disk did not allow that in time."""
        self._retry.set()
        with self._changed:
            self._changed.notify_all()  # Ctrl-C may have come between a board and the call that wakes the threads.
            return self._changed.wait_for(lambda: not (self._to_draw or self._to_write or self._events), timeout_s)

    def close(self, timeout_s: float = 5.0) -> None:
        """Store what waits, if the disk allows that in time, and stop."""
        if not self._closed and not self.flush(timeout_s):
            log.error("journal: %d boards were not stored", len(self._to_draw) + len(self._to_write))
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._retry.set()
        for thread in self._threads:
            thread.join(min(timeout_s, 1.0))

    def _wait_for(self, work: Callable[[], object]) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: work() or self._closed)
            return not self._closed

    def _draw_pictures(self) -> None:
        while self._wait_for(lambda: self._to_draw):
            self._draw(self._to_draw[0])

    def _draw(self, drawing: _Drawing) -> None:
        pending, record, bgr, others, working = drawing
        jpeg, faces = None, []
        try:
            if bgr is not None:
                jpeg = thumbnail(bgr, record, PICTURE_PX, others)
            faces = [stored_face(face, picture, record.defects) for face, picture in working.items()]
        except Exception:  # The record is stored without it.
            log.exception("journal: a board's picture could not be made")
        with self._changed:
            self._to_draw.popleft()
            self._raw_bytes -= drawing.small_bytes
            self._raw_working_bytes -= drawing.working_bytes
            pending.jpeg = jpeg or pending.jpeg
            if faces and sum(bytes_of(each.faces) for each in self._to_write) < MAX_WAITING_WORKING_BYTES:
                pending.faces = () if pending.lost else faces
            pending.changes += 1
            if not pending.lost:
                self._to_write[pending] = None
            self._limit_memory()
            self._changed.notify_all()

    def _limit_memory(self) -> None:
        """Bound the memory that a failed disk can cost."""
        if len(self._to_write) > MAX_WAITING_PICTURES:
            next(itertools.islice(reversed(self._to_write), _SHOWN_AT_A_SAW, None)).jpeg = None
            self.fault = self.fault or "the disk is too slow for the journal, which is leaving out pictures"
            self._disk_failing = True
        while len(self._to_write) - len(self._writing) > MAX_WAITING:
            oldest = next(pending for pending in self._to_write if pending not in self._writing)
            self._give_up(oldest)

    def _give_up(self, pending: PendingRecord) -> None:
        del self._to_write[pending]
        pending.lost, pending.faces = True, ()
        self.lost += 1

    def _write_records(self) -> None:
        self._try_to_write()  # With nothing to store yet, this opens the file and so shows a fault at once.
        while self._wait_for(lambda: self._to_write or self._events):
            self._retry.clear()
            if not self._try_to_write():
                self._retry.wait(RETRY_S)
        if self._store:
            with contextlib.suppress(OSError, sqlite3.Error):  # The next start does it too.
                self._store.give_up_waiting()
            self._store.close()

    def _try_to_write(self) -> bool:
        try:
            self._store = self._store or self._open_store(self._folder, self._limit_mb)
            if not self._begun:
                self._store.give_up_waiting()
                self._begun = True
            self._write_batch(self._store)
        except Exception as error:  # Whatever it is, this thread must live to try again.
            fault = f"the journal cannot be written: {error}"
            if fault != self.fault:
                log.error("%s", fault)
            self.fault, self._disk_failing = fault, True
            self._recover(getattr(error, "sqlite_errorname", ""))
            return False
        finally:
            with self._changed:
                self._writing = set()
        return True

    def _write_batch(self, store: Store) -> None:
        batch: dict[PendingRecord, PendingRecord] = {}  # each, and a copy of it as it is now
        with self._changed:
            room = store.batch_bytes
            for pending in self._to_write:
                batch[pending] = now = copy.copy(pending)
                if self._disk_failing:  # Records alone may fit where pictures do not.
                    now.jpeg, now.faces, pending.faces = None, (), ()
                elif now.jpeg_stored:
                    now.jpeg = None
                room -= len(now.jpeg or b"") + bytes_of(now.faces) + _RECORD_BYTES
                if room < 0:
                    break
            self._writing, events = set(batch), self._events.copy()
        rows, fault = {}, ""
        for pending, now in batch.items():
            try:
                rows[pending] = BoardRow(now.number, now.resumes, *encode(now.record, now.rules), now.jpeg, now.faces)
            except Exception as error:  # It never will be stored, and must not hold up those after it.
                fault = f"a board's record could not be encoded: {error}"
                log.exception("journal: %s", fault)
                with self._changed:
                    self._give_up(pending)
        numbers = store.write(list(rows.values()), events)
        with self._changed:
            self.fault, self._disk_failing = fault, False
            del self._events[: len(events)]
            for (pending, row), number in zip(rows.items(), numbers, strict=True):
                pending.number = number
                pending.jpeg_stored |= bool(row.jpeg)
                if row.faces:
                    pending.faces = ()
                if pending.changes == batch[pending].changes:  # Otherwise it is written again.
                    del self._to_write[pending]
            self._changed.notify_all()

    def _recover(self, error_name: str) -> None:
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
