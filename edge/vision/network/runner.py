"""Runs a network down a picture as its rows arrive, with each row of each layer worked out once."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy import uint8

from edge.vision.network.convolve import (
    LAYER,
    LEAST_SCRATCH_BYTES,
    MAX_ROWS,
    SCRATCH_ROWS,
    TENSOR,
    TILE_POSITIONS,
    advance,
)
from edge.vision.network.packing import aligned, packed
from edge.vision.weights import MAX_HALVINGS, Layer, LayerShape

MIN_CELLS = 2 * TILE_POSITIONS
ALL_COLUMNS = np.array([[0, 0, 1 << 30]])
_CONTEXT_ROWS = 2 << MAX_HALVINGS  # Rows that are further off have next to no say in an answer.


def _rows_ready(shapes: Sequence[LayerShape], input_rows: np.ndarray, ended: bool) -> list[np.ndarray]:
    """How many rows of each tensor `advance` has made when the input has so many. A 3x3 mask lags one row."""
    rows = [input_rows]
    for shape in shapes:
        ready = -(-np.maximum(rows[-1] - (0 if ended else shape.size[0] // 2), 0) // shape.stride) << shape.up
        rows.append(np.minimum(ready, rows[shape.skip]) if shape.skip >= 0 else ready)
    return rows


def _ring_rows(shapes: Sequence[LayerShape]) -> list[int]:
    """The rows that each tensor must hold, as a power of two.

    They run from the oldest that a later layer has yet to read, to the newest that one call can write.
    """
    # Far enough down a picture for every lag to have built up, and at each phase of the coarsest grid.
    input_rows = (1 << 30) + np.arange(1 << MAX_HALVINGS)
    before, after = _rows_ready(shapes, input_rows, False), _rows_ready(shapes, input_rows + MAX_ROWS, True)
    oldest = list(before)
    for n, shape in enumerate(shapes):
        oldest[n] = np.minimum(oldest[n], (before[n + 1] >> shape.up) * shape.stride - shape.size[0] // 2)
        if shape.skip >= 0:
            oldest[shape.skip] = np.minimum(oldest[shape.skip], before[n + 1])
    return [1 << int((newest - old).max() - 1).bit_length() for newest, old in zip(after, oldest, strict=True)]


class Network:
    """Input and `values`, the output, are both rows by cells by bytes; a position is two cells.

    Each hidden tensor is kept in a ring of rows, so memory does not grow with a picture's length.
    """

    def __init__(self, layers: Sequence[Layer]) -> None:
        self._input_channels = layers[0].weights.shape[-1]
        self._shapes = [layer.shape for layer in layers]
        self._packed = [packed(layer) for layer in layers]  # The kernel has only their addresses.
        self._layers = np.array(
            [
                (
                    *(a.ctypes.data for a in each),
                    each.spans.shape[2],
                    each.weights.shape[1],
                    *shape.size,
                    shape.stride,
                    shape.up,
                    shape.skip,
                )
                for shape, each in zip(self._shapes, self._packed, strict=True)
            ],
            LAYER,
        )
        self._ring_rows = _ring_rows(self._shapes)
        self._halvings = list(accumulate((shape.stride - 1 - shape.up for shape in self._shapes), initial=0))
        self._input_rows = 0
        self._tensors = np.zeros(len(self._shapes) + 1, TENSOR)
        self._rows = self._tensors["rows"]
        self._source = np.empty((0, 0, 0), uint8)
        self.values = np.empty((0, 0, self._shapes[-1].channels // 2), uint8)

    def attach(self, source: np.ndarray) -> None:
        """Read from `source` from now on. At the same width, a picture that is under way goes on."""
        rows, cells, depth = source.shape
        if cells < MIN_CELLS or cells % 2 or 2 * depth != self._input_channels or not source.flags.c_contiguous:
            raise ValueError(f"this network cannot read an array of shape {source.shape}")
        same_width = cells // 2 == self._tensors["width"][0]
        self._source = source
        self._tensors[0] = (source.ctypes.data, -1, cells * depth, cells // 2, 2 * depth, 0, self._rows[0])
        if not same_width:
            self._lay_out_rings()
        width, channels = int(self._tensors["width"][-2]), self._shapes[-1].channels
        rows = -(-rows >> self._halvings[-1])
        values = aligned(rows * width * channels).reshape(rows, 2 * width, -1)
        if same_width:
            values[: len(self.values)] = self.values[:rows]
        self.values = values
        self._tensors[-1] = (
            values.ctypes.data,
            -1,
            width * channels,
            width,
            channels,
            self._halvings[-1],
            self._rows[-1],
        )

    def _lay_out_rings(self) -> None:
        self._rings, width = [], int(self._tensors["width"][0])
        for n, shape in enumerate(self._shapes[:-1], 1):
            width = int(self._tensors["width"][shape.skip]) if shape.up else -(-width // shape.stride)
            ring = self._ring_rows[n]
            row_bytes = (max(width, 2 * TILE_POSITIONS) + 4) // 2 * 2 * shape.channels
            self._rings.append(aligned((ring + 1) * row_bytes))
            address = self._rings[-1].ctypes.data + 2 * shape.channels
            self._tensors[n] = (address, ring - 1, row_bytes, width, shape.channels, self._halvings[n], 0)
        size = max(2 * int(self._tensors["row_bytes"][1:-1].max(initial=0)), LEAST_SCRATCH_BYTES)
        self._scratch = aligned(SCRATCH_ROWS * size).view(np.int64).reshape(SCRATCH_ROWS, -1)

    @property
    def rows_done(self) -> int:
        """Of `values`."""
        return int(self._rows[-1])

    def restart(self) -> None:
        self._rows.fill(0)
        self._input_rows = 0

    def advance(self, rows: int, ended: bool, windows: np.ndarray = ALL_COLUMNS) -> None:
        """Work out what the source's first `rows` rows settle, or all that is left if the picture has `ended`."""
        if rows > len(self._source):
            raise ValueError(f"the source has {len(self._source)} rows, not {rows}")
        while rows - self._input_rows > MAX_ROWS:  # The rings hold no more than that at a time.
            self.advance(self._input_rows + MAX_ROWS, False, windows)
        self._rows[0] = self._input_rows = rows
        advance(self._layers, self._tensors, self._scratch, windows, ended)

    def redo(self, rows: range) -> None:
        """Work these rows of a picture that has ended out again, in all columns."""
        source, values, count = self._source, self.values, self._input_rows
        first = max(rows.start // _CONTEXT_ROWS - 1, 0) * _CONTEXT_ROWS  # on the coarsest grid
        part = source[first : min(rows.stop + _CONTEXT_ROWS, count)]
        self.restart()
        self.attach(part)
        self.advance(len(part), ended=True)
        values[rows.start : rows.stop] = self.values[rows.start - first : rows.stop - first]
        self._source, self.values = source, values
        self._tensors["address"][[0, -1]] = source.ctypes.data, values.ctypes.data
