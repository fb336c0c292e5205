"""The face network's input: sixteen numbers from 0 to 127 for each block of cells.

They are made from the cells' mean colours alone, which the scanner can take cheaply from a frame of any scale.
Colours are compared as logarithms, so that a dark belt shows its detail as well as pale wood does.
"""

import numpy as np
from numpy import int32, uint8, uint32

from edge.board import Scale
from edge.compiled import kernel
from edge.vision.evidence import CELL_MM

BLOCK_ROWS, BLOCK_COLUMNS = 2, 4  # of cells: 5.5 mm along and 4.4 mm across
BLOCK_FEATURES = (
    *("column_0", "column_1", "column_2", "column_3"),  # each against the block's brightness
    *("warmth_0", "warmth_1", "warmth_2", "warmth_3"),
    *("brightness", "greenness", "slope_along", "warmth_slope_along"),
    *("change_along", "change_across", "curve_across", "twist"),
)
_NOISE_FLOOR = 12  # levels: differences near black are mostly noise
_LOG_OF = np.rint(1023 * np.log1p(np.arange(256) / _NOISE_FLOOR) / np.log1p(255 / _NOISE_FLOOR)).astype(int32)
_ROOT_RANGE = 4096
_ROOT_OF = np.rint(127 * np.sqrt(np.arange(_ROOT_RANGE) / (_ROOT_RANGE - 1))).astype(uint8)
_MIDDLE = 64


def cell_colours(bgr: np.ndarray, mm_per_px: Scale) -> np.ndarray:
    """The mean colour of each cell, from a picture of any scale. A cell takes whole pixels, and at least one."""
    columns, rows = map(_first_pixels, bgr.shape[1::-1], mm_per_px, CELL_MM)
    return _mean_colours(np.require(bgr, requirements=("C", "W")).reshape(len(bgr), -1), rows, columns)


def _first_pixels(size_px: int, pixel_mm: float, cell_mm: float) -> np.ndarray:
    """Where each cell begins, and then where the last one ends."""
    cell_px = cell_mm / pixel_mm
    firsts = (np.arange(max(int(size_px / cell_px + 0.99), 1) + 1) * cell_px + 0.5).astype(np.int64)
    firsts[-1] = size_px
    np.minimum(firsts[:-1], size_px - 1, out=firsts[:-1])
    return firsts


@kernel
def _mean_colours(flat: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    colour = np.empty((len(rows) - 1, len(columns) - 1, 3), uint8)
    sums = np.empty(flat.shape[1], uint32)
    for y in range(len(colour)):
        top, bottom = rows[y], max(rows[y + 1], rows[y] + 1)
        sums[:] = 0
        for source_y in range(top, bottom):
            source = flat[source_y]
            for n in range(len(sums)):
                sums[n] = uint32(sums[n] + source[n])
        for x in range(colour.shape[1]):
            left, right = columns[x], max(columns[x + 1], columns[x] + 1)
            blue = green = red = 0
            for at in range(np.uint64(3 * left), np.uint64(3 * right), np.uint64(3)):
                blue, green, red = blue + sums[at], green + sums[at + np.uint64(1)], red + sums[at + np.uint64(2)]
            share = 1 / ((bottom - top) * (right - left))
            colour[y, x, 0], colour[y, x, 1], colour[y, x, 2] = (
                blue * share + 0.5,
                green * share + 0.5,
                red * share + 0.5,
            )
    return colour


@kernel
def _byte(value: int) -> int:
    return min(max(value, 0), 127)


@kernel
def _root(value: int) -> int:
    return _ROOT_OF[min(value, _ROOT_RANGE - 1)]


@kernel
def _column(upper: np.ndarray, lower: np.ndarray, x: int) -> tuple[int, int, int, int, int]:
    """Of two cells, one above the other: their brightness and its step, their warmth and its step, their greenness."""
    at = np.uint64(min(3 * x, len(upper) - 3))
    one, two = np.uint64(1), np.uint64(2)
    blue_0, green_0, red_0 = _LOG_OF[upper[at]], _LOG_OF[upper[at + one]], _LOG_OF[upper[at + two]]
    blue_1, green_1, red_1 = _LOG_OF[lower[at]], _LOG_OF[lower[at + one]], _LOG_OF[lower[at + two]]
    bright_0, bright_1 = blue_0 + 2 * green_0 + red_0, blue_1 + 2 * green_1 + red_1
    warm_0, warm_1 = red_0 - blue_0, red_1 - blue_1
    greenness = 4 * (green_0 + green_1) - bright_0 - bright_1
    return bright_0 + bright_1, bright_1 - bright_0, warm_0 + warm_1, warm_1 - warm_0, greenness


@kernel
def describe_blocks(colour: np.ndarray, features: np.ndarray) -> None:
    """Fill `features`: rows by blocks by BLOCK_FEATURES. Blocks past the picture repeat its last cells."""
    flat = colour.reshape(len(colour), -1)
    for y in range(len(features)):
        upper, lower = flat[BLOCK_ROWS * y], flat[min(BLOCK_ROWS * y + 1, len(flat) - 1)]
        for x in range(features.shape[1]):
            out, first = features[y, x], BLOCK_COLUMNS * x
            bright_0, step_0, warm_0, warm_step_0, green_0 = _column(upper, lower, first)
            bright_1, step_1, warm_1, warm_step_1, green_1 = _column(upper, lower, first + 1)
            bright_2, step_2, warm_2, warm_step_2, green_2 = _column(upper, lower, first + 2)
            bright_3, step_3, warm_3, warm_step_3, green_3 = _column(upper, lower, first + 3)
            mean = (bright_0 + bright_1 + bright_2 + bright_3) >> 2
            # The shifts bring each figure's usual range into a byte.
            out[0], out[1] = _byte(_MIDDLE + (bright_0 - mean >> 5)), _byte(_MIDDLE + (bright_1 - mean >> 5))
            out[2], out[3] = _byte(_MIDDLE + (bright_2 - mean >> 5)), _byte(_MIDDLE + (bright_3 - mean >> 5))
            out[4], out[5] = _byte(_MIDDLE + (warm_0 >> 3)), _byte(_MIDDLE + (warm_1 >> 3))
            out[6], out[7] = _byte(_MIDDLE + (warm_2 >> 3)), _byte(_MIDDLE + (warm_3 >> 3))
            out[8], out[9] = mean >> 6, _byte(_MIDDLE + (green_0 + green_1 + green_2 + green_3 >> 5))
            out[10] = _byte(_MIDDLE + (step_0 + step_1 + step_2 + step_3 >> 7))
            out[11] = _byte(_MIDDLE + (warm_step_0 + warm_step_1 + warm_step_2 + warm_step_3 >> 4))
            out[12] = _root(abs(step_0) + abs(step_1) + abs(step_2) + abs(step_3))
            out[13] = _root(abs(bright_1 - bright_0) + abs(bright_2 - bright_1) + abs(bright_3 - bright_2) >> 1)
            out[14] = _root(abs(bright_0 - 2 * bright_1 + bright_2) + abs(bright_1 - 2 * bright_2 + bright_3) >> 1)
            out[15] = _root(abs(step_1 - step_0) + abs(step_2 - step_1) + abs(step_3 - step_2))
