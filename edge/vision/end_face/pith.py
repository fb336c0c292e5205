"""Finds the pith on a board's end face: by a vote of the rings, and then as a dark dot (Jabo 4.2.2.1)."""

import cv2
import numpy as np
from msgspec import Struct

from edge.board import MAX_VIEW_MM, BoxPx, Scale, Status
from edge.errors import InputError
from edge.vision.end_face.mask import end_mask
from edge.vision.end_face.ring_vote import WINDOW_PX, best_centre, ring_directions
from edge.vision.ops.integral import integral

_PIXEL_MM = 0.5
_COARSEST_MM = 1.0  # Rings of 2 mm are lost beyond this.
_FARTHEST_MM = 200  # outside the board; the rings of a pith beyond that are too straight to tell
_MAX_WINDOWS = 1500
_MIN_WINDOWS = 8
_MIN_VOTE = 0.2  # 0 is chance, and 1 is a clear ring in every window
_COARSE_STEPS, _FINE_STEPS = 32, 8  # of the first grid of centres to each side, and of the second to one of those
_NEAR_GRID_PX, _INNER_GRID_PX = (100, 5), (10, 1)  # the reach and step of the last two grids
_NEAR_PX = 50  # Rings farther than this from a centre count for less.
_INNER_PX = 70  # So far round the pith, windows are taken again and closer together.
_DOT_PX = 5
_DOT_REACH_PX = 4
_DOT_DARKNESS = 0.65  # at most, against the darkest wood round it


class EndFace(Struct, frozen=True):
    """The picture's top side is taken as the face that a face node sees."""

    status: Status
    board_px: BoxPx = (0, 0, 0, 0)
    width_mm: float = 0.0
    thickness_mm: float = 0.0
    pith_px: tuple[float, float] | None = None  # may lie outside the board or the picture; None if the rings do not say
    pith_mm: tuple[float, float] | None = None  # from the board's left side in the picture, and below its top
    dot_seen: bool = False


def find_pith(bgr: np.ndarray, mm_per_px: Scale) -> EndFace:
    """Where the log's centre is, from a picture of a board's end against a plain background."""
    size_mm = np.array(bgr.shape[1::-1]) * mm_per_px
    if size_mm.max() > MAX_VIEW_MM:
        raise InputError(f"at this scale the end face is {size_mm.max():.0f} mm across; the limit is {MAX_VIEW_MM}")
    columns, rows = np.round(size_mm / _PIXEL_MM).astype(int).tolist()
    if min(rows, columns) < WINDOW_PX:
        return EndFace(Status.NO_BOARD)
    if max(mm_per_px) > _COARSEST_MM:
        return EndFace(Status.TOO_COARSE)
    shrinks = max(mm_per_px) < _PIXEL_MM
    pixels = cv2.resize(bgr, (columns, rows), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
    face = end_mask(pixels)
    x, y, width, height = cv2.boundingRect(face.view(np.uint8))
    if not width:
        return EndFace(Status.NO_BOARD)
    to_picture = np.array(bgr.shape[1::-1]) / (columns, rows)
    x0, y0, x1, y1 = np.round(np.array([x, y, x + width, y + height]) * np.tile(to_picture, 2)).astype(int).tolist()
    board = (x0, y0, x1, y1), width * _PIXEL_MM, height * _PIXEL_MM
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    centre = _rings_centre(grey, face)
    if centre is None:
        return EndFace(Status.OK, *board)
    dot = _dark_dot(grey, face, centre)
    centre = (centre if dot is None else dot) + 0.5
    pith_px, pith_mm = (centre * to_picture - 0.5).round(1), ((centre - (x, y)) * _PIXEL_MM).round(1)
    return EndFace(Status.OK, *board, tuple(pith_px.tolist()), tuple(pith_mm.tolist()), dot is not None)


def _rings_centre(grey: np.ndarray, face: np.ndarray) -> np.ndarray | None:
    directions = ring_directions(grey, face, max(WINDOW_PX // 3, round((face.sum() / _MAX_WINDOWS) ** 0.5)))
    places_px = directions.places_px
    if len(places_px) < _MIN_WINDOWS:
        return None
    low, high = places_px.min(axis=0), places_px.max(axis=0)
    reach_px = float((high - low).max()) / 2 + _FARTHEST_MM / _PIXEL_MM
    step_px = reach_px / _COARSE_STEPS
    centre, _ = best_centre(directions, (low + high) / 2, reach_px, step_px, near_px=reach_px)
    if np.abs(centre - (low + high) / 2).max() > reach_px - 1.5 * step_px:
        return None  # straight lines: saw marks, or the side of a board
    centre, vote = best_centre(directions, centre, 1.5 * step_px, step_px / _FINE_STEPS, near_px=reach_px)
    # A tree grows unevenly, so its outer rings are off centre: only the inner ones tell where the pith is.
    if np.hypot(*(places_px - centre).T).min() < WINDOW_PX:
        centre, vote = best_centre(directions, centre, *_NEAR_GRID_PX, _NEAR_PX)
    if np.hypot(*(places_px - centre).T).min() < WINDOW_PX:
        corner = np.maximum(centre - _INNER_PX, 0).astype(int)
        inner = tuple(slice(start, start + 2 * _INNER_PX) for start in corner[::-1])
        close = ring_directions(grey[inner], face[inner], WINDOW_PX // 4)
        if len(close.places_px) >= _MIN_WINDOWS:
            centre = corner + best_centre(close, centre - corner, *_INNER_GRID_PX, _NEAR_PX)[0]
    return centre if vote >= _MIN_VOTE else None


def _dark_dot(grey: np.ndarray, face: np.ndarray, near_px: np.ndarray) -> np.ndarray | None:
    """A box near the rings' centre that is darker than all eight round it, which no part of a crack or ring is."""
    gap = _DOT_PX + 2
    half = _DOT_REACH_PX + gap + _DOT_PX // 2
    x0, y0 = near_px.round().astype(int) - half
    window = slice(y0, y0 + 2 * half + 1), slice(x0, x0 + 2 * half + 1)
    if min(x0, y0) < 0 or face[window].shape != (2 * half + 1,) * 2:
        return None
    sums = integral(grey[window]).astype(np.float32)
    n = _DOT_PX
    boxes = sums[n:, n:] + sums[:-n, :-n] - sums[n:, :-n] - sums[:-n, n:]
    ring = np.zeros((2 * gap + 1,) * 2, np.uint8)
    ring[::gap, ::gap], ring[gap, gap] = 1, 0
    darkness = (boxes / np.maximum(cv2.erode(boxes, ring), 1))[gap:-gap, gap:-gap]
    y, x = np.unravel_index(darkness.argmin(), darkness.shape)
    return near_px.round() + np.array([x, y]) - _DOT_REACH_PX if darkness[y, x] < _DOT_DARKNESS else None
