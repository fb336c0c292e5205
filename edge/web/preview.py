"""What other prices, orders or another recipe would have made of the latest boards."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from edge.cutting.plan import Plan
from edge.cutting.products import Order, OrderKey
from edge.cutting.rules import Rules, SizeError
from edge.journal.store import Entry, read_latest
from edge.record import Record
from edge.web.site import Site

MOST_BOARDS = 200
MOST_S = 15.0
_MOST_LISTED = 10


class Setup(NamedTuple):
    rules: Rules
    orders: Sequence[Order]


def _as_recorded(entry: Entry) -> Record | None:
    return entry.record if entry.record.graded else None


def preview(
    site: Site, old: Setup, new: Setup, seen_anew: Callable[[Entry], Record | None] = _as_recorded
) -> dict[str, Any]:
    """Both start from what the orders have had. `seen_anew` gives a board as the new recipe sees it, if it can."""
    made = {progress.order.key: progress.made + progress.coming for progress in site.node.view.orders}
    before, after = _Run(old, made), _Run(new, made)
    boards: list[dict[str, Any]] = []
    changed, left_out, note = 0, 0, ""
    with site.planning:
        stop_s = time.monotonic() + MOST_S
        for entry in reversed(read_latest(site.state, MOST_BOARDS)):
            if boards and time.monotonic() > stop_s:
                note = f"Only the latest {len(boards)} boards were tried, to save time."
                break
            if seen := seen_anew(entry):
                was, now = before.cut(entry.record), after.cut(seen)
                changed += _outcome(was) != _outcome(now)
                which = {"number": entry.number, "board_id": entry.record.board_id, "time_s": entry.record.time_s}
                boards.append(which | {"before": was.value, "after": now.value})
            else:
                left_out += entry.record.graded
    if left_out:
        note = f"{note} Boards that were left out, since the journal has no full picture of them: {left_out}.".strip()
    gains = sorted((abs(board["after"] - board["before"]), place) for place, board in enumerate(boards))
    rows = {order.key: order for order in (*new.orders, *old.orders)}
    return {
        "boards": len(boards),
        "changed": changed,
        "before": before.sums(),
        "after": after.sums(),
        "orders": [
            {"order": order.name, "part": order.part, "before": before.pieces[key], "after": after.pieces[key]}
            for key, order in rows.items()
        ],
        "largest": [boards[place] for gain, place in gains[::-1][:_MOST_LISTED] if gain],
        "note": note,
    }


class _Run:
    def __init__(self, setup: Setup, made: dict[OrderKey, int]) -> None:
        from edge.orders.run import OrderRun  # It loads numba, which most pages never need.
        from edge.reports.totals import Totals

        self.pieces: Counter[OrderKey] = Counter()
        self._run, self._totals = OrderRun(setup.orders, setup.rules), Totals()
        self._run.book.made.update(made)

    def cut(self, record: Record) -> Plan:
        try:
            plan = self._run.cut(record.graded_board, record.fence_at_trailing_end) if record.graded else Plan()
        except SizeError:
            plan = Plan()
        self.pieces += plan.pieces_by_order()
        # A board that gives no plan is all waste, so that refusing boards cannot raise the yield.
        plan = plan if plan.pieces else replace(plan, waste_mm={"refused": round(record.length_mm)})
        self._totals.add(Record(status="ok", length_mm=record.length_mm, width_mm=record.width_mm, **asdict(plan)))
        return plan

    def sums(self) -> object:
        return self._totals.figures()


def _outcome(plan: Plan) -> object:
    return [(piece.start_mm, piece.end_mm, piece.grade, piece.value, piece.order) for piece in plan.pieces]
