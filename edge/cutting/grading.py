"""A board's defects measured against a recipe's limits, for any piece of it.

The board is a row of whole millimetres, and a defect lies on every one that its box touches.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from edge.board import MAX_LENGTH_MM, Face
from edge.compiled import kernel
from edge.cutting.counting import Counted, counted_by_limit, measured_together
from edge.cutting.crook import CrookCheck
from edge.cutting.limits import CROOKS, METRE_MM, SHARES, SIZES, Limit, face_width_mm
from edge.cutting.plan import GradedBoard, Reason
from edge.cutting.rules import Rules
from edge.cutting.search import ROUNDING, Fit, Offers, Search
from edge.cutting.sizes import Section
from edge.errors import InputError

Spans = tuple[np.ndarray, np.ndarray]  # starts, and ends that are not included


class BoardGrader:
    """A board with its defects, ready to grade any piece.

    Where limits allow more on the worse face, a piece meets a grade if it does so with either face taken as the worse.
    """

    def __init__(self, board: GradedBoard, rules: Rules) -> None:
        if not 0 <= board.length_mm <= MAX_LENGTH_MM:
            raise InputError(f"a board of {board.length_mm:.0f} mm is outside the limit of {MAX_LENGTH_MM} mm")
        self.length_mm, self.measured = round(board.length_mm), Section(board.width_mm, board.thickness_mm)
        self.section: Section = rules.section_of(*self.measured)
        self.grades, self.rules = list(rules.grades), rules
        self._checks = [
            LimitCheck(name, limit, self, on_one_face)
            for name, limit, counted in counted_by_limit(board.defects, rules, self.measured)
            for on_one_face in measured_together(counted, limit)
        ]
        self._crooks = [
            CrookCheck(name, limit, self.allowed_by(limit), board.middle_line_mm, self.length_mm)
            for name, limit in rules.limits.items()
            if limit.measure in CROOKS and len(board.middle_line_mm) > 1 and self.length_mm
        ]
        eased = {check.eased_face for check in self._checks if check.eased_face and board.both_faces}
        self._worse_faces: Sequence[Face | None] = sorted(eased) or [None]

    def allowed_by(self, limit: Limit) -> dict[str, float]:
        return {grade: limit.allowed(grade, self.section) for grade in self.grades}

    def search(self, offers: Offers) -> Search:
        ways = list(itertools.product(self._worse_faces, self.grades))
        shape = len(ways), self.length_mm + 1
        shares = [check for check in self._checks if check.limit.measure in SHARES]
        fit = Fit(
            earliest=np.zeros(shape, np.int32),
            first_start=np.zeros(shape, np.int32),
            last_end=np.full(shape, self.length_mm, np.int32),
            sums=np.array([check.sums for check in shares], float).reshape(len(shares), shape[1]),
            # A share of none is a bar, which `earliest` holds.
            caps=np.array([[check.allowed(*way) or math.inf for check in shares] for way in ways], float),
        )
        for check in self._checks:
            check.restrict(fit, [check.allowed(*way) for way in ways])
        for crook, (row, (_, grade)) in itertools.product(self._crooks, enumerate(ways)):
            np.maximum(fit.earliest[row], crook.earliest(grade, self.length_mm), out=fit.earliest[row])
        np.maximum.accumulate(fit.earliest, axis=1, out=fit.earliest)
        return Search(fit, offers, ways_a_grade=len(self._worse_faces))

    def breaches(self, grade: str, start: int, end: int) -> tuple[Reason, ...]:
        """Every limit of `grade` that the piece breaks."""
        by_worse_face = (
            [reason for check in self._checks if (reason := check.breach(worse, grade, start, end))]
            for worse in self._worse_faces
        )
        crooks = filter(None, (crook.breach(grade, start, end) for crook in self._crooks))
        return (*min(by_worse_face, key=len), *crooks)

    def meets(self, grade: str, start: int, end: int) -> bool:
        return not any(crook.breach(grade, start, end) for crook in self._crooks) and any(
            not any(check.breach(worse, grade, start, end) for check in self._checks) for worse in self._worse_faces
        )

    def blame(self, gap: tuple[int, int], grade: str, start: int, end: int) -> tuple[str, Reason | None] | None:
        """The limit that keeps the piece from reaching over `gap`; of several, the one that fills most of it."""
        longer = grade, min(start, gap[0]), max(end, gap[1])
        worse = self._worse_faces[0]
        if len(self._worse_faces) > 1:
            worse = min(self._worse_faces, key=lambda face: sum(bool(c.breach(face, *longer)) for c in self._checks))
        filled = [(_most_overlap_mm(check.barred_spans, gap), check) for check in self._checks]
        for mm, check in sorted(filled, key=lambda pair: -pair[0]):
            if mm > 0 and (reason := check.breach(worse, *longer)):
                return check.name, reason
        keep_cuts_off = (check for check in self._checks if check.limit.clear_of_cut_mm)
        causes = itertools.chain(
            ((crook.name, reason) for crook in self._crooks if (reason := crook.breach(*longer))),
            ((check.name, None) for check in keep_cuts_off if _most_overlap_mm(check.uncut_spans, gap) > 0),
        )
        return next(causes, None)


class LimitCheck:
    """One limit, and the defects that are measured together for it."""

    def __init__(self, name: str, limit: Limit, board: BoardGrader, counted: Counted) -> None:
        self.name, self.limit, self._ids = name, limit, np.array(list(counted))
        defects = list(counted.values())
        face = defects[0].face
        self._allowed = self._eased = board.allowed_by(limit)
        self.eased_face = None if limit.worse_face == "same" or face.is_edge else face
        if limit.worse_face == "free":
            self._eased = dict.fromkeys(board.grades, math.inf)
        elif self.eased_face:
            self._eased = {grade: self._allowed[board.rules.grade_below(grade)] for grade in board.grades}
        x0, y0, x1, y1 = np.array([defect.box_mm for defect in defects], float).T
        starts, ends = np.floor(y0).astype(np.int64), np.floor(y1).astype(np.int64) + 1
        margin_mm = 0 if limit.near_ends_mm else board.rules.margin_mm
        self.barred_spans = starts - margin_mm, ends + margin_mm  # what a piece keeps off, if its grade bars the defect
        self.uncut_spans = starts - limit.clear_of_cut_mm, ends + limit.clear_of_cut_mm
        if limit.measure in SIZES:
            traced = [defect.traced_length_mm for defect in defects]
            self._sizes = x1 - x0 if limit.measure == "width_mm" else np.maximum(y1 - y0, traced)
            return
        amounts = np.ones(len(defects))
        if limit.measure == "count_per_m":
            starts = np.floor((y0 + y1) / 2).astype(np.int64)
            ends = starts + 1
        elif limit.measure == "area_percent":
            width_mm = max(face_width_mm(face, board.measured), 1)
            amounts = np.array([defect.area_mm2 for defect in defects]) / (ends - starts) / width_mm
        self._summed_spans = starts, ends
        length_mm = board.length_mm
        rises, falls = (np.bincount(at.clip(0, length_mm), amounts, length_mm + 1) for at in self._summed_spans)
        along = np.cumsum(rises - falls)[:-1]
        if limit.measure in ("mm_per_m", "length_percent"):
            along = np.minimum(along, 1)  # Defects side by side cover the same length once.
        self.sums = np.concatenate(([0.0], np.cumsum(along * 100 if limit.measure in SHARES else along)))

    def allowed(self, worse: Face | None, grade: str) -> float:
        return (self._eased if worse and worse is self.eased_face else self._allowed)[grade]

    def restrict(self, fit: Fit, allowed_by_row: Sequence[float]) -> None:
        """Keep each row's pieces off what they may not hold. Shares are left to the search."""
        zone_mm = self.limit.near_ends_mm
        for row, allowed in enumerate(allowed_by_row):
            earliest, first_start, last_end = fit.earliest[row], fit.first_start[row], fit.last_end[row]
            if self.limit.clear_of_cut_mm:
                _bar_cuts(*self.uncut_spans, first_start, last_end)
            if allowed == math.inf:
                continue
            if not allowed or self.limit.measure in SIZES:
                barred = self._sizes > allowed if allowed else slice(None)
                starts, ends = (at[barred] for at in self.barred_spans)
                if zone_mm:
                    _bar_near_ends(starts, ends, zone_mm, first_start, last_end)
                else:
                    _bar_spans(starts, ends, earliest)
            elif zone_mm:
                _bar_dense_ends(self.sums, allowed, zone_mm, first_start, last_end)
            elif self.limit.measure not in SHARES:
                _bar_dense_stretches(self.sums, allowed, METRE_MM, earliest)

    def breach(self, worse: Face | None, grade: str, start: int, end: int) -> Reason | None:
        if (allowed := self.allowed(worse, grade)) == math.inf:
            return None
        if zone_mm := self.limit.near_ends_mm:
            zones = (start, min(start + zone_mm, end)), (max(end - zone_mm, start), end)
            reasons = filter(None, (self._breach_within(grade, allowed, *zone) for zone in zones))
            return max(reasons, key=lambda reason: reason.found, default=None)
        return self._breach_within(grade, allowed, start, end)

    def _breach_within(self, grade: str, allowed: float, start: int, end: int) -> Reason | None:
        measure = self.limit.measure
        blamed = _touching(self.barred_spans, start, end)
        if not blamed.any():
            return None
        if measure in SIZES:
            found = self._sizes[blamed].max()
            if allowed:
                blamed &= self._sizes > allowed
        else:
            if measure not in SHARES and end - start > METRE_MM:
                within = self.sums[start : end + 1]
                start += int(np.argmax(within[METRE_MM:] - within[:-METRE_MM]))
                end = start + METRE_MM
            found = self.sums[end] - self.sums[start]
            scale = end - start if measure in SHARES else 1
            if allowed:
                blamed = _touching(self._summed_spans, start, end) & (found > allowed * scale + ROUNDING)
            found /= scale
        if not blamed.any():
            return None
        ids = self._ids[blamed]
        if measure in SIZES:
            ids = ids[np.argsort(-self._sizes[blamed], kind="stable")]
        return Reason(grade, self.name, measure, round(float(found), 3), allowed, tuple(ids.tolist()))


