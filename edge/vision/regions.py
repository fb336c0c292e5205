"""Connected cells of one of the network's outputs, measured to a fraction of a cell."""

import numpy as np

from edge.board import Box
from edge.compiled import kernel
from edge.vision.evidence import CELL_PX
from edge.vision.weights import LOGIT_STEPS

_CHANCE = 1 / (1 + np.exp((128 - np.arange(256)) / LOGIT_STEPS))
_RIVALS = 3  # The kinds of knot are every network's first outputs.
_SNAP_PX = 2


@kernel
def _beyond(plane: np.ndarray, y: int, x: int, down: int, right: int, level: float) -> float:
    """How far from a cell's middle, in cells, the chance falls to that of `level` on the way to its neighbour."""
    if not (0 <= y + down < plane.shape[0] and 0 <= x + right < plane.shape[1]):
        return 0.5
    here, there = _CHANCE[plane[y, x]], _CHANCE[plane[y + down, x + right]]
    return min((here - _CHANCE[round(level)]) / (here - there), 1.5) if there < here else 1.5  # type: ignore[no-any-return]


@kernel
def regions(
    values: np.ndarray,
    lively: np.ndarray,
    face: np.ndarray,
    seen: np.ndarray,
    output: int,
    level: float,
    sure: float,
    reach: int,
    rival: int,
) -> list[tuple[float, float, float, float, float, float]]:
    """Box, area (in pixels) and confidence of each region of cells at `level` or more that has one at `sure`.

    Cells `reach` rows apart are connected. With a `rival`, only the knots that are of that kind are given.
    """
    plane = values[:, :, output]
    height, width = plane.shape
    queue, votes = np.empty((len(lively), 2), np.int32), np.empty(_RIVALS)
    found = []
    head = tail = 0
    for cell in lively:
        y, x = divmod(np.int64(cell), width)
        if plane[y, x] < max(sure, level) or seen[y, x]:
            continue
        queue[tail, 0], queue[tail, 1], seen[y, x] = y, x, 1
        tail += 1
        x0, y0, x1, y1, area, peak = np.inf, np.inf, 0.0, 0.0, 0, 0
        votes[:] = 0
        while head < tail:
            y, x = queue[head, 0], queue[head, 1]
            head += 1
            area, peak = area + 1, max(peak, plane[y, x])
            if rival >= 0:
                for kind in range(_RIVALS):
                    votes[kind] += _CHANCE[plane[y, x]] * values[y, x, kind]
            x0 = min(x0, x - _beyond(plane, y, x, 0, -1, level)) if x - 2 < x0 else x0
            x1 = max(x1, x + _beyond(plane, y, x, 0, 1, level)) if x + 2 > x1 else x1
            y0 = min(y0, y - _beyond(plane, y, x, -1, 0, level)) if y - 2 < y0 else y0
            y1 = max(y1, y + _beyond(plane, y, x, 1, 0, level)) if y + 2 > y1 else y1
            for near_y in range(max(y - reach, 0), min(y + reach + 1, height)):
                for near_x in range(max(x - 1, 0), min(x + 2, width)):
                    if not seen[near_y, near_x] and plane[near_y, near_x] >= level and face[near_y, near_x]:
                        queue[tail, 0], queue[tail, 1], seen[near_y, near_x] = near_y, near_x, 1
                        tail += 1
        if rival < 0 or votes.argmax() == rival:
            x0, y0, x1, y1 = (x0 + 0.5) * CELL_PX, (y0 + 0.5) * CELL_PX, (x1 + 0.5) * CELL_PX, (y1 + 0.5) * CELL_PX
            found.append((x0, y0, x1, y1, float(area * CELL_PX**2), _CHANCE[peak]))
    for n in range(tail):
        seen[queue[n, 0], queue[n, 1]] = 0
    return found


@kernel
def knot_in_pixels(grey: np.ndarray, box: Box) -> Box:
    return box
