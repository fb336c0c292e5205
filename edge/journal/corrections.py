"""What a person has said about a board's defects. A correction never changes the record, so it can be undone."""

import math
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from edge.board import Box, Face
from edge.errors import InputError
from edge.journal import space
from edge.journal.schema import RECORDS, as_text, ask, decode_record
from edge.journal.store import changing, reading, row_number
from edge.journal.working_pictures import Layout
from edge.kinds import NAME_RULE, is_kind_name
from edge.record import Record

MAX_CORRECTIONS = 1000  # for one board


class Correction(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Of several about one defect, the last holds.

    | `says`       | Needs                    | Meaning                                                     |
    | "no_defect"  | `defect`                 | This is clear wood                                          |
    | "kind"       | `defect`, `kind`         | It is of this kind, which may be the one that the node said |
    | "missed"     | `face`, `box_px`, `kind` | Here is one that the node did not report                    |
    | "rest_right" | `face`                   | On this face, all that has not been corrected is right      |
    """

    says: Literal["no_defect", "kind", "missed", "rest_right"]
    defect: int | None = None  # an index into the record's defects
    kind: str = ""
    face: Face = Face.TOP  # For a `defect`, this and the box are filled in.
    box_px: Box = (0, 0, 0, 0)  # in the face's working picture
    time_s: float = 0.0  # wall clock
    id: int = 0  # once stored


def add_corrections(path: Path, number: int, corrections: Sequence[Correction]) -> list[Correction]:
    """Store all of them with the board of this number, or none. They come back filled in, each with its id."""
    number = row_number(number)
    with changing(path) as db:
        record, layouts = _board(db, number)
        if ask(db, "SELECT count(*) FROM corrections WHERE number = ?", number) + len(corrections) > MAX_CORRECTIONS:
            raise InputError(f"a board can have at most {MAX_CORRECTIONS} corrections")
        stored = []
        for correction in corrections:
            whole = _filled_in(correction, record, layouts)
            row = db.execute("INSERT INTO corrections (number, correction) VALUES (?, ?)", (number, as_text(whole)))
            stored.append(replace(whole, id=row.lastrowid))
        if stored:
            _keep(db, number)
    return stored


def remove_corrections(path: Path, number: int, ids: Sequence[int]) -> list[Correction]:
    """Undo these, and give those that the board had. `add_corrections` can bring them back."""
    number = row_number(number)
    with changing(path) as db:
        all_of_them = _corrections(db, number)
        removed = [correction for correction in all_of_them if correction.id in ids]
        db.executemany("DELETE FROM corrections WHERE id = ?", [(correction.id,) for correction in removed])
        if removed and removed == all_of_them:  # It stays as long as a new board does, in case the undoing was a slip.
            space.move(db, number, space.LATEST, ask(db, "SELECT max(number) FROM boards"))
    return removed


def read_corrections(path: Path, number: int) -> list[Correction]:
    """Oldest first."""
    with reading(path) as db:
        return _corrections(db, row_number(number))


def corrected_boards(path: Path) -> list[int]:
    """Their numbers, oldest first."""
    with reading(path) as db:
        return [number for (number,) in db.execute("SELECT DISTINCT number FROM corrections ORDER BY number")]


def _corrections(db: sqlite3.Connection, number: int) -> list[Correction]:
    rows = db.execute("SELECT id, CAST(correction AS BLOB) FROM corrections WHERE number = ? ORDER BY id", (number,))
    return [replace(msgspec.json.decode(text, type=Correction), id=id_) for id_, text in rows]


def _board(db: sqlite3.Connection, number: int) -> tuple[Record, dict[Face, Layout]]:
    if not (rows := db.execute(f"{RECORDS} WHERE number = ?", (number,)).fetchall()):
        raise InputError("the journal does not hold this board")
    texts = db.execute("SELECT layout FROM working_pictures WHERE number = ?", (number,)).fetchall()
    if not texts:
        raise InputError("the journal has no working picture of this board, so a correction could teach nothing")
    layouts = (msgspec.json.decode(text, type=Layout) for (text,) in texts)
    return decode_record(rows[0][1]), {layout.face: layout for layout in layouts}


def _keep(db: sqlite3.Connection, number: int) -> None:
    """A correction is refused now, so that none has to be forgotten later."""
    held = space.bytes_by_pool(db)
    more = ask(db, "SELECT bytes FROM kept WHERE number = ? AND pool != ?", number, space.CORRECTED)
    if more and held.get(space.CORRECTED, 0) + more > space.MOST_CORRECTED * held["limit"]:
        raise InputError("corrected boards fill half of the journal; to correct more, raise limit_mb in [journal]")
    space.move(db, number, space.CORRECTED, number)


def _filled_in(correction: Correction, record: Record, layouts: dict[Face, Layout]) -> Correction:
    says, index, kind, face = correction.says, correction.defect, correction.kind, correction.face
    if says not in ("kind", "missed"):
        kind = ""
    elif not is_kind_name(kind):
        raise InputError(f"the kind {kind[:40]!r} needs a name of {NAME_RULE}")
    if says in ("no_defect", "kind"):
        if index is None or not 0 <= index < len(record.defects):
            raise InputError(f"this board has no defect {index}")
        defect = record.defects[index]
        if not (box := defect.face in layouts and layouts[defect.face].box_of(defect)):
            raise InputError("this node has no picture of that defect; correct it at the node that found it")
        return Correction(says=says, defect=index, kind=kind, face=defect.face, box_px=box, time_s=correction.time_s)
    if face not in layouts:
        raise InputError(f"this node has no picture of the board's {face} face")
    box_px = _drawn_box(correction.box_px, layouts[face]) if says == "missed" else (0, 0, 0, 0)
    return Correction(says=says, kind=kind, face=face, box_px=box_px, time_s=correction.time_s)


def _drawn_box(box: Box, layout: Layout) -> Box:
    """It may have been drawn from any corner, and past the picture's edge."""
    (x0, x1), (y0, y1), (width, height) = sorted(box[::2]), sorted(box[1::2]), layout.size_px
    if not (all(map(math.isfinite, box)) and max(x0, 0) < min(x1, width) and max(y0, 0) < min(y1, height)):
        raise InputError("a missed defect needs a box that has some width and length, and lies in the picture")
    return layout.within((x0, y0, x1, y1))
