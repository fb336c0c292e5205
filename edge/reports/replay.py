"""Stored boards planned again under other rules or prices. Under other detectors, they are first inspected again."""

import heapq
import itertools
import logging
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
from edge.recipe import Recipe
from edge.record import Record
from edge.reports.reinspection import Reinspector, depends_on_detectors, has_other_detectors
from edge.reports.totals import Totals

MOST_LISTED = 30
_TELL_EVERY = 100  # boards that are inspected again

log = logging.getLogger(__name__)


class Change(NamedTuple):
    gain: float  # in value
    journal: Path
    number: int
    old: Record
    new: Record
    inspected: bool


class Inspected:
    """The boards that were inspected again, as they were and as they are now."""

    def __init__(self) -> None:
        self.before, self.after = Totals(), Totals()
        self.without_pictures = 0  # boards that would have been inspected too
        self.regraded = 0  # boards that are refused or no longer refused, or whose pieces have other grades
        self._length_mm = self._same_mm = 0

    @property
    def boards(self) -> int:
        return self.before.records

    @property
    def same_percent(self) -> float:
        """The share of their length that has the same grade as before, or is waste both times."""
        return 100 * self._same_mm / (self._length_mm or 1)

    def add(self, old: Record, new: Record) -> None:
        self.before.add(old)
        self.after.add(new)
        self.regraded += (old.status, [p.grade for p in old.pieces]) != (new.status, [p.grade for p in new.pieces])
        length_mm = round(max(old.length_mm, new.length_mm))
        ends = sorted({0, length_mm, *(mm for p in old.pieces + new.pieces for mm in (p.start_mm, p.end_mm))})
        self._length_mm += ends[-1]
        self._same_mm += sum(b - a for a, b in itertools.pairwise(ends) if _grade_at(old, a) == _grade_at(new, a))
        if not self.boards % _TELL_EVERY:
            log.info("inspected %d boards again", self.boards)

    def in_words(self) -> str:
        missing = f"{self.without_pictures} boards have no working pictures in the journal"
        if self.boards:
            done = f"{self.boards} boards were inspected again, from their working pictures."
            return f"{done} Another {missing}, and keep their defects." if self.without_pictures else done
        if self.without_pictures:
            return f"No board was inspected again: {missing}. So the replay shows nothing of this recipe's detectors."
        return "No board was inspected again, because this recipe has the detectors that the boards were inspected by."


class Replay:
    def __init__(self, title: str, rules: Recipe | None, prices: Mapping[str, float], inspect: bool = False) -> None:
        """With no `rules`, each board is replayed under its own. `prices` replace those of whole grades.

        With `inspect`, boards are inspected again even if the detectors are the same.
        """
        self.title, self.rules, self.prices = title, rules, prices
        self.inspected, self._always_inspect = Inspected(), inspect
        self._reinspectors: dict[Path, Reinspector] = {}
        self.totals = Totals()
        self.boards = self.changed = 0  # A board has changed if its pieces, their grades or its value have.
        self.recut = 0
        self.not_looked_for: Counter[str] = Counter()  # boards, by the kind that the new rules limit
        self.old_prices: dict[str, dict[str, None]] = {}  # in words, by grade
        self.new_prices: dict[str, dict[str, None]] = {}
        self._largest: list[tuple[bool, float, int, Change]] = []

    def add(self, entry: Entry, journal: Path = Path()) -> Entry:
        """The board as it would have been cut."""
        old, seen = entry.record, self._inspected_again(entry, journal)
        new = self._planned(entry, seen)
        _note_prices(self.old_prices, entry.rules)
        _note_prices(self.new_prices, rules := new.rules)
        if seen:
            self.inspected.add(old, new.record)
        elif self._needs_inspecting(old):
            self.inspected.without_pictures += 1
        if old.graded or new.record.graded:
            self.boards += 1
            limited = {kind for name in rules.limits for kind in rules.kinds_of(name)}
            if not new.record.middle_line_mm and new.record.graded:
                limited |= {"crook" for limit in rules.limits.values() if limit.measure in CROOKS}
            self.not_looked_for.update(sorted(limited - set(new.record.looked_for)))
            self._compare(journal, entry.number, old, new.record, bool(seen))
        self.totals.add(new.record)
        return new

    def again(self, entry: Entry, journal: Path) -> Entry:
        """The same, without counting it."""
        return self._planned(entry, self._inspected_again(entry, journal))

    def check_prices(self) -> None:
        """Call this after the last board. A price is a mistake only if no board's recipe had its grade."""
        if unknown := [grade for grade in self.prices if grade not in self.new_prices]:
            raise InputError(f"--price: there is no grade {unknown[0]!r}; the grades are {', '.join(self.new_prices)}")

    def largest_changes(self) -> list[Change]:
        """Those that were inspected again come first."""
        return [change for *_, change in sorted(self._largest, reverse=True)]

    def _needs_inspecting(self, record: Record) -> bool:
        if not self.rules or not depends_on_detectors(record):
            return False
        return self._always_inspect or has_other_detectors(record, self.rules)

    def _inspected_again(self, entry: Entry, journal: Path) -> Record | None:
        if not self.rules or not self._needs_inspecting(entry.record):
            return None
        if journal not in self._reinspectors:
            self._reinspectors[journal] = Reinspector(journal, self.rules)
        return self._reinspectors[journal].record_of(entry)

    def _planned(self, entry: Entry, seen: Record | None) -> Entry:
        rules, record = self._priced(self.rules or entry.rules), seen or entry.record
        if record.graded:
            record = _planned_again(record, rules)
        elif seen:
            record = replace(seen, **asdict(Plan()))
        return entry._replace(record=record, rules=rules)

    def _compare(self, journal: Path, number: int, old: Record, new: Record, inspected: bool) -> None:
        """Only pieces that count as production are compared, so that the changes add up to that of the totals."""
        before, after = ([(p.start_mm, p.end_mm, p.grade) for p in record.made_pieces] for record in (old, new))
        if inspected and [(b - a, grade) for a, b, grade in before] == [(b - a, grade) for a, b, grade in after]:
            before = after  # The same pieces; their places shift with the least change in a measure.
        gain = round(sum(p.value for p in new.made_pieces) - sum(p.value for p in old.made_pieces), 3)
        self.recut += before != after
        if gain or before != after:
            self.changed += 1
            change = Change(gain, journal, number, old, new, inspected)
            heapq.heappush(self._largest, (inspected, abs(gain), self.changed, change))
            if len(self._largest) > MOST_LISTED:
                heapq.heappop(self._largest)

    def _priced(self, rules: Rules) -> Rules:
        if not (prices := {grade: price for grade, price in self.prices.items() if grade in rules.grades}):
            return rules
        by_size = tuple(price for price in rules.prices if price.grade not in prices)
        return replace(rules, grades=rules.grades | prices, prices=by_size)


def _grade_at(record: Record, mm: int) -> str:
    return next((piece.grade for piece in record.pieces if piece.start_mm <= mm < piece.end_mm), "")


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
