"""Stored boards planned again under other rules or prices. Their defects stay as they were found."""

import heapq
from collections import Counter
from collections.abc import Mapping

from msgspec.structs import asdict, replace

from edge.cutting.limits import CROOKS
from edge.cutting.optimiser import plan
from edge.cutting.plan import Plan
from edge.cutting.rules import Rules, SizeError
from edge.errors import InputError
from edge.journal.store import Entry
from edge.record import Record
from edge.reports.totals import Totals

MOST_LISTED = 30


class Replay:
    def __init__(self, title: str, rules: Rules | None, prices: Mapping[str, float]) -> None:
        """With no `rules`, each board is replayed under its own. `prices` replace those of whole grades."""
        self.title, self._rules, self._prices = title, rules, prices
        self.totals = Totals()
        self.boards = self.changed = 0
        self.not_looked_for: Counter[str] = Counter()  # boards, by the kind that the new rules limit
        self._largest: list[tuple[float, int, Record, Record]] = []

    def add(self, entry: Entry) -> Entry:
        """The board as it would have been cut."""
        old = new = entry.record
        rules = self._priced(self._rules or entry.rules)
        if old.graded:
            new = _planned_again(old, rules)
            self.boards += 1
            limited = {kind for name in rules.limits for kind in rules.kinds_of(name)}
            if not old.middle_line_mm:
                limited |= {"crook" for limit in rules.limits.values() if limit.measure in CROOKS}
            self.not_looked_for.update(sorted(limited - set(old.looked_for)))
            if (new.cuts_mm, [p.grade for p in new.pieces]) != (old.cuts_mm, [p.grade for p in old.pieces]):
                self.changed += 1
                heapq.heappush(self._largest, (abs(new.value - old.value), entry.number, old, new))
                if len(self._largest) > MOST_LISTED:
                    heapq.heappop(self._largest)
        self.totals.add(new)
        return Entry(entry.number, new, rules)

    def largest_changes(self) -> list[tuple[Record, Record]]:
        return [(old, new) for _, _, old, new in sorted(self._largest, reverse=True)]

    def _priced(self, rules: Rules) -> Rules:
        if not self._prices:
            return rules
        if unknown := [grade for grade in self._prices if grade not in rules.grades]:
            raise InputError(f"--price: there is no grade {unknown[0]!r}; the grades are {', '.join(rules.grades)}")
        by_size = tuple(price for price in rules.prices if price.grade not in self._prices)
        return replace(rules, grades=rules.grades | dict(self._prices), prices=by_size)


def _planned_again(old: Record, rules: Rules) -> Record:
    """With the orders as they stood for this board: what they were owed, and their prices."""
    board = old.graded_board._asdict()
    try:
        cuts = plan(**board, recipe=rules, fence_at_trailing_end=old.fence_at_trailing_end, orders=old.orders)
    except SizeError as error:
        return replace(old, **asdict(Plan()), status=error.status)
    if old.pieces_cut is None:
        return replace(old, **asdict(cuts))
    sawn_mm = old.pieces[old.pieces_cut].start_mm if old.pieces[old.pieces_cut :] else old.length_mm  # at a pusher
    return replace(old, **asdict(cuts), pieces_cut=sum(piece.end_mm <= sawn_mm for piece in cuts.pieces))
