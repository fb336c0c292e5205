"""The Hough vote for the centre of growth rings (Jabo 4.2.2.1), with no radius to be known.

A ring's normal points at the pith, and so do rays and drying cracks. Each small window of the picture measures,
for each direction, how much more of its texture points that way than chance would give. Directions come
from the window's spectrum, since where rings and rays cross, a pixel's gradient points along neither.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy import float32
from numpy.lib.stride_tricks import sliding_window_view

from edge.compiled import kernel

WINDOW_PX = 24
_BINS = 128  # over half a turn
_RING_SPREAD = np.radians(3)
_CLEAR = 0.5  # a direction with half as much again as its share of the spectrum


class RingDirections(NamedTuple):
    places_px: np.ndarray  # windows, (x, y)
    support: np.ndarray  # windows, directions: 0 is chance, 1 a clear line, 2 a ring and a ray


@functools.cache
def _spectrum_weights() -> tuple[np.ndarray, np.ndarray]:
    """Each frequency's weight in a window's total, and its support for each direction."""
    fy, fx = np.meshgrid(np.fft.fftfreq(WINDOW_PX, 1 / WINDOW_PX), np.arange(WINDOW_PX // 2 + 1), indexing="ij")
    cycles, angle = np.hypot(fx, fy).reshape(-1, 1), np.arctan2(fy, fx).reshape(-1, 1)
    # Half of the spectrum is kept, so its first column holds each frequency twice.
    weight = ((cycles >= 2.5) & (cycles < 0.47 * WINDOW_PX)) * np.where(fx.reshape(-1, 1) == 0, 0.5, 1)
    along = 1 - (np.arange(_BINS) + 0.5) / (_BINS / 2)  # the inverse of `_bin`
    off = (angle - np.arctan2(1 - abs(along), along) + np.pi / 2) % np.pi - np.pi / 2
    support = weight * np.exp(-0.5 * off**2 / (_RING_SPREAD**2 + (0.5 / np.maximum(cycles, 1)) ** 2))
    return weight.astype(float32), (support * weight.sum() / support.sum(axis=0)).astype(float32)


def ring_directions(grey: np.ndarray, face: np.ndarray, step_px: int) -> RingDirections:
    """The directions of the windows that lie wholly on the face."""
    windows, faces = (sliding_window_view(a, (WINDOW_PX, WINDOW_PX))[::step_px, ::step_px] for a in (grey, face))
    on_face = faces.all(axis=(2, 3))
    tiles, taper = windows[on_face].astype(float32), np.hanning(WINDOW_PX + 2)[1:-1].astype(float32)
    spectra = np.fft.rfft2((tiles - tiles.mean(axis=(1, 2), keepdims=True)) * np.outer(taper, taper))
    weight, support = _spectrum_weights()
    amplitude = np.abs(spectra).astype(float32).reshape(len(tiles), len(weight))
    normals = amplitude @ support / (amplitude @ weight + 1)
    normals -= normals.mean(axis=1, keepdims=True)
    # One window, one vote: a bold crack or scratch must not outweigh many faint rings.
    normals /= np.maximum(normals.max(axis=1, keepdims=True), _CLEAR)
    places_px = np.argwhere(on_face)[:, ::-1] * step_px + (WINDOW_PX - 1) / 2
    return RingDirections(np.ascontiguousarray(places_px, float32), normals + np.roll(normals, _BINS // 2, axis=1))


def best_centre(
    directions: RingDirections, around_px: np.ndarray, reach_px: float, step_px: float, near_px: float
) -> tuple[np.ndarray, float]:
    """The best centre on a square grid, and its mean vote. Windows beyond `near_px` of a centre count for less."""
    xs, ys = (np.arange(middle - reach_px, middle + reach_px + 0.01, step_px, dtype=float32) for middle in around_px)
    votes = _count_votes(directions.places_px, directions.support, xs, ys, float(near_px))
    y, x = np.unravel_index(votes.argmax(), votes.shape)
    return np.array([xs[x], ys[y]], float), float(votes[y, x])


@kernel
def _bin(dx: float, dy: float) -> int:
    """A line's direction. Not quite linear in the angle, but with no arctangent, and a right angle is half the bins."""
    along = dx / (abs(dx) + abs(dy) + float32(1e-6))
    return int((float32(1) - (along if dy >= 0 else -along)) * float32(_BINS // 2)) & (_BINS - 1)


@kernel
def _count_votes(
    places_px: np.ndarray, directions: np.ndarray, xs: np.ndarray, ys: np.ndarray, near_px: float
) -> np.ndarray:
    votes, weight_sums = np.zeros((len(ys), len(xs)), float32), np.zeros((len(ys), len(xs)), float32)
    bins, weights = np.empty(len(xs), np.uint32), np.empty(len(xs), float32)
    near2 = float32(near_px * near_px)
    for window in range(len(places_px)):
        support, x_px, y_px = directions[window], places_px[window, 0], places_px[window, 1]
        for y in range(len(ys)):
            dy, row, row_weight_sums = ys[y] - y_px, votes[y], weight_sums[y]
            for x in range(len(xs)):
                dx = xs[x] - x_px
                bins[x] = _bin(dx, dy)
                fade = near2 / (near2 + dx * dx + dy * dy)
                weights[x] = fade * fade
                row_weight_sums[x] += weights[x]
            for x in range(len(xs)):
                row[x] += weights[x] * support[bins[x]]
    return votes / weight_sums
