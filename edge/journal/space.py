"""What a full journal forgets first.

Each pool has a share of the space that corrected boards leave. While there is room, any pool may grow. When there
is none, the pool that is furthest over its share gives way.
"""

import math
import sqlite3

from edge.journal.schema import ask

RECORDS, PICTURES = "records", "pictures"
LATEST, REFUSED, UNSURE, CORRECTED = "latest", "refused", "unsure", "corrected"  # the pools of working pictures
WORKING_SHARES = {LATEST: 0.2, UNSURE: 0.1, REFUSED: 0.05}
MOST_CORRECTED = 0.5  # of the limit; then no more boards can be corrected

_SHARES = {RECORDS: 0.49, PICTURES: 0.15, **WORKING_SHARES}
_EVENTS, _EVENTS_SHARE = "events:", 0.005  # for each kind, so that many alarms do not push out the changes
_HALF_LIFE_BOARDS = 20_000  # A board this much older must be twice as unsure to stay.
_LEAST_DOUBT = 1e-6


def bytes_by_pool(db: sqlite3.Connection) -> dict[str, int]:
    return dict(db.execute("SELECT pool, bytes FROM space"))


def move(db: sqlite3.Connection, number: int, pool: str, rank: float) -> None:
    db.execute("UPDATE kept SET pool = ?, rank = ? WHERE number = ?", (pool, rank, number))


def forget_something(db: sqlite3.Connection, used_bytes: int) -> bool:
    """One step towards a smaller journal. False if only the newest record is left."""
    held = {pool: size for pool, size in bytes_by_pool(db).items() if size and pool != "limit"}
    held[RECORDS] = used_bytes - sum(held.values())
    held.pop(CORRECTED, None)
    fullest_first = sorted(held, key=lambda pool: -held[pool] / _SHARES.get(pool, _EVENTS_SHARE))
    return any(_forget_from(db, pool) for pool in fullest_first) or _forget_corrected(db)


def forget_working_pictures(db: sqlite3.Connection) -> bool:
    """One step, among the boards that nobody has corrected."""
    held = bytes_by_pool(db)
    fullest_first = sorted(WORKING_SHARES, key=lambda pool: -held.get(pool, 0) / WORKING_SHARES[pool])
    return any(_forget_from(db, pool) for pool in fullest_first)


def forget_picture(db: sqlite3.Connection) -> bool:
    return _delete(db, "pictures", ask(db, _oldest_not_kept("pictures")))


def drop_working_pictures(db: sqlite3.Connection, number: int) -> None:
    _delete(db, "working_pictures", number)
    _delete(db, "kept", number)


def _forget_from(db: sqlite3.Connection, pool: str) -> bool:
    if pool == RECORDS:
        return _forget_board(db, ask(db, _oldest_not_kept("boards")))
    if pool == PICTURES:
        return forget_picture(db)
    if pool.startswith(_EVENTS):
        query = "DELETE FROM events WHERE id = (SELECT min(id) FROM events WHERE kind = ?)"
        return db.execute(query, (pool.removeprefix(_EVENTS),)).rowcount > 0
    first = db.execute("SELECT number, refused, doubt FROM kept WHERE pool = ? ORDER BY rank LIMIT 1", (pool,))
    for number, refused, doubt in first.fetchall():
        if pool != LATEST:
            drop_working_pictures(db, number)
        elif refused:
            move(db, number, REFUSED, number)
        else:
            move(db, number, UNSURE, number + _HALF_LIFE_BOARDS * math.log2(max(doubt, _LEAST_DOUBT)))
        return True
    return False


def _forget_corrected(db: sqlite3.Connection) -> bool:
    """Only a limit that was lowered comes to this."""
    if number := ask(db, "SELECT min(number) FROM kept WHERE pool = ?", CORRECTED):
        _delete(db, "corrections", number)
        drop_working_pictures(db, number)
    return bool(number)


def _forget_board(db: sqlite3.Connection, number: int) -> bool:
    if number == ask(db, "SELECT max(number) FROM boards"):
        return False
    _delete(db, "pictures", number)
    return _delete(db, "boards", number)


def _oldest_not_kept(table: str) -> str:
    return f"SELECT number FROM {table} WHERE number NOT IN (SELECT number FROM kept) ORDER BY number LIMIT 1"


def _delete(db: sqlite3.Connection, table: str, number: int) -> bool:
    return db.execute(f"DELETE FROM {table} WHERE number = ?", (number,)).rowcount > 0
