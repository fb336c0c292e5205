"""Narrow tables beside the records, so that a search or a sum need not read the records themselves.

They hold nothing that cannot be made again from the records, but for each board's `key` and `revision`.
"""

import secrets
import sqlite3
from collections.abc import Iterator

from edge.record import Record

SCHEMA = """
    CREATE TABLE IF NOT EXISTS board_index (
        number INTEGER PRIMARY KEY,
        key TEXT NOT NULL,  -- No board of another journal has it.
        revision INTEGER NOT NULL UNIQUE,  -- The latest change of any board has the highest.
        time_s REAL NOT NULL,
        board_id INTEGER,
        fate TEXT NOT NULL,
        waste_mm INTEGER NOT NULL,
        tags TEXT NOT NULL  -- ids from `tags`, as in ',3,17,'
    );
    CREATE INDEX IF NOT EXISTS boards_by_time ON board_index (time_s);
    CREATE TABLE IF NOT EXISTS tags (id INTEGER PRIMARY KEY, field TEXT NOT NULL, name TEXT NOT NULL,
        UNIQUE (field, name));
    CREATE TABLE IF NOT EXISTS made (
        number INTEGER, grade TEXT, pieces INTEGER, length_mm INTEGER, value REAL, volume_m3 REAL,
        without_volume INTEGER, PRIMARY KEY (number, grade)
    ) WITHOUT ROWID;
    CREATE TRIGGER IF NOT EXISTS forget_board AFTER DELETE ON boards BEGIN
        DELETE FROM board_index WHERE number = old.number;
        DELETE FROM made WHERE number = old.number;
    END;
"""
TAG_FIELDS = ("grade", "defect", "reason", "fate", "batch", "order")

_PUT_BOARD = """
    INSERT INTO board_index VALUES (?, ?, (SELECT ifnull(max(revision), 0) + 1 FROM board_index), ?, ?, ?, ?, ?)
    ON CONFLICT (number) DO UPDATE SET (revision, time_s, board_id, fate, waste_mm, tags) =
        (excluded.revision, excluded.time_s, excluded.board_id, excluded.fate, excluded.waste_mm, excluded.tags)
"""
_ADD_PIECE = """
    INSERT INTO made VALUES (?, ?, 1, ?, ?, ?, ?) ON CONFLICT (number, grade) DO UPDATE SET pieces = pieces + 1,
        length_mm = length_mm + excluded.length_mm, value = value + excluded.value,
        volume_m3 = volume_m3 + excluded.volume_m3, without_volume = without_volume + excluded.without_volume
"""


def index_board(db: sqlite3.Connection, number: int, record: Record) -> None:
    """Call this in the transaction that stores or changes the record."""
    ids = ",".join(str(tag_id(db, *tag) or _new_tag(db, *tag)) for tag in dict.fromkeys(tags_of(record)))
    board_id = None if record.board_id is None else int(record.board_id)  # SQLite stores numpy's integers as bytes.
    facts = record.time_s, board_id, record.fate, int(sum(record.made_waste_mm.values())), f",{ids},"
    db.execute(_PUT_BOARD, (number, secrets.token_hex(8), *facts))
    db.execute("DELETE FROM made WHERE number = ?", (number,))
    pieces = [
        (number, p.grade, int(p.end_mm - p.start_mm), p.value, p.volume_m3 or 0.0, not p.volume_m3)
        for p in record.made_pieces
    ]
    db.executemany(_ADD_PIECE, pieces)


def tags_of(record: Record) -> Iterator[tuple[str, str]]:
    """The words by which a board can be found, each with its field."""
    yield "fate", record.fate
    if record.batch:
        yield "batch", record.batch
    if record.withheld:
        yield "reason", str(record.withheld)
    yield from (("reason", cause) for cause in record.waste_mm)
    yield from (("defect", defect.kind) for defect in record.defects)
    for piece in record.pieces:
        yield "grade", piece.grade
        yield from (("reason", reason.limit) for reason in piece.held_back_by)
        if piece.order:
            yield "order", piece.order


def tag_id(db: sqlite3.Connection, field: str, name: str) -> int:
    """0 if no board has had this tag."""
    row = db.execute("SELECT id FROM tags WHERE field = ? AND name = ?", (field, name)).fetchone()
    return row[0] if row else 0


def _new_tag(db: sqlite3.Connection, field: str, name: str) -> int:
    return db.execute("INSERT INTO tags (field, name) VALUES (?, ?)", (field, name)).lastrowid or 0
