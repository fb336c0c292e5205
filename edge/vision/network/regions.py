"""Connected cells of one of the network's outputs, measured to a fraction of a cell."""

from typing import Any

import numpy as np
from llvmlite import ir

from edge.compiled import kernel
from edge.vision.evidence import CELL_PX
from edge.vision.ops.vector_code import I8, I32, I64, Array, Code, Vector, vector_code
from edge.vision.weights import EVEN_LEVEL, LOGIT_STEPS

_CHANCE = 1 / (1 + np.exp((EVEN_LEVEL - np.arange(256)) / LOGIT_STEPS))
FAINTEST = EVEN_LEVEL - 3 * LOGIT_STEPS  # a chance of 0.05
_LANES = 16  # A cell's bytes are a multiple of this.


@kernel
def _beyond(plane: np.ndarray, y: int, x: int, down: int, right: int, level: float) -> float:
    """How far from a cell's middle, in cells, the chance falls to that of `level` on the way to its neighbour."""
    if not (0 <= y + down < plane.shape[0] and 0 <= x + right < plane.shape[1]):
        return 0.5
    here, there = _CHANCE[plane[y, x]], _CHANCE[plane[y + down, x + right]]
    return min((here - _CHANCE[round(level)]) / (here - there), 1.5) if there < here else 1.5


@kernel
def regions(
    values: np.ndarray,
    active: np.ndarray,
    face: np.ndarray,
    seen: np.ndarray,
    output: int,
    members: np.ndarray,
    level: float,
    reach: int,
) -> np.ndarray:
    """A row for each region of cells at `level` or more: its box and area in pixels, and its highest logit.

    Last comes the mean logit of each of the outputs in `members`. Cells `reach` rows apart are connected.
    `seen` is all zeros, before and after.
    """
    plane = values[:, :, output]
    height, width = plane.shape
    queue, found = np.empty((len(active), 2), np.int64), np.empty((len(active), 6 + len(members)))
    head = tail = count = 0
    for cell in active:
        y, x = divmod(np.int64(cell), width)
        if plane[y, x] < level or seen[y, x] or not face[y, x]:
            continue
        queue[tail, 0], queue[tail, 1], seen[y, x] = y, x, 1
        tail += 1
        x0, y0, x1, y1, area, peak = np.inf, np.inf, 0.0, 0.0, 0, 0
        row, count = found[count], count + 1
        for n in range(len(members)):
            row[6 + n] = 0
        while head < tail:
            y, x = queue[head, 0], queue[head, 1]
            head += 1
            area, peak = area + 1, max(peak, plane[y, x])
            for n in range(len(members)):
                row[6 + n] += (float(values[y, x, members[n]]) - EVEN_LEVEL) / LOGIT_STEPS
            x0 = min(x0, x - _beyond(plane, y, x, 0, -1, level)) if x - 2 < x0 else x0
            x1 = max(x1, x + _beyond(plane, y, x, 0, 1, level)) if x + 2 > x1 else x1
            y0 = min(y0, y - _beyond(plane, y, x, -1, 0, level)) if y - 2 < y0 else y0
            y1 = max(y1, y + _beyond(plane, y, x, 1, 0, level)) if y + 2 > y1 else y1
            for near_y in range(max(y - reach, 0), min(y + reach + 1, height)):
                for near_x in range(max(x - 1, 0), min(x + 2, width)):
                    if not seen[near_y, near_x] and plane[near_y, near_x] >= level and face[near_y, near_x]:
                        queue[tail, 0], queue[tail, 1], seen[near_y, near_x] = near_y, near_x, 1
                        tail += 1
        row[0], row[1] = (x0 + 0.5) * CELL_PX, (y0 + 0.5) * CELL_PX
        row[2], row[3] = (x1 + 0.5) * CELL_PX, (y1 + 0.5) * CELL_PX
        row[4], row[5] = area * CELL_PX**2, (float(peak) - EVEN_LEVEL) / LOGIT_STEPS
        for n in range(len(members)):
            row[6 + n] /= area
    for n in range(tail):
        seen[queue[n, 0], queue[n, 1]] = 0
    return found[:count]


@vector_code
def _list_active(code: Code, values: Array, limits: Array, first: Any, end: Any, cells: Array) -> None:
    """Their count goes after the room for all of them."""
    count, above = code.variable(I64), code.variable(Vector(I8, _LANES))
    code.store(I64(0), count)
    for cell in code.each(first, end):
        code.store(Vector(I8, _LANES)(None), above)
        for at in code.each(I64(0), limits.shape[0], _LANES):
            levels = code.lanes(I8, _LANES, values.address, (cell, limits.shape[0]), at)
            excess = levels.excess_over(code.lanes(I8, _LANES, limits.address, at))
            code.store(code.or_(code.load(above), excess.value), above)
        whole = code.bitcast(code.load(above), ir.IntType(8 * _LANES))
        code.write(code.trunc(cell, I32), cells.address, (code.load(count), 4))
        code.store(code.add(code.load(count), code.zext(code.icmp_unsigned("!=", whole, whole.type(0)), I64)), count)
    code.write(code.trunc(code.load(count), I32), cells.address, (code.sub(end, first), 4))


@kernel
def _active_cells(values: np.ndarray, limits: np.ndarray, first: int, end: int, cells: np.ndarray) -> None:
    _list_active((values, limits, first, end, cells))


def active_cells(values: np.ndarray, limits: np.ndarray, first_row: int, end_row: int) -> np.ndarray:
    """The cells of these rows, of which there is at least one, where an output is above its level in `limits`."""
    width = values.shape[1]
    cells = np.empty((end_row - first_row) * width + 1, np.uint32)
    _active_cells(values, limits, first_row * width, end_row * width, cells)
    return cells[: cells.item(-1)]


@kernel
def keep_on_face(cells: np.ndarray, face: np.ndarray, values: np.ndarray, peaks: np.ndarray) -> int:
    """Move those of the `cells` that are on the face to the front, count them, and find their `peaks`."""
    count = 0
    for n in range(len(peaks)):
        peaks[n] = 0
    for cell in cells:
        y, x = divmod(cell, np.uint32(face.shape[1]))
        if face[y, x]:
            cells[count] = cell
            count += 1
            for n in range(len(peaks)):
                peaks[n] = max(peaks[n], values[y, x, n])
    return count
