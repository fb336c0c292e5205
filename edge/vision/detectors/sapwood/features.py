"""Ziadi's description of wood: the peaks of each grid tile's histograms, beside those of a ring of neighbours."""

import math
from typing import Annotated, Literal

import cv2
import numpy as np
from msgspec import Meta, Struct
from numpy import float32, uint32

from edge.compiled import kernel
from edge.vision.evidence import CELL_MM, CELL_PX

# Rows, columns: 11 x 2.2 mm. The paper's are square, but sapwood's border runs along the grain.
TILE_CELLS = (4, 2)
_RADIUS_STEP_MM = 5.5
_MIN_CELLS = 3  # of a tile, on the face
_LEVELS_A_BIN = 4


class Topology(Struct, frozen=True, forbid_unknown_fields=True):
    space: Literal["rgb", "hsv", "v"] = "hsv"
    radius: Annotated[int, Meta(ge=0, le=20)] = 3  # in steps of _RADIUS_STEP_MM
    neighbours: Annotated[int, Meta(ge=0, le=16)] = 4

    @property
    def inputs(self) -> int:
        return (2 if self.space == "v" else 6) * (1 + self.neighbours)

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Rows and columns to a tile itself and to its neighbours, the first of them across the board."""
        angles = (2 * math.pi * n / self.neighbours for n in range(self.neighbours))
        down, over = (self.radius * _RADIUS_STEP_MM / (n * mm) for n, mm in zip(TILE_CELLS, CELL_MM[::-1], strict=True))
        return [(0, 0), *((round(down * math.sin(a)), round(over * math.cos(a))) for a in angles)]


def describe(pixels: np.ndarray, face: np.ndarray, topology: Topology) -> tuple[np.ndarray, np.ndarray]:
    """Which tiles lie on the `face` (given by cell), and a row of inputs for each of those."""
    if topology.space != "rgb":
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV_FULL)  # Read as RGB, wood's hue is far from where hues wrap.
    peaks, on_face = _peaks(pixels, face, 2 if topology.space == "v" else 0)
    return on_face, _with_neighbours(peaks, on_face, np.array(topology.offsets))


@kernel
def _peaks(pixels: np.ndarray, face: np.ndarray, first_channel: int) -> tuple[np.ndarray, np.ndarray]:
    """Per tile and channel: the level at its histogram's peak, and the share of pixels there; both 0 to 1."""
    down, over = TILE_CELLS
    rows, columns = -(-face.shape[0] // down), -(-face.shape[1] // over)
    peaks, on_face = np.zeros((rows, columns, 2 * (3 - first_channel)), float32), np.zeros((rows, columns), np.bool_)
    counts = np.zeros((3, 256 // _LEVELS_A_BIN + 2), np.uint8)  # with an empty bin at each end
    for row in range(rows):
        for column in range(columns):
            counts[:] = 0
            cells = 0
            for y in range(row * down, min((row + 1) * down, face.shape[0])):
                for x in range(column * over, min((column + 1) * over, face.shape[1])):
                    if face[y, x]:
                        cells += 1
                        # One pixel of each row and column of a cell shows the peak as well as all sixteen do.
                        for n in range(CELL_PX):
                            y_px, x_px = uint32(y * CELL_PX + n), uint32(x * CELL_PX + n)
                            for c in range(3):
                                counts[c, uint32(pixels[y_px, x_px, c] // _LEVELS_A_BIN + 1)] += 1
            if cells < _MIN_CELLS:
                continue
            on_face[row, column] = True
            for c in range(first_channel, 3):
                bins, best = counts[c], np.int32(0)
                for n in range(len(bins) - 2):  # The bin's number rides in the low bits, so that this vectorises.
                    best = max(best, np.int32((bins[n] + 2 * bins[n + 1] + bins[n + 2]) << 8 | n))
                n = best & 255  # type: ignore[assignment]
                near = float32(bins[n]) + float32(bins[n + 1]) + float32(bins[n + 2])
                lean = (float32(bins[n + 2]) - float32(bins[n])) / near
                peaks[row, column, 2 * (c - first_channel)] = (n + 0.5 + lean) * _LEVELS_A_BIN / 256
                peaks[row, column, 2 * (c - first_channel) + 1] = near / (cells * CELL_PX)
    return peaks, on_face


@kernel
def _with_neighbours(peaks: np.ndarray, on_face: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A neighbour past an edge or end copies the tile on that outline. One past a corner is the face's mean."""
    rows, columns, depth = peaks.shape
    first, last = np.full(rows, columns), np.full(rows, -1)
    top, bottom, count, mean = rows, -1, 0, np.zeros(depth, float32)
    for row in range(rows):
        for column in range(columns):
            if on_face[row, column]:
                first[row], last[row] = min(first[row], column), column
                top, bottom, count = min(top, row), row, count + 1
                for n in range(depth):
                    mean[n] += peaks[row, column, n]
    mean /= max(count, 1)
    inputs, done = np.empty((count, len(offsets) * depth), float32), 0
    for row in range(rows):
        for column in range(columns):
            if on_face[row, column]:
                for k in range(len(offsets)):
                    y, x = row + offsets[k, 0], column + offsets[k, 1]
                    near_y = min(max(y, top), bottom)
                    near_x = min(max(x, first[near_y]), max(last[near_y], 0))
                    copied = on_face[near_y, near_x] and (near_y == y or near_x == x)
                    for n in range(depth):
                        inputs[done, k * depth + n] = peaks[near_y, near_x, n] if copied else mean[n]
                done += 1
    return inputs
