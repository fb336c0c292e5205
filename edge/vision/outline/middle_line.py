"""A board's middle line, from its edges. Its distance from the straight line between the ends is the board's crook."""

import functools
import math

import numpy as np

from edge.board import Scale
from edge.vision.evidence import CELL_PX
from edge.vision.outline.trace import Outline

_STEP_MM = 50
_END_MM = 45  # Nearer to an end, the outline rounds the corners of a board that lies askew.
_NARROWED_MM = 2.5  # With more than this off its width, one of a row's edges is wane.
_SHORTEST_WAVE_MM = 1000  # Wood does not bend more tightly. Shorter waves are saw marks and the seams of frames.
_FEWEST_POINTS = 6


def middle_line_mm(outline: Outline, mm_per_px: Scale) -> np.ndarray:
    """At even steps from end to end: how far it lies right of the straight line. `mm_per_px` is the outline's."""
    across_mm, along_mm = mm_per_px
    length_mm = (outline.box[3] - outline.box[1]) * along_mm
    steps = max(math.ceil(length_mm / _STEP_MM), 1)
    rows = np.arange(len(outline.edges_px))[outline.full_rows]
    at_mm = ((rows + 0.5) * CELL_PX - outline.box[1]) * along_mm
    kept = (at_mm > _END_MM) & (at_mm < length_mm - _END_MM) & (outline.edges_px[rows, 1] > 0)
    points = np.rint(at_mm[kept] * steps / max(length_mm, 1)).astype(int)
    counts = np.bincount(points, minlength=steps + 1)
    if np.count_nonzero(counts) < _FEWEST_POINTS:
        return np.zeros(steps + 1)
    shares, edges_mm = at_mm[kept] / length_mm, outline.edges_px[rows[kept]] * across_mm
    middles_mm = _middles_mm(shares, edges_mm, outline.width_px * across_mm)
    centred = shares - shares.mean()
    skew_mm = middles_mm.mean() + centred * (centred @ middles_mm) / (centred @ centred)
    sums_mm = np.bincount(points, middles_mm - skew_mm, steps + 1)
    line_mm = _smoothed(sums_mm / counts.max(), counts / counts.max(), length_mm / steps)
    return np.asarray(line_mm - np.linspace(line_mm[0], line_mm[-1], steps + 1))


def _middles_mm(shares: np.ndarray, edges_mm: np.ndarray, width_mm: float) -> np.ndarray:
    """Where a row is too narrow, by that edge which goes on from the full rows."""
    by_left, by_right = edges_mm[:, 0].astype(float) + width_mm / 2, edges_mm[:, 1].astype(float) - width_mm / 2
    middles_mm, full = (by_left + by_right) / 2, np.abs(by_right - by_left) <= _NARROWED_MM
    if full.all() or np.count_nonzero(full) < len(full) / 4:
        return np.asarray(middles_mm)
    expected_mm = np.polyval(np.polyfit(shares[full], middles_mm[full], 2), shares)
    by_nearer = np.where(np.abs(by_left - expected_mm) <= np.abs(by_right - expected_mm), by_left, by_right)
    return np.where(full, middles_mm, by_nearer)


def _smoothed(weighted_mm: np.ndarray, weights: np.ndarray, step_mm: float) -> np.ndarray:
    """Whittaker's smoother. It resists only a change of curvature, so an even bend keeps its full size."""
    stiffness = (_SHORTEST_WAVE_MM / (2 * math.pi * step_mm)) ** 6
    return np.linalg.solve(np.diag(weights) + stiffness * _roughness(len(weights)), weighted_mm)


@functools.lru_cache(maxsize=32)
def _roughness(points: int) -> np.ndarray:
    changes = np.diff(np.eye(points), 3, axis=0)
    return changes.T @ changes
