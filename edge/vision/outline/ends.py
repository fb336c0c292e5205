"""Where a board ends, and whether that is truly its end. Every cut is measured from it."""

import math
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from edge.vision.evidence import CELL_MM, CELL_PX
from edge.vision.outline.borders import place_end
from edge.vision.weights import level_of, logit_of

_PAST_ROWS = (round(8 / CELL_MM[1]), round(30 / CELL_MM[1]))  # beyond an end, where there must be no board
_INSIDE_ROWS = round(25 / CELL_MM[1])  # before an end, where the board's edges and colour are taken
_SURELY_BELT = level_of(logit_of(0.25))
_STRIP_CELLS, _CLEAR_CELLS = 5, 2  # the width of a strip that is compared, and its distance from the line of an edge
_FAINTEST_END = 10  # levels between a dark end and the belt beside it; the glow past a real end reaches 5
_SAWDUST_SHARE = 0.7  # of the board's green. What is lighter than this beyond an end is left to the network.


class End(NamedTuple):
    middle_px: float
    inner_row: int  # the border between rows of cells, on whose inner side the end crosses no row
    inward: int  # 1 for the leading end and -1 for the trailing one


def find_end(pixels: np.ndarray, on_board: np.ndarray, edges: np.ndarray, inward: int) -> End:
    """`edges` are the board's first cell and one past its last, near this end."""
    left, right = edges.tolist()
    rows_px = place_end(pixels, on_board, left, right, inward).tolist()
    if max(rows_px) == 0 or min(rows_px) == len(pixels):  # The board runs out of the picture.
        return End(rows_px[0], 0 if inward > 0 else len(on_board), inward)
    # Medians, because a split, a chip or a lost corner puts some of the places far from the end's line.
    rise_px, half = median(after - before for before, after in pairwise(rows_px)), (len(rows_px) - 1) / 2
    middle_px = median(row_px - (n - half) * rise_px for n, row_px in enumerate(rows_px))
    inner_row = inward * math.ceil((inward * middle_px + abs(rise_px) * (half + 1)) / CELL_PX)
    return End(min(max(middle_px, 0.0), len(pixels)), min(max(inner_row, 0), len(on_board)), inward)


def is_seen(end: End, pixels: np.ndarray, scores: np.ndarray, edges: np.ndarray) -> bool:
    """Not if the board runs out of the picture, may go on as dark or painted wood, or meets a black filling."""
    if not 0 < end.middle_px < len(pixels):
        return False
    outer_row = 2 * int(end.middle_px) // CELL_PX - end.inner_row
    first, last = sorted(max(outer_row - end.inward * rows, 0) for rows in _PAST_ROWS)
    inside_row = min(max(end.inner_row + end.inward * _INSIDE_ROWS, 0), len(edges) - 1)
    left, right = edges[inside_row].tolist()
    if not scores[first:last, left:right].size:
        return True
    past, inside = pixels[first * CELL_PX : last * CELL_PX], pixels[inside_row * CELL_PX :][:1]
    filled_in = not past.any() and inside[0, [0, -1]].max() >= _FAINTEST_END
    unsure = scores[first:last, left:right].mean() > _SURELY_BELT
    return not (filled_in or unsure or _goes_on_darker(past, inside, left, right))


def _goes_on_darker(past: np.ndarray, inside: np.ndarray, left: int, right: int) -> bool:
    """Whether something of the board's own width lies `past` its end. Thick paint can look like belt to the network."""
    in_line = _mean_colour(past, left, right)
    if in_line[1] > _SAWDUST_SHARE * _mean_colour(inside, left, right)[1]:
        return False
    far = _CLEAR_CELLS + _STRIP_CELLS
    strips = (left + _CLEAR_CELLS, left - far), (right - far, right + _CLEAR_CELLS)
    sides = [
        (_mean_colour(past, inner, inner + _STRIP_CELLS), _mean_colour(past, outer, outer + _STRIP_CELLS))
        for inner, outer in strips
        if -_STRIP_CELLS < outer < past.shape[1] // CELL_PX
    ]
    return all(_stands_out(in_line, belt) for _, belt in sides) and any(_stands_out(*side) for side in sides)


def _mean_colour(pixels: np.ndarray, first_cell: int, end_cell: int) -> np.ndarray:
    return np.array(cv2.mean(pixels[:, max(first_cell, 0) * CELL_PX : max(end_cell, 1) * CELL_PX]))[:3]


def _stands_out(bgr: np.ndarray, belt: np.ndarray) -> bool:
    """Lighter in some channel, or warmer: the board's shadow is neither."""
    warmer = bgr[2] - bgr[0] - max(belt[2] - belt[0], 0)
    return bool(max((bgr - belt).max(), warmer) >= _FAINTEST_END)
