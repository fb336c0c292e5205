"""Chooses which frame shows each row of the belt.

Row N of the belt is at N times a row's length. Each is taken once, from as near the middle of a frame as may be:
there the lens and the light are best, and a board's end face is hidden. A belt that stands or runs back adds nothing.
"""

from typing import NamedTuple

import numpy as np


class PlacedFrame(NamedTuple):
    pixels: np.ndarray
    middle_row: int
    height: int  # in rows of the belt

    @property
    def top_row(self) -> int:
        return self.middle_row - self.height // 2

    @property
    def end_row(self) -> int:
        return self.top_row + self.height


class RowSpan(NamedTuple):
    first_row: int
    end_row: int
    frame: PlacedFrame | None  # None if no frame shows it


class Stitcher:
    def __init__(self, first_row: int) -> None:
        self.next_row = first_row
        self._last: PlacedFrame | None = None

    def place(self, frame: PlacedFrame) -> list[RowSpan]:
        last, self._last = self._last, frame
        step = max(frame.middle_row - last.middle_row, 0) if last else 0
        spans = []
        if last:
            seam = max(last.middle_row + step // 2, frame.top_row)
            # After a lost frame the last one has more to give; a few rows are not worth a strip of their own.
            if frame.top_row > self.next_row or seam - self.next_row > step // 8:
                spans += self._take(min(seam, last.end_row), last)
        spans += self._take(frame.top_row, None)
        return spans + self._take(min(frame.middle_row + step // 2, frame.end_row), frame)

    @property
    def has_run_back(self) -> bool:
        """Whether the last frame showed nothing but rows that were taken before it came."""
        return self._last is not None and self._last.end_row < self.next_row

    def give_up(self, middle_row: int) -> list[RowSpan]:
        """Settle the rows that had left the view when `middle_row` was in its middle."""
        if self._last is None:
            return self._take(middle_row, None)
        top_row = middle_row - self._last.height // 2
        return self._take(min(top_row, self._last.end_row), self._last) + self._take(top_row, None)

    def _take(self, end_row: int, frame: PlacedFrame | None) -> list[RowSpan]:
        if end_row <= self.next_row:
            return []
        first_row, self.next_row = self.next_row, end_row
        return [RowSpan(first_row, end_row, frame)]
