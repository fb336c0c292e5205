"""A journal's figures as rows, for the terminal and for a spreadsheet."""

import itertools
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from edge.journal.store import Entry
from edge.record import Record
from edge.reports.journal_report import JournalReport
from edge.reports.totals import Size, Totals, Yield
from edge.reports.verdict import verdict
from edge.reports.words import clock_time, printable, spaced

PIECE_COLUMNS = (
    *("number", "time", "source", "board_id", "status", "delivery", "recipe", "recipe_version", "length_mm"),
    *("width_mm", "defects", "grade", "start_mm", "end_mm", "value", "held_back_by"),
    *("thickness_mm", "nominal_length_mm", "volume_m3", "order", "bin", "batch", "fate", "size"),
)
_WIDEST_NAME = 50
_TABLES_OF_CODES = ("refused boards", "trim loss", "searched for", "their defects")  # Other names are the mill's own.


class Figure(NamedTuple):
    table: str
    name: str
    length_mm: int | None = None
    number: int | None = None
    metres: float | None = None
    value: float | None = None
    percent: float | None = None
    volume_m3: float | None = None


def figure_rows(report: JournalReport) -> Iterator[Figure]:
    """What was asked for comes first."""
    totals = report.totals
    if agreement := report.agreement:
        compared = agreement.table.total()
        yield from _counts("against the grader", agreement.outcomes.items(), compared)
        pairs = [(f"{a} / {b}", agreement.table[a, b]) for a, b in itertools.product(agreement.grades, repeat=2)]
        yield from _counts("grader / node", [pair for pair in pairs if pair[1]], compared)
        yield from (Figure("not compared", reason, number=count) for reason, count in agreement.left_out.items())
    if replay := report.replay:
        if (inspected := replay.inspected).boards:
            before, after = inspected.before, inspected.after
            counts = {"all": inspected.boards, "with another grade": inspected.regraded}
            counts |= {"refused before": before.refused.total(), "refused now": after.refused.total()}
            yield from _counts("boards inspected again", counts.items(), inspected.boards)
            yield Figure("boards inspected again", "length of the same grade", percent=inspected.same_percent)
            for kind in sorted(before.defects.keys() | after.defects.keys()):
                yield Figure("their defects", f"{kind} before", number=before.defects[kind])
                yield Figure("their defects", f"{kind} now", number=after.defects[kind])
        old, new = totals.all, replay.totals.all
        change = Yield(*(getattr(new, field) - getattr(old, field) for field in Yield.__slots__))
        yield _made("change by the replay", "pieces", None, change, None)
        counts = {"all": replay.boards, "changed": replay.changed, "cut or graded otherwise": replay.recut}
        yield from _counts("replayed boards", counts.items(), replay.boards)
        yield from _counts("replayed boards never searched for", replay.not_looked_for.items(), replay.boards)
        yield from _production("replayed ", replay.totals)
    counts = {"all": totals.boards, "refused": totals.refused.total(), **totals.deliveries}
    yield from _counts("boards", counts.items(), totals.boards)
    yield from _counts("refused boards", totals.refused.most_common(), totals.boards)
    if totals.never_came:
        yield Figure("announced", "never came", number=totals.never_came)
    yield from _production("", totals)
    for divider, parts in report.groups().items():  # Their number is of boards, and their percentage is the yield.
        for name, part in parts.items():
            made = _made(f"boards by {divider}", name, None, part.all, part.figures().yield_percent)
            yield made._replace(number=part.boards)


def _counts(table: str, counts: Iterable[tuple[str, int]], whole: int) -> Iterator[Figure]:
    return (Figure(table, name, number=count, percent=100 * count / (whole or 1)) for name, count in counts)


