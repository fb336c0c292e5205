"""What happened at a node beside its boards, such as alarms and changes. Each kind is a list of its own."""

import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from edge.errors import InputError
from edge.journal.schema import as_text
from edge.journal.store import changing, reading, row_number

MAX_EVENT_BYTES = 1_000_000
ALARM_EVENT = "alarm"  # the kind for the start or the end of an alarm


class Event(NamedTuple):
    kind: str
    time_s: float  # wall clock
    details: dict[str, Any]  # plain values
    id: int = 0  # once stored; a later event has a higher one


def add_event(path: Path, event: Event) -> int:
    """Store it now, and give its id. A node's own threads use `Journal.note`, which never waits."""
    if len(as_text(event.details)) > MAX_EVENT_BYTES:
        raise InputError(f"the journal holds no event of more than {MAX_EVENT_BYTES} bytes")
    with changing(path) as db:
        return put_event(db, event)


def put_event(db: sqlite3.Connection, event: Event) -> int:
    row = event.kind, event.time_s, as_text(event.details)
    return db.execute("INSERT INTO events (kind, time_s, details) VALUES (?, ?, ?)", row).lastrowid or 0


def read_events(path: Path, kind: str, before: int | None = None, most: int = 100) -> list[Event]:
    """Newest first. With `before`, only those that have a lower id."""
    below = 2**62 if before is None else row_number(before)
    return _read(path, "WHERE kind = ? AND id < ? ORDER BY id DESC LIMIT ?", kind, below, most)


def read_events_after(path: Path, kind: str, after: int, most: int) -> list[Event]:
    """Oldest first."""
    return _read(path, "WHERE kind = ? AND id > ? ORDER BY id LIMIT ?", kind, row_number(after), most)


def read_event(path: Path, event_id: int) -> Event | None:
    return next(iter(_read(path, "WHERE id = ?", row_number(event_id))), None)


def _read(path: Path, which: str, *values: object) -> list[Event]:
    with reading(path) as db:
        rows = db.execute(f"SELECT kind, time_s, CAST(details AS BLOB), id FROM events {which}", values).fetchall()
        return [Event(kind, time_s, msgspec.json.decode(text, type=dict), id_) for kind, time_s, text, id_ in rows]
