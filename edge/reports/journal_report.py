"""What `sawline report` gathers from one or more journals, in memory that does not grow with the boards."""

import contextlib
import heapq
import itertools
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edge.errors import InputError
from edge.journal.store import Entry, read_journal
from edge.record import Record
from edge.reports.agreement import Agreement
from edge.reports.search import Query, entries_matching
from edge.reports.shifts import WHOLE_DAYS, Shift, shift_at
from edge.reports.totals import NOT_CUT, Production, Totals

if TYPE_CHECKING:
    from edge.reports.replay import Replay

MOST_UNCUT_LISTED = 100
NO_BATCH = "(no batch)"


class Board(NamedTuple):
    journal: Path
    entry: Entry

    @property
    def record(self) -> Record:
        return self.entry.record


def read_boards(journals: Sequence[Path], query: Query) -> Iterator[Board]:
    """Each journal's boards keep their order. The clocks decide only how the journals are woven together."""
    for one, other in itertools.permutations(journals, 2):
        if _begins_within(one, other):
            raise InputError(f"{one} and {other} hold the same boards, which would be counted twice")
    each = (map(Board, itertools.repeat(journal), entries_matching(journal, query)) for journal in journals)
    return heapq.merge(*each, key=lambda board: board.record.time_s)


def _begins_within(one: Path, other: Path) -> bool:
    """A backup of a journal holds the same boards under the same numbers."""

    def first(journal: Path, after: int) -> tuple[int, str, int, float] | None:
        with contextlib.closing(e for e in read_journal(journal, after)) as entries:
            entry = next(entries, None)
        return entry and (entry.number, entry.record.source, entry.record.boot, entry.record.time_s)

    board = first(one, 0)
    return board is not None and board == first(other, board[0] - 1)


class JournalReport:
    def __init__(
        self,
        drawn: int,
        shifts: Sequence[str] = WHOLE_DAYS,
        replay: "Replay | None" = None,
        agreement: Agreement | None = None,
    ) -> None:
        """`drawn` is the most boards that a part of the page draws."""
        self.totals, self.drawn, self.replay, self.agreement = Totals(), drawn, replay, agreement
        self.last: deque[Board] = deque(maxlen=drawn)  # newest first, like the next
        self.uncut: deque[Board] = deque(maxlen=MOST_UNCUT_LISTED)
        self.uncut_count = 0
        self._shifts, self._shift = shifts, Shift(0, 0, "")
        self._by_node: defaultdict[tuple[str, Path], Production] = defaultdict(Production)
        self._by_batch: defaultdict[str, Production] = defaultdict(Production)
        self._by_shift: defaultdict[Shift, Production] = defaultdict(Production)

    def add(self, board: Board) -> None:
        record = board.record
        self.totals.add(record)
        self.last.appendleft(board)
        if record.withheld or record.fate in NOT_CUT:
            self.uncut.appendleft(board)
            self.uncut_count += 1
        if record.passed:
            if not self._shift.since_s <= record.time_s < self._shift.until_s:
                self._shift = shift_at(self._shifts, record.time_s)
            self._by_shift[self._shift].add(record)
            self._by_batch[record.batch or NO_BATCH].add(record)
            self._by_node[record.source, board.journal].add(record)
        replayed = self.replay.add(board.entry, board.journal) if self.replay else board.entry
        if self.agreement:
            self.agreement.add(replayed)

    def groups(self) -> dict[str, dict[str, Production]]:
        """The same boards divided in each way that tells something, by what divides them."""
        stages = [stage for stage, _ in self._by_node]
        nodes = {
            stage if stages.count(stage) == 1 else f"{stage} ({journal})": made
            for (stage, journal), made in self._by_node.items()
        }
        shifts = {shift.name: made for shift, made in sorted(self._by_shift.items())}
        by_days = tuple(self._shifts) == WHOLE_DAYS
        groups = {
            "node": nodes if len(nodes) > 1 else {},
            "batch": dict(self._by_batch) if self._by_batch.keys() != {NO_BATCH} else {},
            "day" if by_days else "shift": shifts if len(shifts) > 1 or not by_days else {},
        }
        return {name: parts for name, parts in groups.items() if parts}
