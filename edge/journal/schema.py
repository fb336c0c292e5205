"""The journal's tables, and the step from format 1 to format 2.

Format 2 only adds tables. The records, pictures and rules of format 1 are never written again.
"""

import contextlib
import sqlite3
from typing import Any

import msgspec

from edge.board import Face
from edge.journal import index
from edge.record import Record

FORMAT = 2
PAGE_BYTES = 4096
# As bytes, or one damaged letter would fail the whole query.
RECORDS = "SELECT number, CAST(record AS BLOB) FROM boards"
DAMAGED = msgspec.DecodeError, UnicodeDecodeError

_FIRST_TABLES = """
    CREATE TABLE IF NOT EXISTS boards (number INTEGER PRIMARY KEY AUTOINCREMENT, record TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS pictures (number INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS recipes (version TEXT PRIMARY KEY, rules TEXT NOT NULL);
"""
_ADDED_TABLES = """
    CREATE TABLE IF NOT EXISTS working_pictures (
        number INTEGER, face TEXT, layout TEXT NOT NULL, jpeg BLOB NOT NULL, patches BLOB NOT NULL,
        PRIMARY KEY (number, face)
    );
    -- A row for each board that has working pictures. The lowest rank of a pool goes first.
    CREATE TABLE IF NOT EXISTS kept (
        number INTEGER PRIMARY KEY, pool TEXT NOT NULL, rank REAL NOT NULL, bytes INTEGER NOT NULL,
        refused INTEGER NOT NULL, doubt REAL NOT NULL
    );
    CREATE TABLE IF NOT EXISTS corrections (
        id INTEGER PRIMARY KEY AUTOINCREMENT, number INTEGER NOT NULL, correction TEXT NOT NULL
    );
    CREATE TABLE IF NOT EXISTS events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, time_s REAL NOT NULL, details TEXT NOT NULL
    );
    -- The bytes in each pool, and under 'limit' the most that all may have.
    CREATE TABLE IF NOT EXISTS space (pool TEXT PRIMARY KEY, bytes INTEGER NOT NULL);
"""
_INDICES = """
    CREATE INDEX IF NOT EXISTS kept_by_rank ON kept (pool, rank);
    CREATE INDEX IF NOT EXISTS corrections_by_board ON corrections (number);
    CREATE INDEX IF NOT EXISTS events_by_kind ON events (kind, id);
    INSERT OR IGNORE INTO space SELECT 'pictures', ifnull(sum(length(jpeg)), 0) FROM pictures;
"""
# For each table, the pool that a row belongs to and its bytes.
_COUNTED = {
    "pictures": ("'pictures'", "length(ROW.jpeg)"),
    "kept": ("ROW.pool", "ROW.bytes"),
    "events": ("'events:' || ROW.kind", "length(ROW.details) + 60"),
}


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


def as_text(value: object) -> str:
    return msgspec.json.encode(value).decode()


def ask(db: sqlite3.Connection, query: str, *values: object) -> int:
    """The one number that a query gives, or 0."""
    row = db.execute(query, values).fetchone()
    return (row and row[0]) or 0


def format_of(db: sqlite3.Connection) -> int:
    return ask(db, "PRAGMA user_version")


def wrong_format(db: sqlite3.Connection) -> str:
    found = format_of(db)
    return "" if 1 <= found <= FORMAT else f"the journal has format {found}, and this sawline reads 1 to {FORMAT}"


def bring_up_to_date(db: sqlite3.Connection) -> None:
    """Make the tables that an empty file or an older journal lacks. A power cut leaves all of them or none."""
    if format_of(db) >= FORMAT:
        return
    if not format_of(db):
        db.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL;")
    with db:
        db.executescript("BEGIN IMMEDIATE;" + _FIRST_TABLES + _ADDED_TABLES + _INDICES + _triggers() + index.SCHEMA)
        for number, text in db.execute(RECORDS):
            with contextlib.suppress(*DAMAGED):
                index.index_board(db, number, decode_record(text))
        db.execute(f"PRAGMA user_version = {FORMAT}")


def add_empty_tables(db: sqlite3.Connection) -> None:
    """Lets a journal of format 1 be read like any other, with no change to its file."""
    db.execute("PRAGMA temp_store = MEMORY")
    db.executescript(_ADDED_TABLES.replace("CREATE TABLE", "CREATE TEMP TABLE"))


def _triggers() -> str:
    """They keep `space` true, whichever process writes."""
    script = ""
    for table, (pool, size) in _COUNTED.items():
        count = f"INSERT INTO space VALUES ({pool}, SIGN({size}))"
        count += " ON CONFLICT (pool) DO UPDATE SET bytes = bytes + excluded.bytes;"
        add, take = count.replace("ROW", "new").replace("SIGN", "+"), count.replace("ROW", "old").replace("SIGN", "-")
        for change, body in ("INSERT", add), ("DELETE", take), ("UPDATE", take + add):
            script += f"CREATE TRIGGER IF NOT EXISTS count_{table}_{change} AFTER {change} ON {table} BEGIN {body} END;"
    return script
