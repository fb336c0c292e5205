"""8-bit convolution: walks a network's layers, row by row and tile by tile."""

from typing import Any

import numpy as np

from edge.compiled import kernel
from edge.vision.network.tile import UNIT, tile
from edge.vision.ops.vector_code import Code, vector_code

TILE_POSITIONS, TILE_CHANNELS = 10, 32  # No processor's tile is larger.
MAX_ROWS = 64  # of input in one call. The rings hold these and each layer's lag.
_POSITIONS, _FEWEST_POSITIONS, _CHANNELS = UNIT.positions, UNIT.fewest_positions, UNIT.channels

# A tensor's rows lie at `address + (row & ring) * row_bytes`, with a position of zeros before and after each.
TENSOR = np.dtype(
    [(name, np.int64) for name in ("address", "ring", "row_bytes", "width", "channels", "halvings", "rows")]
)
# The first four are the addresses of its `Packed` arrays.
_LAYER_FIELDS = ("weights", "spans", "factors", "steps", "span_step", "along", "across", "stride", "up", "skip")
LAYER = np.dtype([(name, np.int64) for name in _LAYER_FIELDS])


@vector_code
def _clear(code: Code, address: Any, size: Any) -> None:
    code.clear(address, size)


@kernel
def _row(tensor: Any, y: int) -> int:
    return tensor.address + (y & tensor.ring) * tensor.row_bytes


@kernel
def advance(layers: np.ndarray, tensors: np.ndarray, rows: np.ndarray, windows: np.ndarray, ended: bool) -> None:
    """Work out every row that the features so far settle, or all that are left if the board has `ended`.

    `windows` has rows of (first row, first cell, end cell) of the input. Beside them, every tensor is zero.
    """
    for n in range(len(layers)):
        layer, source, target = layers[n], tensors[n], tensors[n + 1]
        last, reach = n == len(layers) - 1, layer.along // 2
        skipped = tensors[layer.skip] if layer.skip >= 0 else target
        ready = -(-max(source.rows - (0 if ended else reach), 0) // layer.stride) << layer.up
        ready = min(ready, skipped.rows) if layer.skip >= 0 else ready
        # Doubling makes two positions, side by side, from each of the source's.
        width, channels = (source.width, 2 * target.channels) if layer.up else (target.width, target.channels)
        run, step = layer.across * source.channels // 4, layer.stride * source.channels
        before, top = layer.across // 2 * source.channels, 255 if last else 127
        window, cell_bits = len(windows) - 1, target.halvings + layer.up + 1
        while windows[window, 0] > target.rows << target.halvings:
            window -= 1
        for y in range(target.rows, ready):
            while window + 1 < len(windows) and windows[window + 1, 0] <= y << target.halvings:
                window += 1
            left, right = windows[window, 1] >> cell_bits, min(-(-windows[window, 2] >> cell_bits), width)
            upper = (y >> layer.up) * layer.stride - reach
            # The mask's rows above and below the picture would add nothing.
            first, end = max(-upper, 0), min(source.rows - upper, layer.along)
            for k in range(first, end):
                rows[k - first] = _row(source, upper + k)
            for channel in range(0, channels, _CHANNELS):
                number = ((y & layer.up) * channels + channel) // _CHANNELS
                weights = layer.weights + (number * layer.along + first) * run * 4 * _CHANNELS
                spans = layer.spans + (number * layer.along + first) * layer.span_step
                packed = (layer.steps, run, weights, spans, layer.span_step, layer.factors + number * 12 * _CHANNELS)
                skip, out = _row(skipped, y) + channel, _row(target, y) + channel
                for start in range(left, right, _POSITIONS):
                    positions = _POSITIONS if right - start > _FEWEST_POSITIONS else _FEWEST_POSITIONS
                    x = max(min(start, right - positions), 0)  # The last tile overlaps the one before.
                    inputs = (positions, np.int64(rows.ctypes.data), end - first, x * step - before)
                    place = x * channels
                    tile(inputs + packed + (skip + place if layer.skip >= 0 else 0, out + place, channels, top))
            filled = min(right * channels, target.width * target.channels)
            _clear((_row(target, y), left * channels))
            _clear((_row(target, y) + filled, (target.width + (not last)) * target.channels - filled))
        target.rows = max(ready, target.rows)
