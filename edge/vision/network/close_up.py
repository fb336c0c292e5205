"""A second, small network looks at the pixels of each candidate: is it that defect, and where are its sides?

A cell of its patch is one pixel across and two along. It holds their colours, whether they are in the candidate's box,
and how much the box was shrunk.
"""

from collections.abc import Sequence

import numpy as np
from numpy import uint8, uint64

from edge.board import Box
from edge.compiled import brief_kernel, kernel
from edge.vision.network.runner import Network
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

    def look(self, pixels: np.ndarray, box: Box) -> tuple[list[float], float, float]:
        """The logit of each of the cell network's outputs, and the defect's left and right in working pixels."""
        step_px = SIDE_STEP_PX * take_patch(pixels, box, self._patch)
        self._network.restart()
        self._network.advance(len(self._patch), ended=True)
        left, right, *logits = _mean_logits(self._network.values).tolist()
        return logits, box[0] + left * step_px, box[2] + right * step_px


def end_of_patch_px(box: Box) -> float:
    """The patch around `box` takes nothing from this row on."""
    return (box[1] + box[3]) / 2 + (PATCH_SHAPE[0] + 2) * max((box[3] - box[1]) / _BOX_PX[1], 1)


@brief_kernel
def _mean_logits(values: np.ndarray) -> np.ndarray:
    total = np.zeros(values.shape[2])
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            for n in range(len(total)):
                total[n] += values[y, x, n]
    for n in range(len(total)):
        total[n] = (total[n] / (values.shape[0] * values.shape[1]) - EVEN_LEVEL) * GAIN / LOGIT_STEPS
    return total


@kernel
def _samples(low: float, high: float, count: int, most_px: int, size_px: int) -> tuple[np.ndarray, float]:
    """For each pixel of the patch, the two that it is the mean of and whether it is in the box. Then the shrinkage."""
    shrink, middle = max((high - low) / most_px, 1.0), np.floor((low + high) / 2 + 0.5)
    taps = np.empty((count, 3), uint64)
    for n in range(count):
        at = middle + (n + 0.5 - count // 2) * shrink
        taps[n, 0] = min(max(at - shrink / 4, 0.0), size_px - 1.0)
        taps[n, 1] = min(max(at + shrink / 4, 0.0), size_px - 1.0)
        taps[n, 2] = low <= at < high
    return taps, shrink


@brief_kernel
def take_patch(pixels: np.ndarray, box: Box, patch: np.ndarray) -> float:
    """Fill `patch` from around `box`. Returns the working pixels across to one of its own."""
    height, width, _ = pixels.shape
    xs, across = _samples(box[0], box[2], PATCH_SHAPE[1], _BOX_PX[0], width)
    ys, along = _samples(box[1], box[3], 2 * PATCH_SHAPE[0], _BOX_PX[1], height)
    shrunk = (
        uint8(min(_STEPS_A_HALVING * np.log2(across), 127.0)),
        uint8(min(_STEPS_A_HALVING * np.log2(along), 127.0)),
    )
    for y in range(len(ys)):
        upper, lower, cells, first = pixels[ys[y, 0]], pixels[ys[y, 1]], patch[y // 2], uint64(3 * (y % 2))
        for x in range(len(xs)):
            for channel in range(3):
                total = upper[xs[x, 0], channel] + lower[xs[x, 1], channel]
                cells[x, first + uint64(channel)] = total >> 2
    for y in range(len(patch)):
        for x in range(len(xs)):
            patch[y, x, 6], patch[y, x, 7] = _IN_BOX * xs[x, 2] * (ys[2 * y, 2] + ys[2 * y + 1, 2]), shrunk[y % 2]
    return across
