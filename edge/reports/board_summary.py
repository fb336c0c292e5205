"""One board in short: a row of a search, and a message of the feed."""

from collections import Counter

from msgspec import Struct

from edge.record import Record
from edge.reports.verdict import Tone, verdict


class MadePiece(Struct, frozen=True, kw_only=True):
    start_mm: int
    end_mm: int
    grade: str
    value: float
    nominal_length_mm: int | None
    volume_m3: float | None
    order: str | None
    bin: int | None


class BoardSummary(Struct, frozen=True, kw_only=True):
    """`value`, `volume_m3` and `pieces` are what counts as production, so they can be summed over any boards."""

    number: int  # in the journal
    board_id: int | None
    time_s: float
    source: str
    batch: str
    recipe: str
    status: str
    fate: str
    verdict: str
    tone: Tone
    why: str
    length_mm: float | None  # None if it was not measured, like the next two
    width_mm: float | None
    thickness_mm: float | None
    value: float
    volume_m3: float
    pieces: tuple[MadePiece, ...]
    defects: dict[str, int]  # by kind


def summarise(number: int, record: Record) -> BoardSummary:
    said, made = verdict(record), record.made_pieces
    length_mm, width_mm, thickness_mm = (
        mm if mm > 0 else None for mm in (record.length_mm, record.width_mm, record.thickness_mm)
    )
    return BoardSummary(
        number=number,
        board_id=record.board_id,
        time_s=record.time_s,
        source=record.source,
        batch=record.batch,
        recipe=record.recipe,
        status=record.status,
        fate=record.fate,
        verdict=said.label,
        tone=said.tone,
        why=said.text,
        length_mm=length_mm,
        width_mm=width_mm,
        thickness_mm=thickness_mm,
        value=round(sum(piece.value for piece in made), 6),
        volume_m3=round(sum(piece.volume_m3 or 0.0 for piece in made), 7),
        pieces=tuple(MadePiece(**{key: getattr(piece, key) for key in MadePiece.__struct_fields__}) for piece in made),
        defects=dict(Counter(defect.kind for defect in record.defects)),
    )
