"""Opening and reading the journal's file: an SQLite database of boards, their pictures and their rules.

A board's number gives its order. No clock is trusted with that, since a Pi's steps at boot.
"""

import contextlib
import functools
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from edge.cutting.rules import Rules
from edge.errors import InputError
from edge.journal.schema import (
    DAMAGED,
    FORMAT,
    RECORDS,
    add_empty_tables,
    ask,
    bring_up_to_date,
    decode_record,
    format_of,
    wrong_format,
)
from edge.record import Record

FILE_NAME = "journal.sqlite"

_RULES_KEPT = 64  # while reading: each edit of a recipe is a new version
_LARGEST_NUMBER = 2**63 - 1

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    number: int
    record: Record
    rules: Rules


def journal_file(path: Path) -> Path:
    return path / FILE_NAME if path.is_dir() else path


def is_journal(path: Path) -> bool:
    """Whether this is meant as a journal or as a node's state folder."""
    return path.suffix == ".sqlite" or (path / FILE_NAME).is_file()


def read_journal(path: Path, after: int = 0) -> Iterator[Entry]:
    """Every board, oldest first, from a journal or its folder. A node may be writing to it meanwhile."""
    with reading(path) as db:
        newest, number, rules_of = ask(db, "SELECT max(number) FROM boards"), after, _rules_reader(db)
        # In short reads: a long one would keep the node from emptying its write-ahead log.
        query = f"{RECORDS} WHERE number > ? AND number <= ? ORDER BY number LIMIT 500"
        while rows := db.execute(query, (number, newest)).fetchall():
            for number, text in rows:
                if entry := _entry(path, number, text, rules_of):
                    yield entry


def read_board(path: Path, number: int) -> Entry | None:
    """The board with this number in the journal, which is not its id."""
    with reading(path) as db:
        rows = db.execute(f"{RECORDS} WHERE number = ?", (row_number(number),)).fetchall()
        return _entry(path, number, rows[0][1], _rules_reader(db)) if rows else None


def read_latest(path: Path, count: int) -> list[Entry]:
    """The last boards, oldest first."""
    with reading(path) as db:
        newest = ask(db, "SELECT max(number) FROM boards")
    return list(read_journal(path, newest - count))


def copy_journal(path: Path, target: Path) -> None:
    """The journal as it stands at one moment, though a node may be writing to it."""
    with reading(path) as db, contextlib.closing(sqlite3.connect(target)) as copy:
        db.backup(copy)


def read_picture(path: Path, number: int) -> bytes | None:
    with reading(path) as db:
        row = db.execute("SELECT jpeg FROM pictures WHERE number = ?", (row_number(number),)).fetchone()
    return row[0] if row else None


def row_number(number: int) -> int:
    """One that SQLite cannot hold becomes one that no row has."""
    return number if 0 <= number <= _LARGEST_NUMBER else -1


@contextlib.contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """It never changes the file. A journal of format 1 has the later tables empty, and no index."""
    file = journal_file(path)
    # SQLite makes a write-ahead log even to read. Where there is none, no node is writing, and it can do without.
    immutable = not os.access(file.parent, os.W_OK) and not os.access(f"{file}-wal", os.F_OK)
    with _opened(file, f"mode=ro&immutable={immutable:d}", "cannot be read as a journal") as db:
        if format_of(db) < FORMAT:
            add_empty_tables(db)
        yield db


@contextlib.contextmanager
def changing(path: Path) -> Iterator[sqlite3.Connection]:
    """One short transaction beside a running node, which waits for it. All of it is stored, or none."""
    with _opened(journal_file(path), "mode=rw", "the journal cannot be changed") as db:
        bring_up_to_date(db)
        db.execute("PRAGMA synchronous = FULL")
        with db:
            db.execute("BEGIN IMMEDIATE")
            yield db


@contextlib.contextmanager
def _opened(file: Path, options: str, failure: str) -> Iterator[sqlite3.Connection]:
    # Only SQLite may open the file. Closing it in any other way drops the locks of this process's writer, and
    # another process would then delete the write-ahead log that is still in use.
    if not os.access(file, os.R_OK):
        with contextlib.suppress(PermissionError):
            if not file.exists():
                raise InputError(f"{file}: no such journal{_one_below(file.parent)}")
        raise InputError(f"{file}: this user may not read it; run the command with sudo")
    if file.suffix == ".zip":
        raise InputError(f"{file}: unpack a backup first, with `sawline restore {file} --to FOLDER`")
    try:
        with contextlib.closing(sqlite3.connect(f"{file.resolve().as_uri()}?{options}", uri=True)) as db:
            if problem := wrong_format(db):
                raise InputError(f"{file}: {problem}")
            yield db
    except (sqlite3.Error, *DAMAGED) as error:
        raise InputError(f"{file}: {failure} ({error})") from None


def _one_below(folder: Path) -> str:
    """A restored backup has its journal one folder down."""
    return next((f"; there is one in {file.parent}" for file in folder.glob(f"*/{FILE_NAME}")), "")


def _rules_reader(db: sqlite3.Connection) -> Callable[[str], Rules]:
    @functools.lru_cache(_RULES_KEPT)
    def rules_of(version: str) -> Rules:
        found = db.execute("SELECT CAST(rules AS BLOB) FROM recipes WHERE version = ?", (version,)).fetchall()
        if not found:
            raise KeyError(version)
        return msgspec.json.decode(found[0][0], type=Rules)

    return rules_of


def _entry(path: Path, number: int, text: bytes, rules_of: Callable[[str], Rules]) -> Entry | None:
    try:
        record = decode_record(text)
        return Entry(number, record, rules_of(record.recipe_version))
    except (*DAMAGED, KeyError) as error:
        log.warning("%s: record %d is damaged, and left out (%s)", path, number, error)
        return None
