"""Winograd's F(2,3) along the board: two rows of output from four products with a row of the mask, and not six.

It is exact, since it works in whole numbers. But it needs weights so small that their sums still fit a byte.
"""

from typing import Any

import numpy as np

from edge.vision.network.tile import SUM_BYTES, UNIT
from edge.vision.ops.vector_code import I8, I32, I64, Code, vector_code

PARTS = 4
# What is added to each part of the inputs, so that it fits this processor's kind of byte.
INPUT_OFFSETS = (127, 0, 127, 127) if UNIT.unsigned else (0, -127, 0, 0)
_LANES = 32


def weight_parts(weights: np.ndarray) -> np.ndarray:
    """Of weights that are out, along, across, in. The middle two parts are twice the usual, to keep them whole."""
    upper, middle, lower = weights.astype(np.result_type(weights, np.int16)).swapaxes(0, 1)
    return np.stack([upper, upper + middle + lower, upper - middle + lower, lower], 1)


def fullness(weights: np.ndarray) -> np.ndarray:
    """For each output channel: at most 1 if its parts fit a byte. So must the sum of each pair, which AVX2 takes."""
    pairs = weight_parts(weights).reshape(len(weights), -1, 2)
    first, second = pairs[..., 0], pairs[..., 1]
    return np.asarray(np.abs([first, second, first + second]).max((0, 2)) / 127)


@vector_code
def split_inputs(code: Code, rows: Any, start: Any, stop: Any, parts: Any, part_step: Any) -> None:
    """From the four rows whose addresses `rows` lists. `start` and `stop` are bytes, a multiple of 32 apart."""
    addresses = [code.read(I64, rows, 8 * n) for n in range(PARTS)]
    for at in code.each(start, stop, _LANES):
        a, b, c, d = (code.lanes(I8, _LANES, address, at) for address in addresses)
        for n, part in enumerate((a - c, b + c, c - b, b - d)):
            (part + INPUT_OFFSETS[n]).write(parts, (n, part_step), at)


@vector_code
def join_sums(code: Code, sums: Any, positions: Any, part_step: Any) -> None:
    """Turn the sums of the four parts into those of the two rows. The upper row does not need the last part."""
    for x in code.each(I64(0), positions):
        a, b, c, d = (code.lanes(I32, UNIT.channels, sums, (n, part_step), (x, SUM_BYTES)) for n in range(PARTS))
        half = b + c >> 1
        (a + half).write(sums, (x, SUM_BYTES))
        (half - c - d).write(sums, part_step, (x, SUM_BYTES))
