"""A board's defects measured against a recipe's limits, for any piece of it.

The board is a row of whole millimetres, and a defect lies on every one that its box touches.
"""

import math
from collections.abc import Sequence

import numpy as np

from edge.board import Defect
from edge.cutting.plan import Reason
from edge.cutting.rules import SHARES, SIZES, Rules
from edge.cutting.search import METRE_MM, ROUNDING, Fit, bar_dense_metres


class LimitCheck:
    """One limit, and the defects on one face that count towards it."""

    def __init__(
        self, name: str, rules: Rules, defects: Sequence[Defect], ids: list[int], length_mm: int, width_mm: float
    ) -> None:
        limit = rules.limits[name]
        self.name, self.measure, self.ids = name, limit.measure, np.array(ids)
        self.allowed = {grade: limit.allowed(grade, width_mm) for grade in rules.grades}
        x0, y0, x1, y1 = np.array([defects[i].box_mm for i in ids], float).T
        starts, ends = np.floor(y0).astype(np.int64), np.floor(y1).astype(np.int64) + 1
        self.keep_off = starts - rules.margin_mm, ends + rules.margin_mm
        if self.measure in SIZES:
            traced = [defects[i].traced_length_mm for i in ids]
            self.sizes = x1 - x0 if self.measure == "width_mm" else np.maximum(y1 - y0, traced)
            return
        amounts = np.ones(len(ids))
        if self.measure == "count_per_m":
            starts = np.floor((y0 + y1) / 2).astype(np.int64)
            ends = starts + 1
        elif self.measure == "area_percent":
            amounts = np.array([defects[i].area_mm2 for i in ids]) / (ends - starts) / max(width_mm, 1)
        self.spans = starts, ends
        rises, falls = (np.bincount(at.clip(0, length_mm), amounts, length_mm + 1) for at in self.spans)
        along = np.cumsum(rises - falls)[:-1]
        if self.measure in ("mm_per_m", "length_percent"):
            along = np.minimum(along, 1)  # Defects side by side cover the same length once.
        self.sums = np.concatenate(([0.0], np.cumsum(along * 100 if self.measure in SHARES else along)))

    def bar(self, grade: str, earliest: np.ndarray) -> None:
        """Raise `earliest[end]` to keep a piece of `grade` off what it may not hold. Shares are left to the search."""
        allowed = self.allowed[grade]
        if allowed == math.inf:
            return
        if not allowed or self.measure in SIZES:
            barred = self.sizes > allowed if allowed else slice(None)
            starts, ends = (at[barred] for at in self.keep_off)
            on_board = starts + 1 < len(earliest)
            np.maximum.at(earliest, np.maximum(starts[on_board] + 1, 0), ends[on_board])
        elif self.measure not in SHARES:
            bar_dense_metres(self.sums, allowed, earliest)

    def breach(self, grade: str, start: int, end: int) -> Reason | None:
        allowed = self.allowed[grade]
        blamed = _touching(self.keep_off, start, end)
        if allowed == math.inf or not blamed.any():
            return None
        if self.measure in SIZES:
            found = self.sizes[blamed].max()
            if allowed:
                blamed &= self.sizes > allowed
        else:
            if self.measure not in SHARES and end - start > METRE_MM:
                within = self.sums[start : end + 1]
                start += int(np.argmax(within[METRE_MM:] - within[:-METRE_MM]))
                end = start + METRE_MM
            found = self.sums[end] - self.sums[start]
            scale = end - start if self.measure in SHARES else 1
            if allowed:
                blamed = _touching(self.spans, start, end) & (found > allowed * scale + ROUNDING)
            found /= scale
        if not blamed.any():
            return None
        ids = self.ids[blamed]
        if self.measure in SIZES:
            ids = ids[np.argsort(-self.sizes[blamed], kind="stable")]
        return Reason(grade, self.name, self.measure, round(float(found), 3), allowed, tuple(ids.tolist()))


def _touching(spans: tuple[np.ndarray, np.ndarray], start: int, end: int) -> np.ndarray:
    return (spans[0] < end) & (spans[1] > start)


class BoardGrader:
    """A board with its defects, ready to grade any piece."""

    def __init__(self, defects: Sequence[Defect], length_mm: int, width_mm: float, rules: Rules) -> None:
        self.length_mm, self.grades, self.gauges = length_mm, list(rules.grades), []
        for name, limit in rules.limits.items():
            kinds, small_mm = rules.kinds_of(name), limit.ignore_up_to_mm or -math.inf
            ids = [i for i, d in enumerate(defects) if d.kind in kinds and d.box_mm[2] - d.box_mm[0] > small_mm]
            for face in sorted({defects[i].face for i in ids}):  # Each face is judged alone, and the worse governs.
                on_face = [i for i in ids if defects[i].face == face]
                self.gauges.append(LimitCheck(name, rules, defects, on_face, length_mm, width_mm))

    def fit(self) -> Fit:
        earliest = np.zeros((len(self.grades), self.length_mm + 1), np.int64)
        for gauge in self.gauges:
            for grade, row in zip(self.grades, earliest, strict=True):
                gauge.bar(grade, row)
        shares = [gauge for gauge in self.gauges if gauge.measure in SHARES]
        sums = np.array([gauge.sums for gauge in shares], float).reshape(len(shares), self.length_mm + 1)
        # A share of none is a bar, which `earliest` holds already.
        caps = np.array([[gauge.allowed[grade] or math.inf for gauge in shares] for grade in self.grades], float)
        return Fit(np.maximum.accumulate(earliest, axis=1), sums, caps)

    def breaches(self, grade: str, start: int, end: int) -> tuple[Reason, ...]:
        """Every limit of `grade` that the piece breaks."""
        return tuple(reason for gauge in self.gauges if (reason := gauge.breach(grade, start, end)))

    def blame(self, gap: tuple[int, int], grade: str, start: int, end: int) -> str | None:
        """The limit that keeps the piece from reaching over `gap`; of several, the one that fills most of it."""
        filled = [
            (int((np.minimum(g.keep_off[1], gap[1]) - np.maximum(g.keep_off[0], gap[0])).max()), g) for g in self.gauges
        ]
        suspects = (gauge for mm, gauge in sorted(filled, key=lambda pair: -pair[0]) if mm > 0)
        return next((g.name for g in suspects if g.breach(grade, min(start, gap[0]), max(end, gap[1]))), None)
