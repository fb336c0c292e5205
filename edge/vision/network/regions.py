"""Connected cells of one of the network's outputs, measured to a fraction of a cell."""

import numpy as np
from numpy import uint64

from edge.board import Box
from edge.compiled import kernel
from edge.vision.evidence import CELL_PX
from edge.vision.weights import EVEN_LEVEL, LOGIT_STEPS

_CHANCE = 1 / (1 + np.exp((EVEN_LEVEL - np.arange(256)) / LOGIT_STEPS))
WATCHED = 0x80
FAINTEST = EVEN_LEVEL - 3 * LOGIT_STEPS  # a chance of 0.05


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
) -> list[tuple[Box, float, float, np.ndarray]]:
    """Each region of cells at `level` or more: its box and area in pixels, and its highest logit.

    Last comes the mean logit of each of the outputs in `members`. Cells `reach` rows apart are connected.
    `seen` is all zeros, before and after.
    """
    plane = values[:, :, output]
    height, width = plane.shape
    queue = np.empty((len(active), 2), np.int32)
    found = []
    head = tail = 0
    for cell in active:
        y, x = divmod(np.int64(cell), width)
        if plane[y, x] < level or seen[y, x] or not face[y, x]:
            continue
        queue[tail, 0], queue[tail, 1], seen[y, x] = y, x, 1
        tail += 1
        x0, y0, x1, y1, area, peak = np.inf, np.inf, 0.0, 0.0, 0, 0
        member_logits = np.zeros(len(members))
        while head < tail:
            y, x = queue[head, 0], queue[head, 1]
            head += 1
            area, peak = area + 1, max(peak, plane[y, x])
            for n in range(len(members)):
                member_logits[n] += (float(values[y, x, members[n]]) - EVEN_LEVEL) / LOGIT_STEPS
            x0 = min(x0, x - _beyond(plane, y, x, 0, -1, level)) if x - 2 < x0 else x0
            x1 = max(x1, x + _beyond(plane, y, x, 0, 1, level)) if x + 2 > x1 else x1
            y0 = min(y0, y - _beyond(plane, y, x, -1, 0, level)) if y - 2 < y0 else y0
            y1 = max(y1, y + _beyond(plane, y, x, 1, 0, level)) if y + 2 > y1 else y1
            for near_y in range(max(y - reach, 0), min(y + reach + 1, height)):
                for near_x in range(max(x - 1, 0), min(x + 2, width)):
                    if not seen[near_y, near_x] and plane[near_y, near_x] >= level and face[near_y, near_x]:
                        queue[tail, 0], queue[tail, 1], seen[near_y, near_x] = near_y, near_x, 1
                        tail += 1
        box = (x0 + 0.5) * CELL_PX, (y0 + 0.5) * CELL_PX, (x1 + 0.5) * CELL_PX, (y1 + 0.5) * CELL_PX
        for n in range(len(members)):
            member_logits[n] /= area
        found.append((box, float(area * CELL_PX**2), (float(peak) - EVEN_LEVEL) / LOGIT_STEPS, member_logits))
    for n in range(tail):
        seen[queue[n, 0], queue[n, 1]] = 0
    return found


@kernel
def active_cells(values: np.ndarray, watched: np.ndarray, first_row: int, end_row: int) -> np.ndarray:
    """The cells of these rows where an output whose byte in `watched` is WATCHED is not faint."""
    # Eight outputs a word: halved, so that the addition cannot carry, each reaches its top bit from FAINTEST up.
    ones = uint64(0x0101010101010101)
    low_bits, lift = uint64(0x7F) * ones, uint64(128 - FAINTEST // 2) * ones
    words, width = values.reshape(-1).view(uint64), values.shape[1]
    cells, count = np.empty((end_row - first_row) * width, np.uint32), 0
    for cell in range(first_row * width, end_row * width):
        active = uint64(0)
        for n in range(0, len(watched), 2):
            at = uint64(cell * len(watched) + n)
            active |= ((words[at] >> uint64(1) & low_bits) + lift) & watched[n]
            active |= ((words[at + uint64(1)] >> uint64(1) & low_bits) + lift) & watched[n + 1]
        if active:
            cells[count] = cell
            count += 1
    return cells[:count].copy()


@kernel
def keep_on_face(cells: np.ndarray, face: np.ndarray, values: np.ndarray, peaks: np.ndarray) -> int:
    """Move those of the `cells` that are on the face to the front, count them, and find their `peaks`."""
    flat, on_face, count = values.reshape(-1), face.reshape(-1), 0
    peaks[:] = 0
    for cell in cells:
        if on_face[cell]:
            cells[count] = cell
            count += 1
            for n in range(len(peaks)):
                peaks[n] = max(peaks[n], flat[cell * len(peaks) + n])
    return count
