"""Runs the cell network down a board as its rows arrive, with each row of each layer worked out once."""

from typing import NamedTuple

import numpy as np
from numpy import uint8, uint64

from edge.board import KNOTS
from edge.compiled import kernel
from edge.vision.convolve import LAYER, MAX_ROWS, TENSOR, TILE_CHANNELS, TILE_POSITIONS, advance
from edge.vision.features import FEATURES
from edge.vision.weights import LOGIT_STEPS, Layer, Weights

MIN_CELLS = 2 * TILE_POSITIONS
FAINTEST = 128 - 2 * LOGIT_STEPS  # a chance of 0.12
_LINE_BYTES = 64


class Logits(NamedTuple):
    """What a network says of a board."""

    outputs: tuple[str, ...]
    values: np.ndarray  # cell rows, cell columns, output: 128 + LOGIT_STEPS * logit
    lively: np.ndarray  # flat indices of the face's cells where some output is at least FAINTEST
    peaks: list[int]  # each output's highest value on those cells
    seen: np.ndarray  # zeros, a byte a cell, for a search to mark and then clear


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
    def __init__(self, weights: Weights) -> None:
        self.outputs = weights.outputs
        self.depth = weights.layers[-1].shape.channels // 2  # bytes a cell
        self._shapes = [layer.shape for layer in weights.layers]
        self._tiles = [_tiled(layer) for layer in weights.layers]  # The kernel has only their addresses.
        self._layers = np.array(
            [
                (tiles.ctypes.data, factors.ctypes.data, *shape.size, shape.stride, shape.up, shape.skip)
                for shape, (tiles, factors) in zip(self._shapes, self._tiles, strict=True)
            ],
            LAYER,
        )
        watched = [0x80 * (name not in KNOTS) for name in self.outputs]
        self._watched = np.array(watched + [0] * (self.depth - len(watched)), uint8).view(uint64)
        self._mask_rows = np.zeros(max(shape.size[0] for shape in self._shapes), np.int64)
        self._tensors = np.zeros(len(self._shapes) + 1, TENSOR)
        self._rows = self._tensors["rows"]
        self._values = np.empty((0, 0, self.depth), uint8)

    def attach(self, features: np.ndarray) -> None:
        """Read from `features` from now on. At the same width, a board that is under way goes on."""
        rows, cells, _ = features.shape
        if cells < MIN_CELLS or cells % 2 or not features.flags.c_contiguous:
            raise ValueError(f"the network takes contiguous rows of an even count of cells, {MIN_CELLS} or more")
        values = _aligned(rows * cells * self.depth).reshape(rows, cells, self.depth)
        if cells == self._values.shape[1]:
            values[: len(self._values)] = self._values[:rows]
        else:
            self._lay_out_rings(cells // 2)
        self._features, self._values = features, values
        self._lively, self._seen = np.empty(rows * cells, np.uint32), np.zeros((rows, cells), uint8)
        for n, array, channels in ((0, features, len(FEATURES)), (-1, values, self.depth)):
            self._tensors[n] = (array.ctypes.data, -1, cells * channels, cells // 2, 2 * channels, self._rows[n])

    def _lay_out_rings(self, width: int) -> None:
        self._rings, ring = [], 2 * MAX_ROWS
        for n, shape in enumerate(self._shapes[:-1], 1):
            width = int(self._tensors["width"][shape.skip]) if shape.up else -(-width // shape.stride)
            ring = ring * 2 if shape.up else ring // shape.stride
            # A narrow row is still read and written a whole tile at a time.
            row_bytes = (max(width, 2 * TILE_POSITIONS) + 4) // 2 * 2 * shape.channels
            self._rings.append(_aligned((ring + 1) * row_bytes))
            address = self._rings[-1].ctypes.data + 2 * shape.channels
            self._tensors[n] = (address, ring - 1, row_bytes, width, shape.channels, 0)
        self._rings.append(_aligned(2 * int(self._tensors["row_bytes"].max())))
        self._zeros = self._rings[-1].ctypes.data + len(self._rings[-1]) // 2

    def restart(self) -> None:
        self._rows[:] = 0

    def advance(self, rows: int, ended: bool) -> None:
        """The features now have `rows` rows, at most MAX_ROWS more than at the last call."""
        self._rows[0] = rows
        advance(self._layers, self._tensors, self._zeros, self._mask_rows, ended)

    def logits(self, face: np.ndarray) -> Logits:
        values, peaks = self._values[: len(face)], np.zeros(self.depth, uint8)
        count = _list_lively(values.reshape(-1), self._watched, face.reshape(-1), self._lively, peaks)
        return Logits(self.outputs, values, self._lively[:count], peaks.tolist(), self._seen)


@kernel
def _list_lively(values: np.ndarray, watched: np.ndarray, face: np.ndarray, out: np.ndarray, peaks: np.ndarray) -> int:
    # Eight outputs a word: halved, so that the addition cannot carry, each reaches its top bit from FAINTEST up.
    ones = uint64(0x0101010101010101)
    low_bits, lift = uint64(0x7F) * ones, uint64(128 - FAINTEST // 2) * ones
    words, count = values.view(uint64), 0
    for cell in range(len(face)):
        lively = uint64(0)
        for n in range(0, len(watched), 2):
            at = uint64(cell * len(watched) + n)
            lively |= ((words[at] >> uint64(1) & low_bits) + lift) & watched[n]
            lively |= ((words[at + uint64(1)] >> uint64(1) & low_bits) + lift) & watched[n + 1]
        if lively and face[cell]:
            out[count] = cell
            count += 1
            for n in range(len(peaks)):
                peaks[n] = max(peaks[n], values[cell * len(peaks) + n])
    return count
