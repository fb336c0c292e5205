"""Runs a network down a picture as its rows arrive, with each row of each layer worked out once."""

from collections.abc import Sequence

import numpy as np
from numpy import uint8

from edge.vision.network.convolve import LAYER, MAX_ROWS, TENSOR, TILE_CHANNELS, TILE_POSITIONS, advance
from edge.vision.weights import Layer

MIN_CELLS = 2 * TILE_POSITIONS
_LINE_BYTES = 64


def _aligned(size: int) -> np.ndarray:
    room = np.zeros(size + _LINE_BYTES, uint8)
    return room[-room.ctypes.data % _LINE_BYTES :][:size]


def _tiled(layer: Layer) -> tuple[np.ndarray, np.ndarray]:
    tiles = len(layer.weights) // TILE_CHANNELS
    weights = layer.weights.reshape(tiles, TILE_CHANNELS, -1, 4).swapaxes(1, 2)
    # The half makes truncation round.
    factors = np.stack([layer.scale, layer.bias + 0.5, np.resize(layer.skip_scale, len(layer.scale))])
    factors = factors.astype(np.float32).reshape(3, tiles, TILE_CHANNELS).swapaxes(0, 1)
    stored = _aligned(weights.nbytes), _aligned(factors.nbytes)
    for room, values in zip(stored, (weights, factors), strict=True):
        room[:] = np.frombuffer(values.tobytes(), uint8)
    return stored


class Network:
    """Input and `values`, the output, are both rows by cells by bytes; a position is two cells."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self._input_channels = layers[0].weights.shape[-1]
        self._shapes = [layer.shape for layer in layers]
        self._tiles = [_tiled(layer) for layer in layers]  # The kernel has only their addresses.
        self._layers = np.array(
            [
                (tiles.ctypes.data, factors.ctypes.data, *shape.size, shape.stride, shape.up, shape.skip)
                for shape, (tiles, factors) in zip(self._shapes, self._tiles, strict=True)
            ],
            LAYER,
        )
        self._mask_rows = np.zeros(max(shape.size[0] for shape in self._shapes), np.int64)
        self._tensors = np.zeros(len(self._shapes) + 1, TENSOR)
        self._rows = self._tensors["rows"]
        self.values = np.empty((0, 0, self._shapes[-1].channels // 2), uint8)

    def attach(self, source: np.ndarray) -> None:
        """Read from `source` from now on. At the same width, a picture that is under way goes on."""
        rows, cells, depth = source.shape
        if cells < MIN_CELLS or cells % 2 or 2 * depth != self._input_channels or not source.flags.c_contiguous:
            raise ValueError(f"this network cannot read an array of shape {source.shape}")
        same_width = cells // 2 == self._tensors["width"][0]
        self._source = source
        self._tensors[0] = (source.ctypes.data, -1, cells * depth, cells // 2, 2 * depth, self._rows[0])
        if not same_width:
            self._lay_out_rings()
        width, channels = int(self._tensors["width"][-2]), self._shapes[-1].channels
        rows = -(-rows * (int(self._tensors["ring"][-2]) + 1) // (2 * MAX_ROWS))
        # A narrow row is still written a whole tile at a time, so the last needs room after it.
        values = _aligned((rows * width + TILE_POSITIONS) * channels)[: rows * width * channels]
        values = values.reshape(rows, 2 * width, -1)
        if same_width:
            values[: len(self.values)] = self.values[:rows]
        self.values = values
        self._tensors[-1] = (values.ctypes.data, -1, width * channels, width, channels, self._rows[-1])

    def _lay_out_rings(self) -> None:
        self._rings, ring, width = [], 2 * MAX_ROWS, int(self._tensors["width"][0])
        for n, shape in enumerate(self._shapes[:-1], 1):
            width = int(self._tensors["width"][shape.skip]) if shape.up else -(-width // shape.stride)
            ring = ring * 2 if shape.up else ring // shape.stride
            row_bytes = (max(width, 2 * TILE_POSITIONS) + 4) // 2 * 2 * shape.channels
            self._rings.append(_aligned((ring + 1) * row_bytes))
            address = self._rings[-1].ctypes.data + 2 * shape.channels
            self._tensors[n] = (address, ring - 1, row_bytes, width, shape.channels, 0)
        self._rings.append(_aligned(2 * int(self._tensors["row_bytes"].max())))
        self._zeros = self._rings[-1].ctypes.data + len(self._rings[-1]) // 2

    def restart(self) -> None:
        self._rows.fill(0)

    def advance(self, rows: int, ended: bool) -> None:
        """The source now has `rows` rows, at most MAX_ROWS more than at the last call."""
        self._rows[0] = rows
        advance(self._layers, self._tensors, self._zeros, self._mask_rows, ended)
