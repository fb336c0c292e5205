"""The node's own connection to the journal's file, which stores boards and keeps the file within its limit."""

import contextlib
import itertools
import shutil
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from edge.cutting.rules import Rules
from edge.journal import space
from edge.journal.doubt import doubt_of
from edge.journal.events import Event, put_event
from edge.journal.index import index_board
from edge.journal.schema import (
    DAMAGED,
    PAGE_BYTES,
    RECORDS,
    as_text,
    ask,
    bring_up_to_date,
    decode_record,
    wrong_format,
)
from edge.journal.store import FILE_NAME
from edge.journal.working_pictures import StoredFace, bytes_of
from edge.record import UNFINISHED, WAITING, Record

LEAVE_FREE_BYTES = 200_000_000  # of the disk, which working pictures never take

_LOG_SHARE, _MOST_LOG_PAGES = 20, 1000  # The write-ahead log is emptied at 1/20 of the limit, or at this size.
_SPARE_SHARE, _MOST_SPARE_PAGES = 4, 10_000  # It may grow further while someone reads, so 1/4 is left for it.
_OVER_LIMIT = 1.05
_PAGES_TO_FREE = 100
_MOST_OPEN_BOARDS = 1000
_PICTURES_IN_SPARE = 0.75
_UPDATE = "UPDATE boards SET record = ? WHERE number = ?"
# A damaged copy is mended by the next board of that recipe.
_STORE_RULES = """
    INSERT INTO recipes VALUES (?, ?) ON CONFLICT (version) DO UPDATE SET rules = excluded.rules
    WHERE rules != excluded.rules
"""


class BoardRow(NamedTuple):
    number: int | None  # None for a new board
    resumes: bool  # It takes the place of the last board, if that was left in view.
    record: Record
    record_json: str
    rules_json: str
    jpeg: bytes | None = None
    faces: Sequence[StoredFace] = ()


def encode(record: Record, rules: Rules) -> tuple[Record, str, str]:
    """For a `BoardRow`: the record as a reader will have it, with no numbers of numpy's, and the two texts."""
    text = as_text(record.to_json())
    return decode_record(text), text, as_text({field: getattr(rules, field) for field in Rules.__struct_fields__})


