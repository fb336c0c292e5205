"""From cube votes to patches: the cells under windows that are dense with votes (Jabo 4.2.1.1)."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edge.board import Box, BoxPx
from edge.vision.evidence import CELL_MM, CELL_PX, Evidence
from edge.vision.ops.cube import look_up
from edge.vision.ops.integral import integral, scan

MAJORITY = 127
_AROUND_ROWS, _AROUND_COLUMNS = (round(11 / mm) for mm in CELL_MM[::-1])


class Patch(NamedTuple):
    cells: tuple[slice, slice]
    inside: np.ndarray  # bool, over `cells`

    @property
    def box(self) -> BoxPx:
        rows, columns = self.cells
        return (columns.start * CELL_PX, rows.start * CELL_PX, columns.stop * CELL_PX, rows.stop * CELL_PX)

    @property
    def area(self) -> float:
        return float(np.count_nonzero(self.inside) * CELL_PX**2)


def grown(cells: tuple[slice, slice], rows: int, columns: int) -> tuple[slice, slice]:
    """These cells and that many more each way. The stops may lie past the picture."""
    down, over = cells
    return slice(max(down.start - rows, 0), down.stop + rows), slice(max(over.start - columns, 0), over.stop + columns)


def cells_in_and_around(box: Box) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
    """The cells of a box, and the same with enough wood on each side to compare them with."""
    x0, y0, x1, y1 = (max(int(side), 0) // CELL_PX for side in box)
    cells = slice(y0, y1 + 1), slice(x0, x1 + 1)
    return cells, grown(cells, _AROUND_ROWS, _AROUND_COLUMNS)


def face_votes(evidence: Evidence, cube: np.ndarray) -> np.ndarray:
    """Each cell's vote; 0 off the board's face."""
    votes = np.empty_like(evidence.face)
    look_up(evidence.colour, cube, votes)
    votes *= evidence.face
    return votes


def dense_cells(votes: np.ndarray, window_mm: tuple[float, float], density: float) -> np.ndarray | None:
    """1 on cells that have a majority and lie under a window with that share of all possible votes. None if none do."""
    columns = min(max(round(window_mm[0] / CELL_MM[0]), 1), votes.shape[1])
    rows = min(max(round(window_mm[1] / CELL_MM[1]), 1), len(votes))
    corners = np.empty_like(votes)
    if not scan(integral(votes), rows, columns, math.ceil(density * 255 * rows * columns), corners):
        return None
    covered = cv2.dilate(corners, np.ones((rows, columns), np.uint8), anchor=(columns - 1, rows - 1))
    return np.bitwise_and(covered, votes > MAJORITY)


def find_patches(votes: np.ndarray, window_mm: tuple[float, float], density: float) -> list[Patch]:
    """The dense cells, joined across gaps of up to two cells. Crumbs under a quarter of a window are dropped."""
    dense = dense_cells(votes, window_mm, density)
    if dense is None:
        return []
    joined = cv2.morphologyEx(dense, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(joined)
    least_cells = min(math.prod(window_mm) / math.prod(CELL_MM), votes.size) * density / 4
    patches = []
    for label, (x, y, columns, rows, count) in enumerate(stats.tolist()):
        if label and count >= least_cells:
            cells = (slice(y, y + rows), slice(x, x + columns))
            patches.append(Patch(cells, labels[cells] == label))
    return patches
