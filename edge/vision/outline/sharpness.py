"""Tells smooth wood from a blurred picture. Both have little detail, but blur takes the fine and leaves the coarse."""

import cv2
import numpy as np

from edge.vision.evidence import CELL_MM, CELL_PX, PIXEL_MM
from edge.vision.outline.trace import Outline

# Detail is a pixel's difference from its two neighbours at this distance.
_FINE_PX, _COARSE_ACROSS_PX, _COARSE_ALONG_PX = 2, 7, 6
_POOLED_ROWS, _POOLED_COLUMNS = 2, 4  # pixels that are averaged at right angles to the detail
_LEAST_SIZE_PX, _RIM_CELLS = 32, 2
_FAINTEST_GRAIN = 0.01  # coarse detail across, as a share of the brightness; a surface with less is not wood
_ROUNDING_DETAIL = 0.5  # levels: what rounding to whole levels leaves on blurred grain
# Fine detail as a share of coarse. Out of focus by 1.4 mm gives 0.11 across, and a smear of 5 mm gives 0.23 along.
_SHARP_ACROSS, _SMEARED_ALONG, _SHARP_ALONG = 0.16, 0.25, 0.34
_KEPT_ALONG = 0.11  # Between those two limits: fine detail along against the grain, which a smear leaves as it is.
# An edge is in focus if this share of its step lies within the nearer distance, of all within the farther.
_SHARP_EDGE, _EDGE_NEAR_PX, _EDGE_FAR_PX = 0.66, 2, 10
_NARROW_PX, _NARROW_REACH_ROWS = 60 / PIXEL_MM[0], round(150 / CELL_MM[1])


def is_sharp(grey: np.ndarray, outline: Outline, rows: slice) -> bool:
    """Whether the board's face is sharp in these rows of cells."""
    in_focus = _has_a_sharp_edge(grey, outline.edges_px, rows)
    if _has_fine_detail(_face_in(grey, outline, rows), in_focus):
        return True
    # One defect can fill a narrow board, so the wood before and after it speaks for it.
    longer = slice(rows.start - _NARROW_REACH_ROWS, rows.stop + _NARROW_REACH_ROWS)
    return in_focus and outline.width_px < _NARROW_PX and _has_fine_detail(_face_in(grey, outline, longer), in_focus)


def sharpness_inputs(outline: Outline, rows: slice) -> tuple[tuple, int]:
    """All that `is_sharp` takes from the outline, and the row of pixels from which it reads nothing."""
    end = rows.stop + _NARROW_REACH_ROWS + _RIM_CELLS
    edges_px = outline.edges_px[max(rows.start - _NARROW_REACH_ROWS, 0) : end]
    full_rows = outline.full_rows.start, min(outline.full_rows.stop, end)
    return (edges_px.tobytes(), full_rows, outline.width_px < _NARROW_PX), end * CELL_PX


def _has_a_sharp_edge(grey: np.ndarray, edges_px: np.ndarray, rows: slice) -> bool:
    for edge_px in np.rint(edges_px[rows]).astype(int).T:
        seen = np.flatnonzero((edge_px >= _EDGE_FAR_PX) & (edge_px <= grey.shape[1] - _EDGE_FAR_PX))
        if len(seen):
            columns = edge_px[seen, None] + np.arange(-_EDGE_FAR_PX, _EDGE_FAR_PX)
            levels = grey[(rows.start + seen[:, None]) * CELL_PX, columns].astype(int)
            near = levels[:, _EDGE_FAR_PX + _EDGE_NEAR_PX] - levels[:, _EDGE_FAR_PX - _EDGE_NEAR_PX - 1]
            if np.mean(np.abs(near) > _SHARP_EDGE * np.ptp(levels, axis=1)) > 0.5:
                return True
    return False


def _face_in(grey: np.ndarray, outline: Outline, rows: slice) -> np.ndarray:
    """A rectangle of these rows of cells that is all board."""
    top = max(rows.start, outline.full_rows.start + _RIM_CELLS)
    bottom = max(min(rows.stop, outline.full_rows.stop - _RIM_CELLS), 0)
    edges = outline.edges[top:bottom]
    left, right = edges[:, 0].max(initial=0) + _RIM_CELLS, edges[:, 1].min(initial=grey.shape[1]) - _RIM_CELLS
    return grey[top * CELL_PX : bottom * CELL_PX, left * CELL_PX : max(right, 0) * CELL_PX]


def _has_fine_detail(face: np.ndarray, in_focus: bool) -> bool:
    """If the lens is known to be `in_focus`, only a smear along the board is left to rule out."""
    rows, columns = face.shape[0] // _POOLED_ROWS, face.shape[1] // _POOLED_COLUMNS
    if min(face.shape) < _LEAST_SIZE_PX:
        return in_focus
    levels = face[: rows * _POOLED_ROWS, : columns * _POOLED_COLUMNS].astype(np.float32)
    across = cv2.resize(levels, (levels.shape[1], rows), interpolation=cv2.INTER_AREA)
    along = cv2.transpose(cv2.resize(levels, (columns, len(levels)), interpolation=cv2.INTER_AREA))
    grain = _detail(across, _COARSE_ACROSS_PX)
    if grain <= _FAINTEST_GRAIN * along.mean():
        return False
    if not in_focus and _detail(across, _FINE_PX) < np.hypot(_SHARP_ACROSS * grain, _ROUNDING_DETAIL):
        return False
    fine_along = _detail(along, _FINE_PX)
    least = _SMEARED_ALONG if fine_along >= _KEPT_ALONG * grain else _SHARP_ALONG
    return fine_along >= least * _detail(along, _COARSE_ALONG_PX)


def _detail(lines: np.ndarray, distance_px: int) -> float:
    """Only what goes on from one line to the next counts, so that the camera's noise cancels out."""
    curves = 2 * lines[:, distance_px:-distance_px] - lines[:, : -2 * distance_px] - lines[:, 2 * distance_px :]
    return float(np.sqrt(abs(np.vdot(curves[1:], curves[:-1])) / curves[1:].size))
