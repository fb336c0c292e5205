"""The integral image, and the scan for windows that are dense with votes (Jabo 3.3).

Sums are uint32 and may wrap on a large picture. A window's sum is a difference of them, and stays exact.
"""

import numpy as np
from numpy import float32, int32, uint16, uint32

from edge.compiled import kernel


def integral(values: np.ndarray, step: int = 1, out: np.ndarray | None = None) -> np.ndarray:
    """The sum of the uint8 `values` above and left of every `step`th corner. Row 0 and column 0 are zero.

    Detectors scan cells, with a step of 1. A larger step gives the thesis's scan of single pixels, for its benchmark.
    """
    shape = (len(values) // step + 1, values.shape[1] // step + 1)
    out = np.empty(shape, uint32) if out is None else out
    if values.dtype != np.uint8 or out.dtype != uint32 or out.shape != shape:
        raise ValueError(f"an integral image takes uint8 values and gives uint32 sums of shape {shape}")
    _integral(np.ascontiguousarray(values), step, out)
    return out


def scan(sums: np.ndarray, rows: int, columns: int, least: int, out: np.ndarray) -> int:
    """Set `out` to 1 at the top left of each window whose sum is at least `least`, else 0, and count them."""
    if out.shape != (len(sums) - 1, sums.shape[1] - 1) or min(rows, columns) < 1:
        raise ValueError(f"cannot scan {rows}x{columns} windows on sums of shape {sums.shape} into {out.shape}")
    return _scan(sums, rows, columns, least, out)


@kernel
def haar_edges(sums: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The Haar feature for a border that runs across (Jabo, figure 45), at the top of each pixel.

    It is how much brighter a window below is than one above, as a share of their mean; 0 where they do not fit.
    """
    edges = np.zeros((len(sums) - 1, sums.shape[1] - 1), float32)
    for y in range(rows, len(sums) - rows):
        top, middle, foot, out = sums[y - rows], sums[y], sums[y + rows], edges[y, columns // 2 :]
        top_right, middle_right, foot_right = top[columns:], middle[columns:], foot[columns:]
        for x in range(len(top_right)):
            level = uint32(middle_right[x] - middle[x])
            above = float32(int32(level - (top_right[x] - top[x])))
            below = float32(int32(foot_right[x] - foot[x] - level))
            out[x] = float32(2) * (below - above) / (below + above + float32(1))
    return edges


@kernel
def _integral(values: np.ndarray, step: int, out: np.ndarray) -> None:
    """Sums down the columns vectorise, so they come first; the serial sum across is taken once a step."""
    down = np.zeros(values.shape[1], uint32)
    out[0] = 0
    for y in range(len(out) - 1):
        for y_px in range(y * step, (y + 1) * step - 3, 4):
            a, b, c, d = values[y_px], values[y_px + 1], values[y_px + 2], values[y_px + 3]
            for x in range(len(down)):
                down[x] += uint16(a[x] + b[x] + c[x] + d[x])
        for y_px in range((y + 1) * step - step % 4, (y + 1) * step):
            row = values[y_px]
            for x in range(len(down)):
                down[x] += row[x]
        sums, running = out[y + 1], uint32(0)
        sums[0] = 0
        if step == 1:
            for x in range(len(down)):
                running = uint32(running + down[x])
                sums[x + 1] = running
        else:
            for x in range(len(sums) - 1):
                for x_px in range(uint32(x * step), uint32((x + 1) * step)):
                    running = uint32(running + down[x_px])
                sums[x + 1] = running


@kernel
def _scan(sums: np.ndarray, rows: int, columns: int, least: int, out: np.ndarray) -> int:
    out[:] = 0
    count, limit = uint32(0), uint32(least)
    for y in range(len(sums) - rows):
        a, b, c, d, hits = sums[y], sums[y, columns:], sums[y + rows], sums[y + rows, columns:], out[y]
        for x in range(len(b)):
            dense = uint32(d[x] + a[x] - b[x] - c[x]) >= limit  # eq. 20
            hits[x] = dense
            count = uint32(count + uint32(dense))
    return int(count)
