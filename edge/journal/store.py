"""The journal's file: an SQLite database of boards, their pictures and the rules that they were cut by.

A board's number gives its order. No clock is trusted with that, since a Pi's steps at boot.
"""

import contextlib
import functools
import itertools
import logging
import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from edge.board import Face
from edge.cutting.rules import Rules
from edge.errors import InputError
from edge.record import UNFINISHED, Record

FILE_NAME = "journal.sqlite"
FORMAT = 1

_PAGE_BYTES = 4096
_LOG_SHARE, _MOST_LOG_PAGES = 20, 1000  # The write-ahead log is emptied at 1/20 of the limit, or at this size.
_SPARE_SHARE, _MOST_SPARE_PAGES = 4, 10_000  # It may grow further while someone reads, so 1/4 is left for it.
_OVER_LIMIT = 1.05
_PAGES_TO_FREE = 100
_RULES_KEPT = 64  # while reading: each edit of a recipe is a new version
_SCHEMA = f"""
    PRAGMA page_size = {_PAGE_BYTES};
    PRAGMA auto_vacuum = INCREMENTAL;
    BEGIN;
    CREATE TABLE IF NOT EXISTS boards (number INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS pictures (number INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS recipes (version TEXT PRIMARY KEY, rules TEXT NOT NULL);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
# As bytes, or one damaged letter would fail the whole query.
_RECORDS = "SELECT number, CAST(record AS BLOB) FROM boards"
# A damaged copy is mended by the next board of that recipe.
_STORE_RULES = """
    INSERT INTO recipes VALUES (?, ?) ON CONFLICT (version) DO UPDATE SET rules = excluded.rules
    WHERE rules != excluded.rules
"""

log = logging.getLogger(__name__)


class BoardRow(NamedTuple):
    number: int | None  # None for a new board
    resumes: bool  # It takes the place of the last board, if that was left in view.
    record_json: str
    recipe_version: str
    rules_json: str
    jpeg: bytes | None


def encode(record: Record, rules: Rules) -> tuple[str, str, str]:
    """The three texts of a `BoardRow`."""
    fields = {field: getattr(rules, field) for field in Rules.__struct_fields__}
    return _text(record.to_json()), record.recipe_version, _text(fields)


def decode_record(stored: str | bytes) -> Record:
    """In the records of 0.1.0, a defect's `face` is a count of nodes, each of which saw the opposite face."""
    with contextlib.suppress(msgspec.ValidationError):
        return msgspec.json.decode(stored, type=Record)
    fields = msgspec.json.decode(stored, type=dict)
    for key in ("defects", "rejected"):
        for defect in msgspec.convert(fields.get(key, ()), list[Any]):
            if isinstance(defect, dict) and isinstance(nodes_back := defect.get("face"), int):
                defect |= {"face": Face.BOTTOM if nodes_back % 2 else Face.TOP, "nodes_back": nodes_back}
    return msgspec.convert(fields, Record)


class Entry(NamedTuple):
    number: int
    record: Record
    rules: Rules


