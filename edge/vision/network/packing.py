"""Lays a layer's weights out in the order in which this processor's tile reads them."""

from typing import NamedTuple

import numpy as np
from numpy import uint8

from edge.vision.network.tile import MAX_MASK_ROWS, UNIT, Unit
from edge.vision.weights import Layer

_LINE_BYTES = 64
_TOP = 127  # of a layer's inputs
_SPAN_WEIGHT = 0xFFFF // _TOP  # While the sizes of its weights add up to no more, a sum's range fits 16 bits.


class Packed(NamedTuple):
    weights: np.ndarray  # int8: tile, row of the mask, quad of inputs, channel, input
    spans: np.ndarray  # bytes, by tile and row of the mask
    factors: np.ndarray  # float32: tile; scale, bias or the skip's scale; channel
    steps: np.ndarray  # int64: how far the input of each of a tile's positions lies from the first


def aligned(size: int) -> np.ndarray:
    room = np.zeros(size + _LINE_BYTES, uint8)
    return room[-room.ctypes.data % _LINE_BYTES :][:size]


def packed(layer: Layer, unit: Unit = UNIT) -> Packed:
    tiles, rows = len(layer.weights) // unit.channels, layer.shape.size[0]
    weights = layer.weights.reshape(tiles, unit.channels, rows, -1, 4).transpose(0, 2, 3, 1, 4)
    spans = _spans(weights, unit) if unit.in_spans else np.zeros((tiles, rows, 1), uint8)
    if unit.in_halves:
        weights = weights.reshape(tiles, -1, unit.lanes, 2, 2).swapaxes(2, 3)
    # The half makes truncation round.
    factors = np.array([layer.scale, layer.bias + 0.5, np.resize(layer.skip_scale, len(layer.scale))], np.float32)
    steps = np.arange(unit.positions, dtype=np.int64) * layer.shape.stride * layer.weights.shape[-1]
    return Packed(*map(_aligned_copy, (weights, spans, factors.reshape(3, tiles, -1).swapaxes(0, 1), steps)))


def _aligned_copy(values: np.ndarray) -> np.ndarray:
    copy = aligned(values.nbytes).view(values.dtype).reshape(values.shape)
    copy[:] = values
    return copy


def _spans(weights: np.ndarray, unit: Unit) -> np.ndarray:
    """Cuts each row of the mask into spans, each as long as no input at all can overflow a 16-bit sum.

    A sum starts just so high that it cannot fall below the least 16-bit number. Before a row's spans come the 32-bit
    sums that cancel those starts: of this row, of this and the next, and so on.
    """
    tiles, rows, quads = weights.shape[:3]
    pairs = weights.reshape(tiles * rows, quads, -1, 2).astype(np.int32)
    sizes, falls = np.zeros((2, len(pairs), quads + 1, 2 * unit.channels), np.int32)
    for totals, each in ((sizes, np.abs(pairs)), (falls, np.maximum(-pairs, 0))):
        np.cumsum(each[..., 0] + each[..., 1], 1, out=totals[:, 1:])
    every_row, start, spans = np.arange(len(pairs)), np.zeros(len(pairs), np.int64), []
    cancelling = np.zeros((tiles, rows + MAX_MASK_ROWS, unit.channels), np.int32)
    spans_ends = np.full((len(pairs), unit.lanes // 2), unit.head_bytes, np.int64)
    while (start < quads).any():
        spans_ends[start < quads] += unit.span_bytes
        end = (sizes <= sizes[every_row, start, None] + _SPAN_WEIGHT).all(2).sum(1) - 1
        firsts = (_TOP * (falls[every_row, end] - falls[every_row, start]) - 0x8000) * (start < end)[:, None]
        cancelling[:, :rows] -= firsts.reshape(tiles, rows, -1, 2).sum(3)
        spans.append(np.zeros((len(pairs), unit.span_bytes), uint8))
        spans[-1].view(np.int16)[:, : 2 * unit.channels] = firsts
        spans[-1].view(np.int64)[:, unit.channels // 2] = start = end
    heads = np.stack([cancelling[:, n : n + rows] for n in range(MAX_MASK_ROWS)], 2).cumsum(2, np.int32)
    return np.hstack([heads.reshape(len(pairs), -1).view(uint8), spans_ends.view(uint8), *spans]).reshape(
        tiles, rows, -1
    )
