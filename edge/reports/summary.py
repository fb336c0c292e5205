"""A journal's figures as rows, for the terminal and for a spreadsheet."""

import itertools
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from edge.journal.store import Entry
from edge.reports.agreement import Agreement
from edge.reports.totals import Totals, Yield
from edge.reports.words import clock_time, printable, spaced

if TYPE_CHECKING:
    from edge.reports.replay import Replay

PIECE_COLUMNS = (
    *("number", "time", "source", "board_id", "status", "delivery", "recipe", "recipe_version", "length_mm"),
    *("width_mm", "defects", "grade", "start_mm", "end_mm", "value", "held_back_by"),
    *("thickness_mm", "nominal_length_mm", "volume_m3", "order", "bin"),
)


class Figure(NamedTuple):
    table: str
    name: str
    length_mm: int | None = None
    number: int | None = None
    metres: float | None = None
    value: float | None = None
    percent: float | None = None
    volume_m3: float | None = None


def figures(totals: Totals, replay: "Replay | None", agreement: Agreement | None) -> Iterator[Figure]:
    counts = {"all": totals.boards, "refused": totals.refused.total(), **totals.deliveries}
    yield from _counts("boards", counts.items(), totals.boards)
    yield from _counts("refused boards", totals.refused.most_common(), totals.boards)
    if totals.never_came:
        yield Figure("announced", "never came", number=totals.never_came)
    yield from _production("", totals)
    if replay:
        yield from _counts("replayed boards", [("all", replay.boards), ("changed", replay.changed)], replay.boards)
        yield from _counts("replayed boards never searched for", replay.not_looked_for.items(), replay.boards)
        yield from _production("replayed ", replay.totals)
    if agreement:
        compared = agreement.table.total()
        yield from _counts("against the grader", agreement.outcomes.items(), compared)
        pairs = [(f"{a} / {b}", agreement.table[a, b]) for a, b in itertools.product(agreement.grades, repeat=2)]
        yield from _counts("grader / node", [pair for pair in pairs if pair[1]], compared)
        yield from (Figure("not compared", reason, number=count) for reason, count in agreement.left_out.items())


def _counts(table: str, counts: Iterable[tuple[str, int]], whole: int) -> Iterator[Figure]:
    return (Figure(table, name, number=count, percent=100 * count / (whole or 1)) for name, count in counts)


def _production(prefix: str, totals: Totals) -> Iterator[Figure]:
    percent = 100 / (totals.all.metres + totals.waste_mm.total() / 1000 or 1)
    for grade, made in [*sorted(totals.by_grade.items()), ("all", totals.all)]:
        yield _made(f"{prefix}pieces", grade, None, made, made.metres * percent)
    for (grade, length_mm), made in sorted(totals.by_length.items()):
        yield _made(f"{prefix}lengths", grade, length_mm, made, made.metres * percent)
    for number, made in sorted(totals.by_bin.items()):
        yield _made(f"{prefix}bins", str(number), None, made, made.metres * percent)
    for key, order in totals.orders.items():  # Their percentage is that of the quantity.
        made = totals.by_order[key]
        yield _made(
            f"{prefix}orders", f"{order.name}: {order.part}", None, made, 100 * made.pieces / (order.quantity or 1)
        )
    for cause, mm in totals.waste_mm.most_common():
        yield Figure(f"{prefix}trim loss", cause, metres=mm / 1000, percent=mm / 1000 * percent)


def _made(table: str, name: str, length_mm: int | None, made: Yield, percent: float) -> Figure:
    return Figure(table, name, length_mm, made.pieces, made.metres, made.value, percent, made.volume_m3 or None)


def as_text(rows: Iterable[Figure]) -> str:
    """Lengths are too many for a terminal, and are left to the page and the spreadsheet."""
    lines = [f"{'':24}{'number':>9}{'metres':>11}{'value':>11}{'%':>7}{'m3':>10}"]
    for table, group in itertools.groupby((row for row in rows if row.length_mm is None), lambda row: row.table):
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
            lines.append(f"  {printable(spaced(row.name)):22}{shown}".rstrip())
    return "\n".join(lines)


def piece_rows(entry: Entry) -> Iterator[tuple[str | float | Decimal | None, ...]]:
    """A row of `PIECE_COLUMNS` for each piece, or one for a board that has none."""
    r = entry.record
    for index, piece in enumerate(r.pieces or (None,)):
        outcome = "cut" if index < (r.pieces_cut or 0) else r.outcome
        board = entry.number, clock_time(r.time_s), r.source, r.board_id, r.status, outcome, r.recipe, r.recipe_version
        reasons = ". ".join(map(str, piece.held_back_by)) if piece else ""
        cut = (piece.grade, piece.start_mm, piece.end_mm, piece.value, reasons) if piece else (None,) * 5
        volume_m3 = Decimal(str(piece.volume_m3)) if piece and piece.volume_m3 else None
        sold = (piece.nominal_length_mm, volume_m3, piece.order, piece.bin) if piece else (None,) * 4
        yield *board, r.length_mm, r.width_mm, len(r.defects), *cut, r.thickness_mm or None, *sold
