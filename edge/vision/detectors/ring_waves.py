"""Growth-ring waves: the arches of grain on a flat-sawn face, which can look like rot or knots (Jabo 4.2.1.3, 5.3)."""

from typing import NamedTuple

import cv2
import numpy as np

from edge.compiled import kernel
from edge.vision.detectors.patches import grown
from edge.vision.evidence import CELL_MM, CELL_PX, PIXEL_MM, Evidence
from edge.vision.ops.integral import haar_edges, integral

RING_WAVES = "growth-ring waves"
_FAINTEST_TIP = 0.05  # Borders are steps in brightness, as a share of it.
_CLUSTER = np.ones((7, 11), np.uint8)  # Detections within these cells are one.
_LIMB_COLUMNS, _LIMB_ROWS = (22, 15, 9), 24  # how far broad to narrow waves are traced from the tip
_PENALTY = 0.14  # for each row that a trace moves, as a share of the tip's step
_FAINTEST_LIMB, _FAINT_SHARE = 0.35, 0.08  # Of the tip's step; and how much of a trace may be fainter.
_LEAST_DROP_ROWS = 3
_IN_LINE_MM, _PITCH_MM = 12, (15, 220)  # from one wave to the next, across and along


class Wave(NamedTuple):
    x: float  # its tip, in working pixels
    y: float
    opens: int  # 1 if its limbs run down the picture from the tip, -1 if up
    step: float


def ring_waves(evidence: Evidence, rows: slice, columns: slice) -> list[Wave]:
    """The waves whose tips lie in these cells: Haar edges, clustered, and traced to both sides."""
    near = grown((rows, columns), _LIMB_ROWS + 2, _LIMB_COLUMNS[0] + 1)
    top, left = near[0].start, near[1].start
    sums = integral(evidence.colour[near][..., 0])  # Latewood is darkest in blue.
    on_face = cv2.erode(evidence.face[near], np.ones((5, 5), np.uint8))
    broad, narrow = haar_edges(sums, 2, 5) * on_face, haar_edges(sums, 2, 1) * on_face
    size = np.abs(broad)
    waves = []
    for y, x in np.argwhere((size == cv2.dilate(size, _CLUSTER)) & (size > _FAINTEST_TIP)).tolist():
        if not (rows.start <= top + y < rows.stop and columns.start <= left + x < columns.stop):
            continue
        if opens := next(filter(None, (_opening(narrow, y, x, broad[y, x], reach) for reach in _LIMB_COLUMNS)), 0):
            tip = (left + x + 0.5) * CELL_PX, (top + y) * CELL_PX
            waves.append(Wave(*tip, opens, float(broad[y, x])))
    return waves


def is_ring_wave(evidence: Evidence, cells: tuple[slice, slice]) -> bool:
    """Whether the boldest wave in these cells is one of a row of like waves. One alone may be the end of a defect."""
    own = ring_waves(evidence, *grown(cells, 4, 0))
    if not own:
        return False
    boldest = max(own, key=lambda wave: abs(wave.step))
    x, y = int(boldest.x) // CELL_PX, int(boldest.y) // CELL_PX
    across, along = round(_IN_LINE_MM / CELL_MM[0]), round(_PITCH_MM[1] / CELL_MM[1])
    rows, columns = grown((slice(y, y + 1), slice(x, x + 1)), along, across)
    return any(
        wave.opens == boldest.opens
        and wave.step / boldest.step > 0.5
        and abs(wave.y - boldest.y) * PIXEL_MM[1] >= _PITCH_MM[0]
        for wave in ring_waves(evidence, rows, columns)
    )


@kernel
def cheapest_path(costs: np.ndarray, start: int, penalty: float) -> np.ndarray:
    """A row in each column, from `start` in the first, with the least sum of costs and `penalty` for each row moved.

    This is Jabo's Table 6. As the penalty is linear, a sweep down and one up replace its search over all rows.
    """
    rows, columns = costs.shape
    total, came_from = np.full(rows, np.inf), np.empty((columns, rows), np.int32)
    total[start] = 0.0
    for x in range(1, columns):
        origin = came_from[x]
        for y in range(rows):
            origin[y] = y
            if y and total[y - 1] + penalty < total[y]:
                total[y], origin[y] = total[y - 1] + penalty, origin[y - 1]
        for y in range(rows - 2, -1, -1):
            if total[y + 1] + penalty < total[y]:
                total[y], origin[y] = total[y + 1] + penalty, origin[y + 1]
        for y in range(rows):
            total[y] += costs[y, x]
    path = np.empty(columns, np.int64)
    path[-1] = total.argmin()
    for x in range(columns - 1, 0, -1):
        path[x - 1] = came_from[x, path[x]]
    return path


@kernel
def _drop(costs: np.ndarray, path: np.ndarray) -> int:
    """How many rows a trace falls; 0 if it turns back, or leaps over wood with no border to reach another."""
    drop = travelled = cells = faint = 0
    for x in range(1, len(path)):
        for y in range(min(path[x - 1], path[x]), max(path[x - 1], path[x]) + 1):
            cells += 1
            faint += min(costs[y, x - 1], costs[y, x]) > -_FAINTEST_LIMB
        drop, travelled = path[x] - path[0], travelled + abs(path[x] - path[x - 1])
        if abs(drop) >= _LIMB_ROWS // 2:  # From here on it runs with the grain, where the Haar feature cannot see it.
            break
    return drop if travelled <= abs(drop) + 2 and faint <= _FAINT_SHARE * cells else 0


@kernel
def _opening(edges: np.ndarray, y: int, x: int, step: float, reach: int) -> int:
    """1 if the border through a point falls away down the picture on both sides, -1 if up, else 0."""
    if not reach <= x < edges.shape[1] - reach:
        return 0
    top = max(y - _LIMB_ROWS, 0)
    costs = np.empty((min(y + _LIMB_ROWS + 1, len(edges)) - top, reach + 1))
    opens = 0
    for side in (-1, 1):
        for row in range(len(costs)):
            for column in range(reach + 1):
                costs[row, column] = -min(edges[top + row, x + side * column] / step, 1.0)
        path = cheapest_path(costs, y - top, _PENALTY)
        drop = _drop(costs, path)
        if abs(drop) < _LEAST_DROP_ROWS or opens * drop < 0:
            return 0
        opens = 1 if drop > 0 else -1
    return opens
