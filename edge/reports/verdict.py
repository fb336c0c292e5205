"""What became of a board, and of each part that is in no piece, in words."""

import itertools
from typing import Literal, NamedTuple

from edge.cutting.plan import Waste
from edge.record import Record
from edge.reports.words import explain, explain_waste, is_limit, spaced

Tone = Literal["good", "warn", "bad", "plain"]

FATES: dict[str, tuple[Tone, str]] = {
    "cut": ("good", "Cut"),
    "planned": ("good", "Planned"),
    "queued": ("plain", "In the saw's queue"),
    "waiting": ("plain", "Waiting"),
    "shadow": ("plain", "Shadow: not cut"),
    "trial": ("plain", "Trial: not cut"),
    "inspected": ("plain", "Inspected"),
    "scrapped": ("warn", "No piece"),
    "skipped": ("warn", "Skipped"),
    "spoiled": ("bad", "Spoiled"),
    "unconfirmed": ("bad", "Not confirmed"),
    "dropped": ("bad", "Dropped: not cut"),
    "refused": ("bad", "Refused"),
    "unfinished": ("plain", "Not finished"),
    "never_came": ("warn", "Never came"),
}
_PLACES_NAMED = 3


class Verdict(NamedTuple):
    tone: Tone
    label: str
    text: str  # why; empty for a board that was cut and lost nothing to a limit


class WasteSpan(NamedTuple):
    start_mm: int
    end_mm: int
    cause: str
    text: str
    defects: tuple[int, ...]  # indices into the board's


def verdict(record: Record) -> Verdict:
    tone, label = FATES.get(record.fate, ("plain", fate_name(record.fate)))
    if record.withheld:
        return Verdict(tone, label, explain(record.withheld))
    if record.fate in ("cut", "planned", "scrapped", "inspected"):
        return Verdict(tone, label, _loss(record))
    return Verdict(tone, label, explain(record.fate))


def fate_name(fate: str) -> str:
    return FATES[fate][1] if fate in FATES else spaced(fate).capitalize()


def waste_spans(record: Record) -> list[WasteSpan]:
    """With the pieces, they cover a graded board."""
    return [
        WasteSpan(w.start_mm, w.end_mm, w.cause, _waste_text(record, w), w.reason.defects if w.reason else ())
        for w in record.waste or _between_pieces(record)
    ]


def _between_pieces(record: Record) -> list[Waste]:
    """The records of 0.1.0 give each cause's length, and not its place."""
    ends = [0, *(mm for piece in record.pieces for mm in (piece.start_mm, piece.end_mm)), round(record.length_mm)]
    gaps = itertools.islice(itertools.pairwise(ends), 0, None, 2)
    return [Waste(start, end, "") for start, end in gaps if end > start and record.graded]


def _waste_text(record: Record, waste: Waste) -> str:
    if not waste.cause:
        return f"This board's waste: {', '.join(f'{spaced(c)} {mm} mm' for c, mm in record.waste_mm.items())}."
    if not waste.reason:
        return explain_waste(waste.cause)
    blamed = [record.defects[index] for index in waste.reason.defects if index < len(record.defects)]
    places = ", ".join(f"{spaced(d.kind)} at {max(d.box_mm[1], 0):.0f} mm" for d in blamed[:_PLACES_NAMED])
    more = f" and {len(blamed) - _PLACES_NAMED} more" if len(blamed) > _PLACES_NAMED else ""
    return f"Limit on {waste.reason}{places and '; '}{places}{more}."


def _loss(record: Record) -> str:
    """The limit that cost most wood, if any did."""
    lost_mm = {cause: mm for cause, mm in record.waste_mm.items() if is_limit(cause)}
    if not lost_mm:
        return "No length of any grade fits this board." if record.fate == "scrapped" else ""
    cause = max(lost_mm, key=lost_mm.__getitem__)
    longest = max((w for w in record.waste if w.cause == cause), key=lambda w: w.end_mm - w.start_mm, default=None)
    why = _waste_text(record, longest) if longest else explain_waste(cause)
    return f"The largest loss to a limit is {lost_mm[cause]} mm. {why}" if record.pieces else why
