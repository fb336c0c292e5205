"""8-bit convolution: walks a network's layers, row by row and tile by tile."""

from typing import Any

import numpy as np

from edge.compiled import kernel
from edge.vision.network.tile import SUM_BYTES, UNIT, add_up, write_bytes
from edge.vision.network.winograd import PARTS, join_sums, split_inputs
from edge.vision.ops.vector_code import Code, vector_code

TILE_POSITIONS, TILE_CHANNELS = 10, 32  # No processor's tile is larger.
MAX_ROWS = 64  # of input in one call. The rings hold these and each layer's lag.
_CHANNELS = UNIT.channels
_RUN = 40  # positions whose sums are kept at a time: few enough for the first-level cache, and whole tiles
_SUMS_STEP = (_RUN + TILE_POSITIONS + 1) * SUM_BYTES
# The scratch array has a row for each part of the inputs, and these. Each is used from its middle, in both directions.
_ZEROS, _SUMS, _ADDRESSES, SCRATCH_ROWS = range(PARTS, PARTS + 4)
LEAST_SCRATCH_BYTES = 2 * PARTS * _SUMS_STEP

# A tensor's rows lie at `address + (row & ring) * row_bytes`, with a position of zeros before and after each.
TENSOR = np.dtype(
    [(name, np.int64) for name in ("address", "ring", "row_bytes", "width", "channels", "halvings", "rows")]
)
# The first four are the addresses of its `Packed` arrays.
_LAYER_FIELDS = (
    "weights",
    "spans",
    "factors",
    "steps",
    "span_step",
    "weight_rows",
    "along",
    "across",
    "stride",
    "up",
    "skip",
)
LAYER = np.dtype([(name, np.int64) for name in _LAYER_FIELDS])


@vector_code
def _clear(code: Code, address: Any, size: Any) -> None:
    code.clear(address, size)


@kernel
def _row(tensor: Any, y: int) -> int:
    return tensor.address + (y & tensor.ring) * tensor.row_bytes


@kernel
def _make_rows(
    layer: Any,
    source: Any,
    target: Any,
    skipped: Any,
    y: int,
    count: int,
    left: int,
    right: int,
    top: int,
    scratch: Any,
) -> None:
    """Row `y` from position `left` to `right`. With a `count` of 2, which needs Winograd's parts, the next row too."""
    addresses, scratch_step = scratch[_ADDRESSES], 8 * scratch.shape[1]
    parts = np.int64(scratch.ctypes.data) + scratch_step // 2
    listed, sums = np.int64(addresses.ctypes.data), parts + _SUMS * scratch_step
    upper, in_parts = (y >> layer.up) * layer.stride - layer.along // 2, layer.weight_rows == PARTS
    for k in range(PARTS):
        addresses[k] = _row(source, upper + k) if 0 <= upper + k < source.rows else parts + _ZEROS * scratch_step
    # The mask's rows above and below the picture would add nothing.
    first = max(-upper, 0)
    end, rows_at_once = first + 1, min(source.rows - upper, layer.along) - first
    if in_parts:
        split_inputs((listed, (left - 1) * source.channels, (right + 1) * source.channels, parts, scratch_step))
        for k in range(PARTS):
            addresses[k] = parts + k * scratch_step
        first, end, rows_at_once = 0, 2 + count, 1
    channels, quads = target.channels << layer.up, layer.across * source.channels // 4
    for channel in range(0, channels, _CHANNELS):
        number = ((y & layer.up) * channels + channel) // _CHANNELS
        for x in range(left, right, _RUN):
            positions = min(right - x, _RUN)
            for k in range(first, end):
                row = number * layer.weight_rows + k
                weights, spans = layer.weights + row * quads * 4 * _CHANNELS, layer.spans + row * layer.span_step
                inputs = (listed + 8 * k, rows_at_once, -(layer.across // 2) * source.channels, layer.steps, quads)
                at_zero = sums + (k - first) * _SUMS_STEP - x * SUM_BYTES
                add_up((x, x + positions, *inputs, weights, spans, layer.span_step, at_zero))
            if in_parts:
                join_sums((sums, positions, _SUMS_STEP))
            place, factors = x * channels + channel, layer.factors + number * 12 * _CHANNELS
            for k in range(count):
                skip, out = _row(skipped, y + k) + place if layer.skip >= 0 else 0, _row(target, y + k) + place
                write_bytes((sums + k * _SUMS_STEP, positions, factors, skip, out, channels, top))


@kernel
def advance(layers: np.ndarray, tensors: np.ndarray, scratch: np.ndarray, windows: np.ndarray, ended: bool) -> None:
    """Work out every row that the features so far settle, or all that are left if the board has `ended`.

    `windows` has rows of (first row, first cell, end cell) of the input. Beside them, every tensor is zero.
    """
    for n in range(len(layers)):
        layer, source, target, last = layers[n], tensors[n], tensors[n + 1], n == len(layers) - 1
        skipped = tensors[layer.skip] if layer.skip >= 0 else target
        ready = -(-max(source.rows - (0 if ended else layer.along // 2), 0) // layer.stride) << layer.up
        ready = min(ready, skipped.rows) if layer.skip >= 0 else ready
        # Doubling makes two positions, side by side, from each of the source's.
        width, channels = source.width if layer.up else target.width, target.channels << layer.up
        cell_bits, row_bytes = target.halvings + layer.up + 1, target.width * target.channels
        while target.rows < ready:
            y, window, end = target.rows, len(windows) - 1, ready
            while windows[window, 0] > y << target.halvings:
                window, end = window - 1, min(-(-windows[window, 0] >> target.halvings), ready)
            left, right = windows[window, 1] >> cell_bits, min(-(-windows[window, 2] >> cell_bits), width)
            count = min(end - y, 2 if layer.weight_rows == PARTS else 1)
            _make_rows(layer, source, target, skipped, y, count, left, right, 255 if last else 127, scratch)
            filled = min(right * channels, row_bytes)
            for k in range(count):
                _clear((_row(target, y + k), left * channels))
                _clear((_row(target, y + k) + filled, row_bytes - filled + (0 if last else target.channels)))
            target.rows += count