class Store:
    """For one thread. Every method can raise OSError or sqlite3.Error."""

    def __init__(self, folder: Path, limit_mb: float) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        limit_pages = int(limit_mb * 1e6 / PAGE_BYTES)
        log_pages = min(limit_pages // _LOG_SHARE, _MOST_LOG_PAGES)
        self._spare_bytes = PAGE_BYTES * min(limit_pages // _SPARE_SHARE, _MOST_SPARE_PAGES)
        self._most_bytes = PAGE_BYTES * limit_pages - self._spare_bytes
        self.batch_bytes = log_pages * PAGE_BYTES
        self._folder, self._limit_noted = folder, False
        self._db = sqlite3.connect(folder / FILE_NAME)
        try:
            bring_up_to_date(self._db)
            if problem := wrong_format(self._db):
                raise OSError(problem)
            # Some builds of SQLite write zeros over all that is deleted, which would double the wear of a card.
            self._db.executescript(f"""
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = FULL;
                PRAGMA secure_delete = OFF;
                PRAGMA wal_autocheckpoint = {log_pages};
                PRAGMA journal_size_limit = {self.batch_bytes};
            """)
        except BaseException:
            self._db.close()
            raise

    def write(self, rows: Sequence[BoardRow], events: Sequence[Event] = ()) -> list[int]:
        """Store all of the rows or none, and give their numbers. Once this returns, a power cut cannot lose them."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")  # The page's process may write too.
            if not self._limit_noted:
                self._db.execute("INSERT OR REPLACE INTO space VALUES ('limit', ?)", (self._most_bytes,))
            numbers = [self._put(row) for row in rows]
            for event in events:
                put_event(self._db, event)
            self._shrink_to(self._most_bytes)
        self._limit_noted = True
        if self._bytes("page_count") > self._most_bytes * _OVER_LIMIT:  # The limit has been lowered.
            with contextlib.suppress(sqlite3.OperationalError):  # The rows are stored, and must not be offered again.
                self._db.executescript("PRAGMA incremental_vacuum(1000)")
        return numbers

    def give_up_waiting(self) -> None:
        """For results that were on their way when a node stopped. Nobody can tell whether they arrived."""
        query = f"{RECORDS} WHERE number > (SELECT max(number) FROM boards) - ? AND instr(record, ?)"
        with self._db:
            for number, text in self._db.execute(query, (_MOST_OPEN_BOARDS, as_text(WAITING))).fetchall():
                with contextlib.suppress(*DAMAGED):
                    if (record := decode_record(text)).delivery == WAITING:
                        record = replace(record, delivery="unconfirmed")
                        self._db.execute(_UPDATE, (as_text(record.to_json()), number))
                        index_board(self._db, number, record)

    def make_room(self) -> None:
        """On a full disk, free some of the file's own pages for records, at the cost of pictures."""
        self._db.execute("PRAGMA wal_checkpoint")
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            while self._bytes("freelist_count") < _PAGES_TO_FREE * PAGE_BYTES and (
                space.forget_working_pictures(self._db) or space.forget_picture(self._db)
            ):
                pass

    def close(self) -> None:
        self._db.close()

    def _put(self, row: BoardRow) -> int:
        self._db.execute(_STORE_RULES, (row.record.recipe_version, row.rules_json))
        if number := row.number or (row.resumes and self._left_in_view()):
            if not self._db.execute(_UPDATE, (row.record_json, number)).rowcount:
                return number  # It was forgotten while it waited at a saw.
        else:
            number = self._db.execute("INSERT INTO boards (record) VALUES (?)", (row.record_json,)).lastrowid or 0
        index_board(self._db, number, row.record)
        if row.jpeg:
            self._db.execute("DELETE FROM pictures WHERE number = ?", (number,))
            self._db.execute("INSERT INTO pictures VALUES (?, ?)", (number, row.jpeg))
        if row.faces:
            self._put_faces(number, row.record, row.faces)
        return number

    def _put_faces(self, number: int, record: Record, faces: Sequence[StoredFace]) -> None:
        size, is_kept = bytes_of(faces), ask(self._db, "SELECT 1 FROM kept WHERE number = ?", number)
        # The log holds them too, and cannot be emptied during a long read such as a backup.
        if is_kept or self._log_bytes() + size > _PICTURES_IN_SPARE * self._spare_bytes:
            return
        # Room is made first, so that the pictures take the pages of older ones and the file does not grow.
        self._shrink_to(self._most_bytes - size)
        if shutil.disk_usage(self._folder).free < LEAVE_FREE_BYTES:
            while self._bytes("freelist_count") < size:
                if not space.forget_working_pictures(self._db):
                    return
        if not ask(self._db, "SELECT 1 FROM boards WHERE number = ?", number):
            return
        kept = number, space.LATEST, number, size, not record.graded, doubt_of(record)
        self._db.execute("INSERT INTO kept VALUES (?, ?, ?, ?, ?, ?)", kept)
        rows = ((number, str(face.layout.face), as_text(face.layout), face.jpeg, face.patches) for face in faces)
        self._db.executemany("INSERT INTO working_pictures VALUES (?, ?, ?, ?, ?)", rows)

    def _left_in_view(self) -> int:
        """The number of the last board that passed, if the node stopped before it knew its length; otherwise 0."""
        latest = self._db.execute(f"{RECORDS} ORDER BY number DESC LIMIT 100").fetchall()
        for number, text in latest:
            with contextlib.suppress(*DAMAGED):
                if (record := decode_record(text)).passed:
                    return number if record.status == UNFINISHED and not record.length_mm else 0
        return 0

    def _shrink_to(self, most_bytes: int) -> None:
        while (used := self._bytes("page_count") - self._bytes("freelist_count")) > most_bytes:
            if not space.forget_something(self._db, used):
                return

    def _log_bytes(self) -> int:
        try:
            return (self._folder / f"{FILE_NAME}-wal").stat().st_size
        except FileNotFoundError:
            return 0

    def _bytes(self, pages: str) -> int:
        return PAGE_BYTES * ask(self._db, f"PRAGMA {pages}")


def set_aside(folder: Path) -> Path:
    """Move a damaged journal out of the way, under a name that is not taken."""
    names = (folder / f"damaged-{n}-{FILE_NAME}" for n in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            (folder / (FILE_NAME + suffix)).rename(f"{kept}{suffix}")
    return kept
