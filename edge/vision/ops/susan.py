"""The SUSAN edge detector with a 3x3 mask (Smith and Brady 1997; Jabo 2011, section 3.6)."""

from functools import reduce
from operator import add
from typing import Any

import numpy as np
from numpy import uint8

from edge.compiled import kernel
from edge.vision.ops.vector_code import I8, I64, Array, Code, vector_code

_LANES = 32


def susan(
    grey: np.ndarray, out: np.ndarray, brightness_step: int = 10, max_alike: int = 5, rows: slice = slice(None)
) -> np.ndarray:
    """Set `out` to 1 where at most `max_alike` of the nine pixels are within `brightness_step` of the middle one.

    Only `rows` are written. The picture's outermost pixels have no whole mask, and are 0.
    """
    if (
        grey.ndim != 2
        or grey.shape != out.shape
        or grey.dtype != uint8
        or out.dtype != uint8
        or not out.flags.c_contiguous
    ):
        raise ValueError("SUSAN takes two uint8 arrays of the same two dimensions, and writes to a contiguous one")
    start, stop, _ = rows.indices(len(grey))
    _susan(np.ascontiguousarray(grey), out, brightness_step, max_alike, start, stop)
    return out


def edges_of(grey: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The edges in these rows. To find them again costs less than to keep those of a whole board."""
    first = max(start - 1, 0)
    around, rows = grey[first : stop + 1], slice(start - first, stop - first)
    return susan(around, np.empty(around.shape, uint8), rows=rows)[rows]


@vector_code
def _mark_row(code: Code, grey: Array, out: Array, y: Any, brightness_step: Any, max_alike: Any) -> None:
    for x, lanes in code.each_part(code.sub(grey.shape[1], I64(2)), _LANES):
        mask = [
            code.lanes(I8, lanes, grey.address, (y, grey.row_bytes), (down, grey.row_bytes), x, right)
            for down in (-1, 0, 1)
            for right in range(3)
        ]
        nucleus, step = mask.pop(4), code.spread(brightness_step, I8, lanes)
        low = nucleus.excess_over(step)
        span = nucleus.capped_sum(step) - low
        alike = reduce(add, ((each - low).at_most(span) for each in mask))  # Wrapping makes one comparison of two.
        (alike + 1).at_most(code.spread(max_alike, I8, lanes)).write(out.address, (y, out.row_bytes), x, 1)


@kernel
def _susan(grey: np.ndarray, out: np.ndarray, brightness_step: int, max_alike: int, start: int, stop: int) -> None:
    height, width = grey.shape
    for y in range(start, stop):
        if y == 0 or y == height - 1 or width < 3:
            for x in range(width):
                out[y, x] = 0
        else:
            out[y, 0] = out[y, width - 1] = 0
            _mark_row((grey, out, y, brightness_step, max_alike))
