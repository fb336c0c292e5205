"""Finding boards in a node's journal, and summing them up, through the journal's index."""

import contextlib
import itertools
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from edge.journal.index import TAG_FIELDS, tag_id, tags_of
from edge.journal.schema import DAMAGED, FORMAT, decode_record, format_of
from edge.journal.store import Entry, read_journal, reading, row_number
from edge.record import Record
from edge.reports.board_summary import BoardSummary, summarise
from edge.reports.totals import Figures, Production, Yield

MOST_FOUND = 500
MOST_CHOICES = 200
_LARGEST_INTEGER = 2**63 - 1  # SQLite's


class Query(Struct, frozen=True, kw_only=True):
    """A board must meet all that is given."""

    board_id: int | None = None
    since_s: float | None = None
    until_s: float | None = None  # not included
    grade: str = ""  # of any of its pieces
    defect: str = ""
    reason: str = ""  # for a refusal, a lower grade or waste
    fate: str = ""
    batch: str = ""
    order: str = ""

    @property
    def tags(self) -> set[tuple[str, str]]:
        return {(field, name) for field in TAG_FIELDS if (name := getattr(self, field))}

    def matches(self, record: Record) -> bool:
        return (
            self.board_id in (None, record.board_id)
            and (self.since_s is None or self.since_s <= record.time_s)
            and (self.until_s is None or record.time_s < self.until_s)
            and not (self.tags and self.tags.difference(tags_of(record)))
        )


class Found(Struct, frozen=True, kw_only=True):
    boards: list[BoardSummary]  # newest first
    count: int  # on all pages
    next_before: int | None  # the `before` of the next page, if there is one


def find_boards(journal: Path, query: Query, before: int | None = None, limit: int = 50) -> Found:
    limit, before = max(min(limit, MOST_FOUND), 1), _LARGEST_INTEGER if before is None else row_number(before)
    with _snapshot(journal) as db:
        where, values = _condition(db, query)
        (count,) = db.execute(f"SELECT count(*) FROM board_index WHERE {where}", values).fetchone()
        page = f"SELECT number FROM board_index WHERE {where} AND number < ? ORDER BY number DESC LIMIT ?"
        rows = db.execute(
            f"SELECT number, CAST(record AS BLOB) FROM boards WHERE number IN ({page}) ORDER BY number DESC",
            (*values, before, limit + 1),
        ).fetchall()
    boards = []
    for number, text in rows[:limit]:
        with contextlib.suppress(*DAMAGED):  # A damaged record must not hide the rest.
            boards.append(summarise(number, decode_record(text)))
    return Found(boards=boards, count=count, next_before=rows[limit - 1][0] if rows[limit:] else None)


def figures(journal: Path, query: Query) -> Figures:
    production = Production()
    with _snapshot(journal) as db:
        where, values = _condition(db, query)
        by_fate = f"SELECT fate, count(*), sum(waste_mm) FROM board_index WHERE {where} GROUP BY fate"
        for fate, count, waste_mm in db.execute(by_fate, values):
            production.fates[fate] = count
            production.lost_mm += waste_mm
        by_grade = f"""
            SELECT grade, sum(pieces), sum(length_mm), sum(value), sum(volume_m3), sum(without_volume)
            FROM board_index CROSS JOIN made USING (number) WHERE {where} GROUP BY grade
        """
        for grade, *sums in db.execute(by_grade, values):
            production.by_grade[grade] = Yield(*sums)
    return production.figures()


def entries_matching(journal: Path, query: Query) -> Iterator[Entry]:
    """Oldest first. The index, where a journal has one, only says which records need not be read."""
    first, last = 1, _LARGEST_INTEGER
    with _snapshot(journal) as db:
        if format_of(db) == FORMAT:
            where, values = _condition(db, query)
            span = f"SELECT ifnull(min(number), 1), ifnull(max(number), 0) FROM board_index WHERE {where}"
            first, last = db.execute(span, values).fetchone()
    entries = itertools.takewhile(lambda entry: entry.number <= last, read_journal(journal, first - 1))
    return (entry for entry in entries if query.matches(entry.record))


def last_revision(journal: Path) -> int:
    """It changes whenever any board does."""
    with reading(journal) as db:
        return int(db.execute("SELECT ifnull(max(revision), 0) FROM board_index").fetchone()[0])


def last_finished(journal: Path) -> int | None:
    """The number of the latest board that has passed and been decided."""
    query = "SELECT number FROM board_index WHERE fate NOT IN ('unfinished', 'never_came') ORDER BY number DESC LIMIT 1"
    with reading(journal) as db:
        return next((number for (number,) in db.execute(query)), None)


def neighbours(journal: Path, number: int) -> tuple[int | None, int | None]:
    """The numbers of the boards before and after this one."""
    query = (
        "SELECT (SELECT max(number) FROM boards WHERE number < :n), (SELECT min(number) FROM boards WHERE number > :n)"
    )
    with reading(journal) as db:
        return db.execute(query, {"n": row_number(number)}).fetchone()


def search_choices(journal: Path) -> dict[str, list[str]]:
    """For each of a query's fields, the names that boards have had. Of very many, these are the newest."""
    newest = f"SELECT name FROM tags WHERE field = ? ORDER BY id DESC LIMIT {MOST_CHOICES}"
    with _snapshot(journal) as db:
        return {field: sorted(name for (name,) in db.execute(newest, (field,))) for field in TAG_FIELDS}


@contextlib.contextmanager
def _snapshot(journal: Path) -> Iterator[sqlite3.Connection]:
    """All that is read shows one moment, though the node goes on writing."""
    with reading(journal) as db:
        db.execute("BEGIN")
        yield db


def _condition(db: sqlite3.Connection, query: Query) -> tuple[str, list[float | str]]:
    board_id = None if query.board_id is None else row_number(query.board_id)
    asked = ("board_id = ?", board_id), ("time_s >= ?", query.since_s), ("time_s < ?", query.until_s)
    terms: list[tuple[str, float | str]] = [(term, value) for term, value in asked if value is not None]
    terms += [("instr(tags, ?)", f",{tag_id(db, *tag)},") for tag in query.tags]
    return " AND ".join(term for term, _ in terms) or "TRUE", [value for _, value in terms]
