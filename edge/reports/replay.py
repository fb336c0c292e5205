"""Stored boards planned again under other rules or prices. Their defects stay as they were found."""

import heapq
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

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


class Change(NamedTuple):
    gain: float  # in value
    journal: Path
    number: int
    old: Record
    new: Record


class Replay:
    def __init__(self, title: str, rules: Rules | None, prices: Mapping[str, float]) -> None:
        """With no `rules`, each board is replayed under its own. `prices` replace those of whole grades."""
        self.title, self.rules, self.prices = title, rules, prices
        self.totals = Totals()
        self.boards = self.changed = 0  # A board has changed if its pieces, their grades or its value have.
        self.recut = 0
        self.not_looked_for: Counter[str] = Counter()  # boards, by the kind that the new rules limit
        self.old_prices: dict[str, dict[str, None]] = {}  # in words, by grade
        self.new_prices: dict[str, dict[str, None]] = {}
        self._largest: list[tuple[float, int, Change]] = []

    def add(self, entry: Entry, journal: Path = Path()) -> Entry:
        """The board as it would have been cut."""
        old, new = entry.record, self.again(entry)
        _note_prices(self.old_prices, entry.rules)
        _note_prices(self.new_prices, rules := new.rules)
        if old.graded:
            self.boards += 1
            limited = {kind for name in rules.limits for kind in rules.kinds_of(name)}
            if not old.middle_line_mm:
                limited |= {"crook" for limit in rules.limits.values() if limit.measure in CROOKS}
            self.not_looked_for.update(sorted(limited - set(old.looked_for)))
            self._compare(journal, entry.number, old, new.record)
        self.totals.add(new.record)
        return new

    def again(self, entry: Entry) -> Entry:
        """The same, without counting it."""
        rules = self._priced(self.rules or entry.rules)
        record = _planned_again(entry.record, rules) if entry.record.graded else entry.record
        return entry._replace(record=record, rules=rules)

    def check_prices(self) -> None:
        """Call this after the last board. A price is a mistake only if no board's recipe had its grade."""
        if unknown := [grade for grade in self.prices if grade not in self.new_prices]:
            raise InputError(f"--price: there is no grade {unknown[0]!r}; the grades are {', '.join(self.new_prices)}")

    def largest_changes(self) -> list[Change]:
        return [change for _, _, change in sorted(self._largest, reverse=True)]

    def _compare(self, journal: Path, number: int, old: Record, new: Record) -> None:
        """Only pieces that count as production are compared, so that the changes add up to that of the totals."""
        before, after = ([(p.start_mm, p.end_mm, p.grade) for p in record.made_pieces] for record in (old, new))
        gain = round(sum(p.value for p in new.made_pieces) - sum(p.value for p in old.made_pieces), 3)
        self.recut += before != after
        if gain or before != after:
            self.changed += 1
            heapq.heappush(self._largest, (abs(gain), self.changed, Change(gain, journal, number, old, new)))
            if len(self._largest) > MOST_LISTED:
                heapq.heappop(self._largest)

    def _priced(self, rules: Rules) -> Rules:
        if not (prices := {grade: price for grade, price in self.prices.items() if grade in rules.grades}):
            return rules
        by_size = tuple(price for price in rules.prices if price.grade not in prices)
        return replace(rules, grades=rules.grades | prices, prices=by_size)


def _note_prices(seen: dict[str, dict[str, None]], rules: Rules) -> None:
    by_size = {price.grade for price in rules.prices}
    for grade, price in rules.grades.items():
        words = f"{price:g} per {rules.price_per}{', or by size' if grade in by_size else ''}"
        seen.setdefault(grade, {})[words] = None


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
