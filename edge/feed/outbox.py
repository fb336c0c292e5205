"""The boards and alarms in the journal that the broker has yet to take. A file says how far the feed has come."""

import logging
import sqlite3
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from edge.files.saving import replacing
from edge.journal.events import ALARM_EVENT, read_event, read_events_after
from edge.journal.schema import decode_record
from edge.journal.store import reading
from edge.record import UNFINISHED
from edge.reports.board_summary import summarise

FILE_NAME = "feed.json"
_ROWS = "SELECT number, key, revision, CAST(record AS BLOB) FROM board_index JOIN boards USING (number)"

log = logging.getLogger(__name__)


class Place(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    revision: int = 0  # All changes up to this one have been sent, or are held.
    number: int = 0  # That change's board, and its key, by which the journal is known again.
    key: str = ""
    held: frozenset[int] = frozenset()  # boards that were still on their way
    alarm_id: int = 0  # The last event that was sent, and its time, by which it is known again.
    alarm_s: float = 0.0


class Parcel(NamedTuple):
    messages: list[dict[str, Any]]
    after: Place


class Outbox:
    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / FILE_NAME
        self.place = self._saved = Place()
        try:
            self.place = self._saved = msgspec.json.decode(self._path.read_bytes(), type=Place)
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            log.warning("%s cannot be read, so every board is sent again (%s)", self._path, error)

    def next_parcel(self, most: int, boot: int | None) -> Parcel:
        """Set `place` to its `after` once it has been taken. `boot` is the node's, if that is known.

        A board on its way is held until its next change. If the node restarts, there may be none, so it is then sent.
        """
        with reading(self._folder) as db:
            db.execute("BEGIN")
            place = self.place if _is_of(self.place, db) else replace(self.place, revision=0, held=frozenset())
            changed = db.execute(f"{_ROWS} WHERE revision > ? ORDER BY revision LIMIT ?", (place.revision, most))
            rows = changed.fetchall()
            again = f"{_ROWS} WHERE number = ? AND revision <= ?"
            earlier = [row for number in sorted(place.held) for row in db.execute(again, (number, place.revision))]
        messages, held = [], set()
        for number, key, revision, text in earlier + rows:
            try:
                record = decode_record(text)
            except ValueError as error:
                log.warning("record %d is damaged, and is not sent (%s)", number, error)
                continue
            if (record.status == UNFINISHED or record.delivery == "waiting") and boot in (None, record.boot):
                held.add(number)
            elif record.passed:
                messages.append({"key": key, "revision": revision} | msgspec.to_builtins(summarise(number, record)))
        number, key, revision = rows[-1][:3] if rows else (place.number, place.key, place.revision)
        return Parcel(messages, replace(place, revision=revision, number=number, key=key, held=frozenset(held)))

    def next_alarms(self, most: int) -> Parcel:
        """The starts and ends of alarms, oldest first."""
        last = read_event(self._folder, self.place.alarm_id)
        events = read_events_after(
            self._folder, ALARM_EVENT, last.id if last and last.time_s == self.place.alarm_s else 0, most
        )
        after = replace(self.place, alarm_id=events[-1].id, alarm_s=events[-1].time_s) if events else self.place
        return Parcel([event.details for event in events], after)

    def save(self) -> None:
        """What was sent after the last save is sent again after a crash, so a full disk loses nothing."""
        if self.place != self._saved:
            try:
                with replacing(self._path) as file:
                    file.write(msgspec.json.encode(self.place).decode())
                self._saved = self.place
            except OSError as error:
                log.debug("%s was not saved: %s", self._path, error)


def _is_of(place: Place, db: sqlite3.Connection) -> bool:
    """False if the journal has been replaced, by a new one or by an older copy.

    It is false too if that board has been deleted as too old. All that are left are then newer, and still to be sent.
    """
    found = db.execute("SELECT key, revision FROM board_index WHERE number = ?", (place.number,)).fetchone()
    return bool(found and found[0] == place.key and found[1] >= place.revision)
