"""The columns that a passing board lies in, so that the cell network can leave out the belt beside it.

The face network's answer for a row comes too late for that row. So a row's columns are all those that the board has
been in further ahead, and a margin. They depend on the picture alone, and not on its strips.
"""

import numpy as np

from edge.vision.evidence import CELL_MM
from edge.vision.outline.face import FaceNetwork

_SECTION_ROWS = 16  # of cells
_LAG_SECTIONS = 3  # The face network is never further behind than this.
_FIRST_SECTIONS = 3  # with board in them. Before that, a slanting or broken end may hide its width.
_MARGIN_CELLS = round(70 / CELL_MM[0])  # Belt that is further off moves an answer less than rounding to 8 bits does.
_MOST_SHARE = 0.85  # of the view. A wider window would save too little.
_LEAST_MARGIN_CELLS = round(9 / CELL_MM[0])  # A row that was left with less belt beside the face is done again.


class BoardColumns:
    def __init__(self, cells: int) -> None:
        self._cells = cells
        # A row for each change: the first row that it holds for, the first cell, and one past the last.
        self.windows = np.array([[0, 0, cells]])
        self._left, self._right = cells, 0
        self._sections = self._sections_with_board = 0

    def follow(self, face: FaceNetwork, rows: int) -> None:
        """Settle the `windows` of the picture's first `rows` rows."""
        while (first := (self._sections + 1 + _LAG_SECTIONS) * _SECTION_ROWS) < rows:
            if self._right - self._left == self._cells:
                return
            left, right = face.extent(slice(self._sections * _SECTION_ROWS, (self._sections + 1) * _SECTION_ROWS))
            self._sections += 1
            if left == right:
                continue
            self._sections_with_board += 1
            self._left = max(min(self._left, left - _MARGIN_CELLS), 0)
            self._right = min(max(self._right, right + _MARGIN_CELLS), self._cells)
            if self._right - self._left > _MOST_SHARE * self._cells:
                self._left, self._right = 0, self._cells
            window = [self._left, self._right]
            if self._sections_with_board >= _FIRST_SECTIONS and window != self.windows[-1, 1:].tolist():
                self.windows = np.vstack([self.windows, [first, *window]])

    def rows_missed(self, face: np.ndarray) -> range:
        """From the first to the last row whose window does not hold all the `face`."""
        missed = np.zeros(len(face), bool)
        windows = self.windows.tolist()
        for (first, left, right), (end, *_) in zip(windows[1:], [*windows[2:], [len(face)]], strict=False):
            for beside in (
                face[first:end, : left and left + _LEAST_MARGIN_CELLS],
                face[first:end, right - _LEAST_MARGIN_CELLS * (right < self._cells) :],
            ):
                if beside.any():
                    missed[first:end] |= beside.any(axis=1)
        rows = missed.nonzero()[0]
        return range(rows[0], rows[-1] + 1) if len(rows) else range(0)
