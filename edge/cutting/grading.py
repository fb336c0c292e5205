"""A board's defects measured against a recipe's limits, for any piece of it.

The board is a row of whole millimetres, and a defect lies on every one that its box touches.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from edge.board import MAX_LENGTH_MM, Defect
from edge.compiled import kernel
from edge.cutting.limits import METRE_MM, SHARES, SIZES, Limit
from edge.cutting.plan import Reason
from edge.cutting.rules import Rules
from edge.cutting.search import ROUNDING, Fit
from edge.cutting.sizes import Section
from edge.errors import InputError

Spans = tuple[np.ndarray, np.ndarray]  # starts, and ends that are not included


class BoardGrader:
    """A board with its defects, ready to grade any piece."""

    def __init__(
        self, defects: Sequence[Defect], length_mm: float, width_mm: float, thickness_mm: float, rules: Rules
    ) -> None:
        if not 0 <= length_mm <= MAX_LENGTH_MM:
            raise InputError(f"a board of {length_mm:.0f} mm is outside the limit of {MAX_LENGTH_MM} mm")
        self.length_mm, self.width_mm, self.defects = round(length_mm), width_mm, defects
        self.section: Section = rules.section_of(width_mm, thickness_mm)
        self.grades, self.margin_mm = list(rules.grades), rules.margin_mm
        self._checks: list[LimitCheck] = []
        by_kind = defaultdict(list)
        for index, defect in enumerate(defects):
            by_kind[defect.kind].append(index)
        for name, limit in rules.limits_in_force():
            of_its_kinds = sorted(index for kind in set(limit.kinds or (name,)) for index in by_kind[kind])
            counted = [index for index in of_its_kinds if limit.counts(defects[index], width_mm)]
            for face in sorted({defects[index].face for index in counted}):  # Each face is judged alone.
                self._checks.append(LimitCheck(name, limit, self, [i for i in counted if defects[i].face == face]))

    def fit(self) -> Fit:
        shape = len(self.grades), self.length_mm + 1
        shares = [check for check in self._checks if check.limit.measure in SHARES]
        fit = Fit(
            earliest=np.zeros(shape, np.int32),
            first_start=np.zeros(shape, np.int32),
            last_end=np.full(shape, self.length_mm, np.int32),
            sums=np.array([check.sums for check in shares], float).reshape(len(shares), shape[1]),
            # A share of none is a bar, which `earliest` holds.
            caps=np.array([[check.allowed[grade] or math.inf for check in shares] for grade in self.grades], float),
        )
        for check in self._checks:
            check.restrict(fit)
        np.maximum.accumulate(fit.earliest, axis=1, out=fit.earliest)
        return fit

    def breaches(self, grade: str, start: int, end: int) -> tuple[Reason, ...]:
        """Every limit of `grade` that the piece breaks."""
        return tuple(reason for check in self._checks if (reason := check.breach(grade, start, end)))

    def meets(self, grade: str, start: int, end: int) -> bool:
        return not any(check.breach(grade, start, end) for check in self._checks)

    def blame(self, gap: tuple[int, int], grade: str, start: int, end: int) -> str | None:
        """The limit that keeps the piece from reaching over `gap`; of several, the one that fills most of it."""
        filled = [(_most_overlap_mm(check.barred_spans, gap), check) for check in self._checks]
        for mm, check in sorted(filled, key=lambda pair: -pair[0]):
            if mm > 0 and check.breach(grade, min(start, gap[0]), max(end, gap[1])):
                return check.name
        keep_cuts_off = (check for check in self._checks if check.limit.clear_of_cut_mm)
        return next((check.name for check in keep_cuts_off if _most_overlap_mm(check.uncut_spans, gap) > 0), None)


class LimitCheck:
    """One limit, and the defects on one face that count towards it."""

    def __init__(self, name: str, limit: Limit, board: BoardGrader, ids: list[int]) -> None:
        self.name, self.limit, self._ids = name, limit, np.array(ids)
        self.allowed = {grade: limit.allowed(grade, board.section) for grade in board.grades}
        defects = [board.defects[i] for i in ids]
        x0, y0, x1, y1 = np.array([defect.box_mm for defect in defects], float).T
        starts, ends = np.floor(y0).astype(np.int64), np.floor(y1).astype(np.int64) + 1
        margin_mm = 0 if limit.near_ends_mm else board.margin_mm
        self.barred_spans = starts - margin_mm, ends + margin_mm  # what a piece keeps off, if its grade bars the defect
        self.uncut_spans = starts - limit.clear_of_cut_mm, ends + limit.clear_of_cut_mm
        if limit.measure in SIZES:
            traced = [defect.traced_length_mm for defect in defects]
            self._sizes = x1 - x0 if limit.measure == "width_mm" else np.maximum(y1 - y0, traced)
            return
        amounts = np.ones(len(ids))
        if limit.measure == "count_per_m":
            starts = np.floor((y0 + y1) / 2).astype(np.int64)
            ends = starts + 1
        elif limit.measure == "area_percent":
            amounts = np.array([defect.area_mm2 for defect in defects]) / (ends - starts) / max(board.width_mm, 1)
        self._summed_spans = starts, ends
        length_mm = board.length_mm
        rises, falls = (np.bincount(at.clip(0, length_mm), amounts, length_mm + 1) for at in self._summed_spans)
        along = np.cumsum(rises - falls)[:-1]
        if limit.measure in ("mm_per_m", "length_percent"):
            along = np.minimum(along, 1)  # Defects side by side cover the same length once.
        self.sums = np.concatenate(([0.0], np.cumsum(along * 100 if limit.measure in SHARES else along)))

    def restrict(self, fit: Fit) -> None:
        """Keep each grade's pieces off what they may not hold. Shares are left to the search."""
        zone_mm = self.limit.near_ends_mm
        for grade, allowed in enumerate(self.allowed.values()):
            earliest, first_start, last_end = fit.earliest[grade], fit.first_start[grade], fit.last_end[grade]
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

    def breach(self, grade: str, start: int, end: int) -> Reason | None:
        if self.allowed[grade] == math.inf:
            return None
        if zone_mm := self.limit.near_ends_mm:
            zones = (start, min(start + zone_mm, end)), (max(end - zone_mm, start), end)
            reasons = filter(None, (self._breach_within(grade, *zone) for zone in zones))
            return max(reasons, key=lambda reason: reason.found, default=None)
        return self._breach_within(grade, start, end)

    def _breach_within(self, grade: str, start: int, end: int) -> Reason | None:
        allowed, measure = self.allowed[grade], self.limit.measure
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
