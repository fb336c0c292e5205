"""Finds the joint of two boards that touch end to end: a thin, straight, dark line from edge to edge."""

import numpy as np

from edge.compiled import kernel
from edge.vision.evidence import CELL_PX, PIXEL_MM

_PROBES = 24  # across the board
_MAY_MISS = 2  # splinters bridge a joint here and there
_REACH_ROWS = round(9 / PIXEL_MM[1])  # to the wood on either side; a wider gap shows as belt
_END_ROWS = round(40 / PIXEL_MM[1])
_MAX_SLOPE = 0.1 * PIXEL_MM[0] / PIXEL_MM[1]  # an end 6 degrees out of square
_DARKER = 0.6  # Dirt from rollers and straps draws paler, broken lines.


@kernel
def has_joint(pixels: np.ndarray, edges: np.ndarray, top: int, bottom: int) -> bool:
    """`edges` are the outline's, and the board runs from row `top` to `bottom`."""
    for y in range(top + _END_ROWS, bottom - _END_ROWS):
        left, right = edges[y // CELL_PX, 0] * CELL_PX, edges[y // CELL_PX, 1] * CELL_PX
        # Lines are tried only through dark points on two tracks, which few rows have.
        for x in (left + (right - left) // 3, right - (right - left) // 3):
            if right - left > 2 * _PROBES and _in_valley(pixels, y, x) and _crosses(pixels, y, x, left, right):
                return True
    return False


@kernel
def _in_valley(pixels: np.ndarray, y: int, x: int) -> bool:
    if not _REACH_ROWS <= y < len(pixels) - _REACH_ROWS:
        return False
    return bool(pixels[y, x, 1] < _DARKER * min(pixels[y - _REACH_ROWS, x, 1], pixels[y + _REACH_ROWS, x, 1]))


@kernel
def _crosses(pixels: np.ndarray, y: int, x: int, left: int, right: int) -> bool:
    width = right - left
    most = int(_MAX_SLOPE * width)
    for rise in range(-most, most + 1):
        misses = 0
        for probe in range(_PROBES):
            at = left + (2 * probe + 2) * width // (2 * _PROBES + 2)
            row = y + round(rise * (at - x) / width)
            misses += not (
                _in_valley(pixels, row - 1, at) or _in_valley(pixels, row, at) or _in_valley(pixels, row + 1, at)
            )
            if misses > _MAY_MISS:
                break
        if misses <= _MAY_MISS:
            return True
    return False
