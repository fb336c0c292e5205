"""What `inspect` and `simulate` give out: a table or JSON as the boards come, and a page at the end."""

import json
import logging
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from edge.cutting.plan import Piece
from edge.cutting.products import Order
from edge.files.saving import check_target
from edge.record import Record
from edge.reports.totals import NOT_CUT, Totals
from edge.reports.verdict import verdict
from edge.reports.words import explain, face_name, is_limit, printable, spaced

_ROW = "{:<15} {:>9} {:>8} {:>7}  {:<18} {}"
_NARROWEST_MM = 25  # Under this, centimetres or inches were probably given for millimetres.

log = logging.getLogger(__name__)


class Output:
    def __init__(
        self, title: str, as_json: bool = False, report: Path | None = None, orders: Sequence[Order] = ()
    ) -> None:
        self.totals = Totals()
        self.totals.orders = {order.key: order for order in orders}
        self._title, self._as_json, self._report = title, as_json, report
        self._hints: dict[str, None] = {}
        if report:
            from edge.reports import pages  # Only a page needs Jinja, which is slow to import.

            check_target(report, ".html", ".htm")
            self._pages = pages
            # The sums head the page, so the boards wait on disk until those are known.
            self._cards = tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", dir=report.parent)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def add(self, record: Record, picture: bytes | None = None, drawn: Record | None = None, **extra: object) -> None:
        """`picture` is the `thumbnail` of `drawn`, or else of the record. `extra` adds fields to the JSON."""
        if not self.totals.records and not self._as_json:
            print(_ROW.format("status", "length mm", "width mm", "value", "pieces", "source: defects"))
        self.totals.add(record)
        self._hints |= dict.fromkeys(_hints(record))
        print(json.dumps(record.to_json() | extra) if self._as_json else _row(record), flush=True)
        if self._report:
            self._cards.write(self._pages.template("board.html").render(record=drawn or record, picture=picture))

    def __exit__(self, *_: object) -> None:
        """Even after Ctrl-C, the boards that were done get their page."""
        if self._report:
            with self._cards:
                self._cards.seek(0)
                if self.totals.records:
                    values = {"title": self._title, "totals": self.totals, "cards": self._cards}
                    self._pages.write_page(self._report, "boards.html", **values)
                    log.info("wrote %s", self._report)
        if self.totals.unchecked:
            log.warning(
                "the recipe has limits on kinds that it does not look for: %s", ", ".join(self.totals.unchecked)
            )
        if self.totals.records > 1 and not self._as_json:
            print(_summary(self.totals))
        if self.totals.orders and not self._as_json:
            print("", *_order_lines(self.totals), sep="\n")
        if self._hints and not self._as_json:
            print("", *self._hints, sep="\n")


def _hints(record: Record) -> Iterator[str]:
    """What the table's codes and blanks mean, for under it."""
    if record.withheld:
        yield f"{record.withheld}: {explain(record.withheld)}"
    elif record.fate in NOT_CUT:
        yield f"{record.fate}: {explain(record.fate)}"
    elif record.fate == "scrapped" and not any(map(is_limit, record.waste_mm)):
        yield "No length of any grade fits some boards. Check their size against the recipe's lengths."
    if record.view == "face" and 0 < record.width_mm < _NARROWEST_MM:
        yield f"Some boards measure under {_NARROWEST_MM} mm wide. Check the scale, which is in millimetres."


def _row(record: Record) -> str:
    kinds = Counter(defect.kind for defect in record.defects)
    found = ", ".join(f"{count} {spaced(kind)}" for kind, count in kinds.most_common())
    found = found or ("none found" if record.status == "ok" else "not known")
    if doubts := [f"{face_name(view.face)}: {view.status}" for view in record.views if view.status != "ok"]:
        found += f" ({', '.join(doubts)})"
    if record.view == "end":
        found = "pith at {:.0f}, {:.0f} px".format(*record.pith_px) if record.pith_px else "no pith found"
    pieces = printable(" ".join(map(_piece, record.pieces)))
    if not pieces and record.status == "ok" and record.withheld:
        pieces = f"({record.withheld})"
    if record.pieces and record.fate not in ("planned", "cut", *NOT_CUT):
        pieces += f" ({record.fate})"
    if record.fate == "scrapped" and any(map(is_limit, record.waste_mm)):
        found += f". No piece. {verdict(record).text}"
    sizes = [f"{mm:.0f}" if mm > 0 else "-" for mm in (record.length_mm, record.width_mm)]
    sizes.append(f"{sum(piece.value for piece in record.made_pieces):.0f}" if record.made_pieces else "-")
    status = record.fate if record.fate in NOT_CUT else record.status
    return _ROW.format(status, *sizes, pieces or "-", printable(f"{record.source}: {found}"))


def _piece(piece: Piece) -> str:
    """As in `B:1180[doors]>3`, for an order and a bin."""
    order, to_bin = f"[{piece.order}]" if piece.order else "", f">{piece.bin}" if piece.bin else ""
    return f"{piece.grade}:{piece.end_mm - piece.start_mm}{order}{to_bin}"


def _order_lines(totals: Totals) -> Iterator[str]:
    for key, order in totals.orders.items():
        yield printable(f"order {order.name} ({order.part}): {totals.by_order[key].pieces} of {order.quantity}")


def _summary(totals: Totals) -> str:
    parts = [f"{totals.boards} in all", f"{totals.refused.total()} refused", f"{totals.defects.total()} defects"]
    if not_cut := totals.figures().not_cut:
        parts.insert(2, f"{not_cut} more not cut or not confirmed")
    if totals.never_came:
        parts.insert(1, f"{totals.never_came} more that never came")
    if totals.all.pieces:
        parts += [f"{total.metres:.1f} m of {grade}" for grade, total in sorted(totals.by_grade.items())]
        parts += [f"{totals.all.volume_m3:.3f} m3"] if totals.all.volume_m3 else []
        parts.append(f"value {totals.all.value:.0f}")
    return "\n" + printable(", ".join(parts))
