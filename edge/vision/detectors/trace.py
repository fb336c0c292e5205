"""Traces a crack: SUSAN edges, through a darkness gate, into the Hough transform (Jabo 4.2.2, 5.4)."""

import math

import numpy as np
from numpy import uint8, uint16

from edge.board import Box
from edge.compiled import kernel
from edge.vision.evidence import Evidence
from edge.vision.ops.hough import HoughSettings, hough_segments
from edge.vision.ops.susan import edges_of

# Something else has already said that the box holds a crack, so the gate is wide and one line a band is enough.
_DARKNESS = 0.93
_REACH_PX = 12
_SEARCH = HoughSettings(min_votes=5, max_gap_rows=10, lines_a_band=1)


def trace_crack(evidence: Evidence, box: Box) -> tuple[Box, ...]:
    """The straight segments of the crack in `box`, as their ends in working pixels. Empty if it is too faint."""
    height, width = evidence.grey.shape
    x0, y0 = min(max(int(box[0]), 0), width), min(max(int(box[1]), 0), height)
    x1, y1 = min(max(math.ceil(box[2]), x0), width), min(max(math.ceil(box[3]), y0), height)
    return evidence.memo.answer((_trace, x0, y0, x1, y1), y1, _trace, evidence, x0, y0, x1, y1)


def _trace(evidence: Evidence, x0: int, y0: int, x1: int, y1: int) -> tuple[Box, ...]:
    marks = np.empty((y1 - y0, x1 - x0), uint8)
    dark_edges(evidence.grey[y0:y1], edges_of(evidence.grey, y0, y1), _DARKNESS, _REACH_PX, x0, marks)
    return tuple((a + x0, b + y0, c + x0, d + y0) for a, b, c, d in hough_segments(marks, _SEARCH).tolist())


@kernel
def dark_edges(grey: np.ndarray, edges: np.ndarray, darkness: float, reach_px: int, x0: int, marks: np.ndarray) -> None:
    """Fill `marks`, from column `x0` on, with the `edges` under `darkness` times as bright as the wood each side.

    The thesis gates on a fixed grey level. A share holds under any lamp, and shuts out the board's own edges.
    Each side is the brighter of the pixels `reach_px` and a third of that away, so one growth ring does not darken it.
    """
    x1 = x0 + marks.shape[1]
    near, share = max(reach_px // 3, 1), uint16(darkness * 256)
    start, stop = max(x0, reach_px), min(x1, grey.shape[1] - reach_px)
    if start >= stop:
        marks[:] = 0
        return
    marks[:, : start - x0] = marks[:, stop - x0 :] = 0
    for y in range(len(marks)):
        row, out, on_edge = grey[y], marks[y, start - x0 : stop - x0], edges[y, start:]
        far_left, left, here = row[start - reach_px :], row[start - near :], row[start:]
        right, far_right = row[start + near :], row[start + reach_px :]
        for x in range(len(out)):
            wood = min(max(far_left[x], left[x]), max(right[x], far_right[x]))
            out[x] = on_edge[x] & uint8(here[x] < uint8(uint16(uint16(wood) * share) >> uint16(8)))
