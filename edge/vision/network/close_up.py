"""A second, small network looks at the pixels of each candidate: is it that defect, and where are its sides?

A cell of its patch is one pixel across and two along. It holds their colours, whether they are in the candidate's box,
and how much the box was shrunk.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import uint8

from edge.board import Box
from edge.compiled import brief_kernel, kernel
from edge.vision.network.runner import Network
from edge.vision.ops.vector_code import I8, I16, I64, Array, Code, Lanes, Vector, vector_code
from edge.vision.weights import EVEN_LEVEL, LOGIT_STEPS, PATCH_SHAPE, Layer

SIDE_STEP_PX = 2  # The outputs named in SIDES move the box's sides to the right, in steps of this.
GAIN = 3  # An answer is this times the mean over the last layer, so that its middle can outvote its corners.
_BOX_PX = (56, 24)  # A larger box is shrunk to this, which leaves some wood around it.
_STEPS_A_HALVING, _IN_BOX = 24, 32  # how shrinkage, and a pixel in the box, are written in a cell


class CloseUp:
    def __init__(self, layers: Sequence[Layer]) -> None:
        self._patch = np.zeros(PATCH_SHAPE, uint8)
        self._network = Network(layers)
        self._network.attach(self._patch)
        self._logits = np.empty(self._network.values.shape[2])

    def look(self, pixels: np.ndarray, box: Box) -> tuple[list[float], float, float]:
        """The logit of each of the cell network's outputs, and the defect's left and right in working pixels."""
        step_px = SIDE_STEP_PX * take_patch(pixels, box, self._patch)
        self._network.restart()
        self._network.advance(len(self._patch), ended=True)
        _mean_logits(self._network.values, self._logits)
        left, right, *logits = self._logits.tolist()
        return logits, box[0] + left * step_px, box[2] + right * step_px


def end_of_patch_px(box: Box) -> float:
    """The patch around `box` takes nothing from this row on."""
    return (box[1] + box[3]) / 2 + (PATCH_SHAPE[0] + 2) * max((box[3] - box[1]) / _BOX_PX[1], 1)


@brief_kernel
def _mean_logits(values: np.ndarray, logits: np.ndarray) -> None:
    for n in range(len(logits)):
        total = 0
        for y in range(values.shape[0]):
            for x in range(values.shape[1]):
                total += values[y, x, n]
        logits[n] = (total / (values.shape[0] * values.shape[1]) - EVEN_LEVEL) * GAIN / LOGIT_STEPS


@kernel
def _samples(low: float, high: float, count: int, most_px: int, size_px: int) -> tuple[np.ndarray, float]:
    """For each pixel of the patch, the two that it is the mean of and whether it is in the box. Then the shrinkage."""
    shrink, middle = max((high - low) / most_px, 1.0), np.floor((low + high) / 2 + 0.5)
    taps = np.empty((count, 3), np.int64)
    for n in range(count):
        at = middle + (n + 0.5 - count // 2) * shrink
        taps[n, 0] = min(max(at - shrink / 4, 0.0), size_px - 1.0)
        taps[n, 1] = min(max(at + shrink / 4, 0.0), size_px - 1.0)
        taps[n, 2] = low <= at < high
    return taps, shrink


@vector_code
def _fill_row(code: Code, pixels: Array, xs: Array, ys: Array, y: Any, shrunk: Any, patch: Array) -> None:
    """Each colour is read as a pair of bytes and a single one, so that nothing past the picture is touched."""
    rows = [[code.read(I64, ys.address, (y, 48), 24 * half + 8 * n) for n in range(3)] for half in (0, 1)]
    in_box_along = code.mul(code.add(rows[0][2], rows[1][2]), I64(_IN_BOX))
    for x in code.each(I64(0), I64(PATCH_SHAPE[1])):
        *columns, in_box = (code.read(I64, xs.address, (x, 24), 8 * n) for n in range(3))
        halves = []
        for tap, column in enumerate(columns):
            cell = I64(0)
            for half, row in enumerate(rows):
                for kind, at in ((I16, 0), (I8, 2)):
                    part = code.read(kind, pixels.address, (row[tap], pixels.row_bytes), (column, 3), at)
                    cell = code.or_(cell, code.shl(code.zext(part, I64), I64(24 * half + 8 * at)))
            halves.append(Lanes(code, code.bitcast(cell, Vector(I8, 8))).to(I16))
        place = (patch.address, (y, patch.row_bytes), (x, PATCH_SHAPE[2]))
        (halves[0] + halves[1] >> 2).to(I8).write(*place)
        code.write(code.trunc(code.or_(code.mul(in_box, in_box_along), code.shl(shrunk, I64(8))), I16), *place, 6)


def take_patch(pixels: np.ndarray, box: Box, patch: np.ndarray) -> float:
    """Fill `patch` from around `box`. Returns the working pixels across to one of its own."""
    if patch.shape != PATCH_SHAPE or not patch.flags.c_contiguous:
        raise ValueError(f"a patch is a contiguous array of shape {PATCH_SHAPE}")
    return _take_patch(np.ascontiguousarray(pixels), box, patch)


@brief_kernel
def _take_patch(pixels: np.ndarray, box: Box, patch: np.ndarray) -> float:
    height, width, _ = pixels.shape
    xs, across = _samples(box[0], box[2], PATCH_SHAPE[1], _BOX_PX[0], width)
    ys, along = _samples(box[1], box[3], 2 * PATCH_SHAPE[0], _BOX_PX[1], height)
    for y in range(len(patch)):
        shrunk = uint8(min(_STEPS_A_HALVING * np.log2(along if y % 2 else across), 127.0))
        _fill_row((pixels, xs, ys, y, shrunk, patch))
    return across
