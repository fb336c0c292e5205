"""Lays a layer's weights out in the order in which this processor's tile reads them."""

from typing import NamedTuple

import numpy as np
from numpy import uint8

from edge.vision.network.tile import MAX_MASK_ROWS, UNIT
from edge.vision.network.winograd import INPUT_OFFSETS, PARTS, fullness, weight_parts
from edge.vision.weights import Layer

_LINE_BYTES = 64
_TOP = 127  # of a layer's inputs


class Packed(NamedTuple):
    weights: np.ndarray  # int8: tile, row of the mask or Winograd's part, quad of inputs, channel, input
    spans: np.ndarray  # bytes, by tile and row: a head, and any spans
    factors: np.ndarray  # float32: tile; scale, bias or the skip's scale; channel
    steps: np.ndarray  # int64: how far the input of each of a tile's positions lies from the first


def aligned(size: int) -> np.ndarray:
    room = np.zeros(size + _LINE_BYTES, uint8)
    return room[-room.ctypes.data % _LINE_BYTES :][:size]


def packed(layer: Layer) -> Packed:
    in_parts = layer.shape.suits_winograd and fullness(layer.weights).max() <= 1
    weights = weight_parts(layer.weights).astype(np.int8) if in_parts else layer.weights
    tiles, rows = len(weights) // UNIT.channels, weights.shape[1]
    weights = weights.reshape(tiles, UNIT.channels, rows, -1, 4).transpose(0, 2, 3, 1, 4)
    # A row's sums start from what cancels all that is added to its inputs, or to its spans.
    firsts = np.zeros((tiles, rows + MAX_MASK_ROWS, UNIT.channels), np.int32)
    if in_parts:
        firsts[:, :PARTS] -= weights.sum((2, 4)) * np.array(INPUT_OFFSETS)[:, None]
    spans = _spans(weights, _TOP * (1 + in_parts), firsts[:, :rows]) if UNIT.in_spans else []
    # The head has them for this row, for this and the next, and so on.
    heads = np.stack([firsts[:, n : n + rows] for n in range(MAX_MASK_ROWS)], 2).cumsum(2, np.int32)
    listed = np.concatenate([each.view(uint8).reshape(tiles, rows, -1) for each in (heads, *spans)], 2)
    if UNIT.in_halves:
        weights = weights.reshape(tiles, rows, -1, UNIT.lanes, 2, 2).swapaxes(3, 4)
    # The half makes truncation round.
    factors = np.array([layer.scale, layer.bias + 0.5, np.resize(layer.skip_scale, len(layer.scale))], np.float32)
    steps = np.arange(UNIT.positions, dtype=np.int64) * layer.shape.stride * layer.weights.shape[-1]
    return Packed(*map(_aligned_copy, (weights, listed, factors.reshape(3, tiles, -1).swapaxes(0, 1), steps)))


def _aligned_copy(values: np.ndarray) -> np.ndarray:
    copy = aligned(values.nbytes).view(values.dtype).reshape(values.shape)
    copy[:] = values
    return copy


def _spans(weights: np.ndarray, top: int, row_firsts: np.ndarray) -> list[np.ndarray]:
    """Cuts each row into spans, each as long as no inputs up to `top` can overflow a 16-bit sum.

    A sum starts just so high that it cannot fall below the least 16-bit number, and that is taken off `row_firsts`.
    Gives where each row's spans end, then each row's first span, and so on.
    """
    tiles, rows, quads = weights.shape[:3]
    pairs = weights.reshape(tiles * rows, quads, -1, 2).astype(np.int32)
    sizes, falls = np.zeros((2, len(pairs), quads + 1, 2 * UNIT.channels), np.int32)
    for totals, each in ((sizes, np.abs(pairs)), (falls, np.maximum(-pairs, 0))):
        np.cumsum(top * (each[..., 0] + each[..., 1]), 1, out=totals[:, 1:])
    every_row, start, spans = np.arange(len(pairs)), np.zeros(len(pairs), np.int64), []
    spans_ends = np.full((len(pairs), UNIT.lanes // 2), UNIT.head_bytes, np.int64)
    while (start < quads).any():
        spans_ends[start < quads] += UNIT.span_bytes
        end = (sizes <= sizes[every_row, start, None] + 0xFFFF).all(2).sum(1) - 1
        firsts = (falls[every_row, end] - falls[every_row, start] - 0x8000) * (start < end)[:, None]
        row_firsts -= firsts.reshape(tiles, rows, -1, 2).sum(3)
        spans.append(np.zeros((len(pairs), UNIT.span_bytes), uint8))
        spans[-1].view(np.int16)[:, : 2 * UNIT.channels] = firsts
        spans[-1].view(np.int64)[:, UNIT.channels // 2] = start = end
    return [spans_ends, *spans]