def _production(prefix: str, totals: Totals) -> Iterator[Figure]:
    percent = 100 / (totals.all.metres + totals.waste_mm.total() / 1000 or 1)
    for grade, made in [*sorted(totals.by_grade.items()), ("all", totals.all)]:
        yield _made(f"{prefix}pieces", grade, None, made, made.metres * percent)
    for (grade, length_mm), made in sorted(totals.by_length.items()):
        yield _made(f"{prefix}lengths", grade, length_mm, made, made.metres * percent)
    for size, grades in sorted(totals.by_size.items()):
        for grade, made in sorted(grades.items()):
            yield _made(f"{prefix}sizes", f"{size}, {grade}", None, made, made.metres * percent)
    for number, made in sorted(totals.by_bin.items()):
        yield _made(f"{prefix}bins", str(number), None, made, made.metres * percent)
    for key, order in totals.orders.items():  # Their percentage is that of the quantity.
        made = totals.by_order[key]
        yield _made(
            f"{prefix}orders", f"{order.name}: {order.part}", None, made, 100 * made.pieces / (order.quantity or 1)
        )
    for cause, mm in totals.waste_mm.most_common():
        yield Figure(f"{prefix}trim loss", cause, metres=mm / 1000, percent=mm / 1000 * percent)


def _made(table: str, name: str, length_mm: int | None, made: Yield, percent: float | None) -> Figure:
    return Figure(table, name, length_mm, made.pieces, made.metres, made.value, percent, made.volume_m3 or None)


def as_text(rows: Iterable[Figure]) -> str:
    """Lengths are too many for a terminal, and are left to the page and the spreadsheet."""
    rows = [row._replace(name=printable(row.name)) for row in rows if row.length_mm is None]
    names = min(max(22, *(len(row.name) for row in rows)), _WIDEST_NAME)
    lines = [f"  {'':{names}}{'number':>9}{'metres':>11}{'value':>11}{'%':>7}{'m3':>10}"]
    for table, group in itertools.groupby(rows, lambda row: row.table):
        lines.append(table.capitalize())
        for row in group:
            cells = (
                (row.number, 9, 0),
                (row.metres, 11, 1),
                (row.value, 11, 0),
                (row.percent, 7, 1),
                (row.volume_m3, 10, 3),
            )
            shown = "".join(" " * width if n is None else f"{n:{width}.{places}f}" for n, width, places in cells)
            lines.append(
                f"  {spaced(row.name) if table.endswith(_TABLES_OF_CODES) else row.name:{names}}{shown}".rstrip()
            )
    return "\n".join(lines)


def board_line(record: Record) -> str:
    said = verdict(record)
    pieces = ", ".join(f"{piece.grade} {piece.end_mm - piece.start_mm} mm" for piece in record.made_pieces)
    head = f"Board {record.board_id}, {record.source}, {clock_time(record.time_s)}: {said.label}."
    return printable(" ".join(filter(None, (head, pieces and f"{pieces}.", said.text))))


def change_line(old: Record, new: Record) -> str:
    def cut_as(record: Record) -> str:
        pieces = ", ".join(f"{piece.grade} {piece.end_mm - piece.start_mm} mm" for piece in record.pieces)
        return pieces or (f"refused ({spaced(record.withheld)})" if record.withheld else "no piece")

    return printable(f"Board {old.board_id}, {clock_time(old.time_s)}: was {cut_as(old)}; now {cut_as(new)}.")


def piece_rows(entry: Entry) -> Iterator[tuple[str | float | Decimal | None, ...]]:
    """A row of `PIECE_COLUMNS` for each piece that counts as production, or one for a board that has none."""
    r, size = entry.record, Size.of(entry.record)
    for piece in (r.made_pieces or (None,)) if r.passed else ():
        outcome = "cut" if piece and r.pieces_cut else r.outcome
        board = entry.number, clock_time(r.time_s), r.source, r.board_id, r.status, outcome, r.recipe, r.recipe_version
        measured = (mm if mm > 0 else None for mm in (r.length_mm, r.width_mm))
        reasons = ". ".join(map(str, piece.held_back_by)) if piece else ""
        cut = (piece.grade, piece.start_mm, piece.end_mm, exact(piece.value), reasons) if piece else (None,) * 5
        sold = (piece.nominal_length_mm, exact(piece.volume_m3), piece.order, piece.bin) if piece else (None,) * 4
        added = r.batch or None, r.fate, str(size) if piece else None
        yield *board, *measured, len(r.defects), *cut, r.thickness_mm or None, *sold, *added


def exact(number: float | None) -> Decimal | None:
    """With all of its places, so that a spreadsheet's sum of many rows is the report's."""
    return None if number is None else Decimal(str(round(number, 7)))
