"""The node's grades beside those that a person gave the same boards."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edge.errors import InputError
from edge.files.spreadsheet import read_table
from edge.journal.store import Entry

REJECT = "reject"  # below every grade: no piece is worth cutting


class _Graded(NamedTuple):
    number: int
    time_s: float
    grades: tuple[str, ...]  # the recipe's, best first
    grade: str | None  # None if the node refused the board


class Disagreement(NamedTuple):
    number: int  # in the journal
    board_id: int
    time_s: float
    graders: str
    nodes: str


class Agreement:
    """Add every board, then `settle`. A board's grade is that of its longest piece."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self.table: Counter[tuple[str, str]] = Counter()  # by the grader's grade and the node's
        self.grades: list[str] = []
        self.left_out: Counter[str] = Counter()
        self.too_high: list[Disagreement] = []
        self.too_low: list[Disagreement] = []
        self.agreed = 0
        self._path = path
        self._said: dict[int, tuple[str, str]] = {}  # by board id: the place in the file, and the grade
        self._seen: dict[int, list[_Graded]] = {}
        for place, (name, grade) in read_table(path, columns):
            # A spreadsheet may show 1234 as "1 234" or "1234,00". "1,234" is left to its author to explain.
            digits = re.fullmatch(r"(\d{1,12})([.,]00?)?", "".join(name.split()))
            if not digits:
                raise InputError(f"{place}: the board id {name!r} is not a plain whole number")
            if not grade:
                self.left_out["no grade in the grader's file"] += 1
            elif self._said.setdefault(int(digits[1]), (place, grade))[1].lower() != grade.lower():
                raise InputError(f"{place}: board {name} has another grade further up")

    def add(self, entry: Entry) -> None:
        record = entry.record
        if record.passed and record.board_id in self._said:
            longest = max(record.pieces, key=lambda piece: (piece.end_mm - piece.start_mm, piece.value), default=None)
            grade = (longest.grade if longest else REJECT) if record.graded else None
            self._seen.setdefault(record.board_id, []).append(
                _Graded(entry.number, record.time_s, (*entry.rules.grades, REJECT), grade)
            )

    def settle(self) -> None:
        for board_id, (place, said) in self._said.items():
            match self._seen.get(board_id, []):
                case []:
                    self.left_out["not in the journal"] += 1
                case [_Graded(grade=None)]:
                    self.left_out["refused by the node"] += 1
                case [_Graded(number, time_s, grades, str(ours))]:
                    theirs = next((g for g in grades if g == said), None) or next(
                        (g for g in grades if g.lower() == said.lower()), None
                    )
                    if theirs is None:
                        raise InputError(f"{place}: the grade {said!r} is not one of {', '.join(grades)}")
                    self.grades += [grade for grade in grades if grade not in self.grades]
                    self.table[theirs, ours] += 1
                    self.agreed += theirs == ours
                    if ours != theirs:
                        wrong = self.too_high if grades.index(ours) < grades.index(theirs) else self.too_low
                        wrong.append(Disagreement(number, board_id, time_s, theirs, ours))
                case _:
                    self.left_out["id used more than once: narrow with --since and --until"] += 1
        if not self.table:
            reasons = "; ".join(f"{count} {reason}" for reason, count in self.left_out.items())
            raise InputError(f"{self._path}: no board can be compared ({reasons or 'the file has no rows'})")

    @property
    def outcomes(self) -> dict[str, int]:
        return {"on grade": self.agreed, "graded too high": len(self.too_high), "graded too low": len(self.too_low)}
