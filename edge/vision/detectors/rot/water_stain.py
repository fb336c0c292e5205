"""Water stain has rot's colour and is sound. A sticker cuts it off along a straight line (Jabo 4.2.1.3, 5.3)."""

import math

import cv2
import numpy as np

from edge.board import Box
from edge.vision.detectors.patches import Patch, grown
from edge.vision.evidence import CELL_MM, CELL_PX, Evidence
from edge.vision.ops.hough import HoughSettings, hough_segments
from edge.vision.ops.integral import haar_edges, integral

_FAINTEST_BORDER = 0.06
_BORDER_MM, _BORDER_SHARE = 16, 0.5  # its least length, and its least share of the patch's width
_STRAIGHT_SHARE = 0.9  # of it lies within a pixel of the line, which the rounded end of a patch does not


def sticker_border(evidence: Evidence, patch: Patch) -> Box | None:
    """The ends of a straight border that cuts the patch off, if it has one."""
    rows, columns = grown(patch.cells, 4, 0)
    face = evidence.face[rows, columns]
    grey = evidence.grey[rows.start * CELL_PX : rows.stop * CELL_PX, columns.start * CELL_PX : columns.stop * CELL_PX]
    narrowed = cv2.resize(grey, (face.shape[1], len(grey)), interpolation=cv2.INTER_AREA)
    size = np.abs(haar_edges(integral(narrowed), 2 * CELL_PX, 1))
    size *= cv2.erode(face, np.ones((7, 1), np.uint8)).repeat(CELL_PX, axis=0)  # The board's ends are straight too.
    marks = (size == cv2.dilate(size, np.ones((4 * CELL_PX + 1, 1), np.uint8))) & (size > _FAINTEST_BORDER)
    least = math.ceil(max(_BORDER_MM / CELL_MM[0], _BORDER_SHARE * face.shape[1]))
    search = HoughSettings(band_rows=face.shape[1], max_slope=0.25, min_votes=least, max_gap_rows=2, lines_a_band=2)
    inside = np.pad(patch.inside, ((patch.cells[0].start - rows.start, 4), (0, 0)))
    for y0, x0, y1, x1 in hough_segments(marks.T.view(np.uint8), search).tolist():
        xs = np.arange(int(x0), int(x1))
        ys = np.linspace(y0, y1, len(xs)).astype(int).clip(2 * CELL_PX, len(marks) - 2 * CELL_PX - 1)
        straight = np.mean(marks[ys - 1, xs] | marks[ys, xs] | marks[ys + 1, xs])
        ends_patch = abs(inside[ys // CELL_PX - 2, xs].mean() - inside[ys // CELL_PX + 2, xs].mean())
        if straight >= _STRAIGHT_SHARE and ends_patch >= 0.5:
            left, top = columns.start * CELL_PX, rows.start * CELL_PX
            return left + x0 * CELL_PX, top + y0, left + x1 * CELL_PX, top + y1
    return None