class Store:
    """For one thread. Every method can raise OSError or sqlite3.Error."""

    def __init__(self, folder: Path, limit_mb: float) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        limit_pages = int(limit_mb * 1e6 / _PAGE_BYTES)
        log_pages = min(limit_pages // _LOG_SHARE, _MOST_LOG_PAGES)
        self._most_pages = limit_pages - min(limit_pages // _SPARE_SHARE, _MOST_SPARE_PAGES)
        self.batch_bytes = log_pages * _PAGE_BYTES
        self._db = sqlite3.connect(folder / FILE_NAME)
        try:
            if not self._ask("PRAGMA user_version"):
                self._db.executescript(_SCHEMA)
            if problem := _wrong_format(self._db):
                raise OSError(problem)
            self._db.executescript(f"""
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = FULL;
                PRAGMA wal_autocheckpoint = {log_pages};
                PRAGMA journal_size_limit = {self.batch_bytes};
            """)
        except BaseException:
            self._db.close()
            raise

    def write(self, rows: Sequence[BoardRow]) -> list[int]:
        """Store all of the rows or none, and give their numbers. Once this returns, a power cut cannot lose them."""
        with self._db:
            numbers = [self._put(row) for row in rows]
            while self._used_pages() > self._most_pages and self._forget_oldest():
                pass
        if self._ask("PRAGMA page_count") > self._most_pages * _OVER_LIMIT:  # The limit has been lowered.
            with contextlib.suppress(sqlite3.OperationalError):  # The rows are stored, and must not be offered again.
                self._db.executescript("PRAGMA incremental_vacuum(1000)")
        return numbers

    def make_room(self) -> None:
        """On a full disk, free some of the file's own pages for records, at the cost of the oldest pictures."""
        self._db.execute("PRAGMA wal_checkpoint")
        with self._db:
            while self._ask("PRAGMA freelist_count") < _PAGES_TO_FREE and self._delete_first("pictures"):
                pass

    def close(self) -> None:
        self._db.close()

    def _put(self, row: BoardRow) -> int:
        self._db.execute(_STORE_RULES, (row.recipe_version, row.rules_json))
        if number := row.number or (row.resumes and self._left_in_view()):
            self._db.execute("UPDATE boards SET record = ? WHERE number = ?", (row.record_json, number))
        else:
            number = self._db.execute("INSERT INTO boards (record) VALUES (?)", (row.record_json,)).lastrowid or 0
        if row.jpeg:
            self._db.execute("INSERT OR REPLACE INTO pictures VALUES (?, ?)", (number, row.jpeg))
        return number

    def _left_in_view(self) -> int:
        """The number of the last board that passed, if the node stopped before it knew its length; otherwise 0."""
        latest = self._db.execute(f"{_RECORDS} ORDER BY number DESC LIMIT 100").fetchall()
        for number, text in latest:
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
                if (record := decode_record(text)).passed:
                    return number if record.status == UNFINISHED and not record.length_mm else 0
        return 0

    def _forget_oldest(self) -> bool:
        """Pictures have about half of the space, so a record outlives its picture."""
        oldest, newest = (self._ask(f"SELECT {end}(number) FROM pictures") for end in ("min", "max"))
        usual_bytes = self._ask(
            "SELECT avg(length(jpeg)) FROM (SELECT jpeg FROM pictures ORDER BY number DESC LIMIT 20)"
        )
        over_half = (newest - oldest) * usual_bytes > self._most_pages * _PAGE_BYTES / 2
        if over_half or oldest == self._ask("SELECT min(number) FROM boards"):
            return self._delete_first("pictures")
        return self._delete_first("boards")

    def _delete_first(self, table: str) -> bool:
        return self._db.execute(f"DELETE FROM {table} WHERE number = (SELECT min(number) FROM {table})").rowcount > 0

    def _used_pages(self) -> int:
        return self._ask("PRAGMA page_count") - self._ask("PRAGMA freelist_count")

    def _ask(self, query: str) -> int:
        return self._db.execute(query).fetchone()[0] or 0


def set_aside(folder: Path) -> Path:
    """Move a damaged journal out of the way, under a name that is not taken."""
    names = (folder / f"damaged-{n}-{FILE_NAME}" for n in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            (folder / (FILE_NAME + suffix)).rename(f"{kept}{suffix}")
    return kept


def read_journal(path: Path, after: int = 0) -> Iterator[Entry]:
    """Every board, oldest first, from a journal or its folder. A node may be writing to it meanwhile."""
    with _reading(path) as db:
        newest, number = db.execute("SELECT max(number) FROM boards").fetchone()[0], after

        @functools.lru_cache(_RULES_KEPT)
        def rules_of(version: str) -> Rules:
            found = db.execute("SELECT CAST(rules AS BLOB) FROM recipes WHERE version = ?", (version,)).fetchall()
            if not found:
                raise KeyError(version)
            return msgspec.json.decode(found[0][0], type=Rules)

        # In short reads: a long one would keep the node from emptying its write-ahead log.
        query = f"{_RECORDS} WHERE number > ? AND number <= ? ORDER BY number LIMIT 500"
        while rows := db.execute(query, (number, newest)).fetchall():
            for number, text in rows:
                try:
                    record = decode_record(text)
                    yield Entry(number, record, rules_of(record.recipe_version))
                except (msgspec.DecodeError, UnicodeDecodeError, KeyError) as error:
                    log.warning("%s: record %d is damaged, and left out (%s)", path, number, error)


def read_latest(path: Path, count: int) -> list[Entry]:
    """The last boards, oldest first."""
    with _reading(path) as db:
        newest = db.execute("SELECT max(number) FROM boards").fetchone()[0] or 0
    return list(read_journal(path, newest - count))


def copy_journal(path: Path, target: Path) -> None:
    """The journal as it stands at one moment, though a node may be writing to it."""
    with _reading(path) as db, contextlib.closing(sqlite3.connect(target)) as copy:
        db.backup(copy)


def read_picture(path: Path, number: int) -> bytes | None:
    with _reading(path) as db:
        row = db.execute("SELECT jpeg FROM pictures WHERE number = ?", (number,)).fetchone()
    return row[0] if row else None


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    file = path / FILE_NAME if path.is_dir() else path
    try:
        with contextlib.closing(sqlite3.connect(_read_only_uri(file), uri=True)) as db:
            if problem := _wrong_format(db):
                raise InputError(f"{file}: {problem}")
            yield db
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise InputError(f"{file}: cannot be read as a journal ({error})") from None


def _read_only_uri(file: Path) -> str:
    try:
        file.open("rb").close()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{file}: no such journal") from None
    except PermissionError:
        raise InputError(f"{file}: this user may not read it; run the command with sudo") from None
    # SQLite makes a write-ahead log even to read. Where there is none, no node is writing, and it can do without.
    immutable = not os.access(file.parent, os.W_OK) and not Path(f"{file}-wal").exists()
    return f"{file.resolve().as_uri()}?mode=ro&immutable={immutable:d}"


def _wrong_format(db: sqlite3.Connection) -> str:
    (found,) = db.execute("PRAGMA user_version").fetchone()
    return "" if found == FORMAT else f"the journal has format {found}, and this sawline reads format {FORMAT}"


def _text(value: object) -> str:
    return msgspec.json.encode(value).decode()