def _touching(spans: Spans, start: int, end: int) -> np.ndarray:
    return (spans[0] < end) & (spans[1] > start)


def _most_overlap_mm(spans: Spans, gap: tuple[int, int]) -> int:
    return int((np.minimum(spans[1], gap[1]) - np.maximum(spans[0], gap[0])).max())


@kernel
def _bar_spans(starts: np.ndarray, ends: np.ndarray, earliest: np.ndarray) -> None:
    """A piece that ends past a span's start must start past its end."""
    for i in range(len(starts)):
        first = max(starts[i] + 1, 0)
        if first < len(earliest):
            earliest[first] = max(earliest[first], min(ends[i], len(earliest)))


@kernel
def _bar_dense_stretches(sums: np.ndarray, allowed: float, stretch_mm: int, earliest: np.ndarray) -> None:
    """No piece may hold a stretch that ends here and sums to more than is allowed."""
    start = 0
    for end in range(len(sums)):
        while sums[end] - sums[start] > allowed + ROUNDING:
            start += 1
        if start > max(end - stretch_mm, 0):
            earliest[end] = max(earliest[end], start)


@kernel
def _bar_cuts(starts: np.ndarray, ends: np.ndarray, first_start: np.ndarray, last_end: np.ndarray) -> None:
    """No piece may start or end inside a span."""
    for i in range(len(starts)):
        for at in range(max(starts[i] + 1, 0), min(ends[i], len(last_end))):
            first_start[at], last_end[at] = len(last_end), 0


@kernel
def _bar_near_ends(
    starts: np.ndarray, ends: np.ndarray, zone_mm: int, first_start: np.ndarray, last_end: np.ndarray
) -> None:
    """A piece that starts or ends within `zone_mm` of a span must stop short of it."""
    for i in range(len(starts)):
        for start in range(max(starts[i] - zone_mm + 1, 0), min(ends[i], len(last_end))):
            last_end[start] = min(last_end[start], max(starts[i], 0))
        for end in range(max(starts[i] + 1, 0), min(ends[i] + zone_mm, len(first_start))):
            first_start[end] = max(first_start[end], min(ends[i], len(first_start)))


@kernel
def _bar_dense_ends(
    sums: np.ndarray, allowed: float, zone_mm: int, first_start: np.ndarray, last_end: np.ndarray
) -> None:
    """The `zone_mm` at each end of a piece may sum to no more than is allowed."""
    _bar_dense_stretches(sums, allowed, zone_mm, first_start)
    end = len(sums) - 1
    for start in range(len(sums) - 1, -1, -1):
        while sums[end] - sums[start] > allowed + ROUNDING:
            end -= 1
        if end < start + zone_mm:
            last_end[start] = min(last_end[start], end)
