"""The SUSAN edge detector with a 3x3 mask (Smith and Brady 1997; Jabo 2011, section 3.6)."""

import numpy as np
from numpy import uint8

from edge.compiled import kernel


def susan(
    grey: np.ndarray, out: np.ndarray, brightness_step: int = 10, max_alike: int = 5, rows: slice = slice(None)
) -> np.ndarray:
    """Set `out` to 1 where at most `max_alike` of the nine pixels are within `brightness_step` of the middle one.

    Only `rows` are written. The picture's outermost pixels have no whole mask, and are 0.
    """
    if grey.ndim != 2 or grey.shape != out.shape or grey.dtype != uint8 or out.dtype != uint8:
        raise ValueError("SUSAN takes two uint8 arrays of the same two dimensions")
    start, stop, _ = rows.indices(len(grey))
    _susan(grey, out, brightness_step, max_alike, start, stop)
    return out


@kernel
def _alike(value: uint8, low: uint8, span: uint8) -> uint8:
    return uint8(uint8(value - low) <= span)  # Wrapping makes one comparison of two.


@kernel
def _susan(grey: np.ndarray, out: np.ndarray, brightness_step: int, max_alike: int, start: int, stop: int) -> None:
    height, width = grey.shape
    step, limit = uint8(brightness_step), uint8(max_alike)
    for y in range(start, stop):
        edges = out[y]
        if y == 0 or y == height - 1 or width < 3:
            edges[:] = 0
            continue
        above, row, below = grey[y - 1], grey[y], grey[y + 1]
        edges[0] = edges[width - 1] = 0
        for x in range(width - 2):
            nucleus = row[x + 1]
            low = uint8(max(nucleus, step) - step)
            span = uint8(uint8(min(nucleus, uint8(255 - step)) + step) - low)
            alike = uint8(
                _alike(above[x], low, span)
                + _alike(above[x + 1], low, span)
                + _alike(above[x + 2], low, span)
                + _alike(row[x], low, span)
                + _alike(row[x + 2], low, span)
                + _alike(below[x], low, span)
                + _alike(below[x + 1], low, span)
                + _alike(below[x + 2], low, span)
            )
            edges[x + 1] = alike < limit
