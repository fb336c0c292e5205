"""Brings a picture of any scale to the working scale, whole or strip by strip."""

from typing import Any

import numpy as np
from numpy import uint8, uint16

from edge.board import Scale
from edge.compiled import kernel
from edge.vision.evidence import PIXEL_MM
from edge.vision.ops.vector_code import I8, I16, I64, Array, Code, Lanes, Vector, joined, vector_code

_SAME = 0.005  # A scale this near the working one is used as it is: resampling would only blur it.
_UNIT = 256  # the sum of one pixel's weights
_DOWN_LANES = 64  # bytes of a row that are weighed at a time
# Across, this many working pixels are made at a time. Each takes pairs of source pixels, in so many lanes.
_GROUP, _PAIR_LANES = 4, 8


def to_working(bgr: np.ndarray, mm_per_px: Scale) -> np.ndarray:
    resampler = Resampler(mm_per_px, bgr.shape[1])
    out = np.empty((resampler.rows_from(len(bgr)), resampler.width_px, 3), uint8)
    resampler.feed(bgr, out)
    resampler.finish(out)
    return out


def _taps(step: float, first: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of `count` working pixels, the first source pixel that it covers, and the weights from there on.

    A box of one working pixel reduces by area; a box of one source pixel enlarges linearly.
    """
    span = max(step, 1.0)
    low = np.maximum((np.arange(first, first + count) + 0.5) * step - span / 2, 0.0)
    starts = np.floor(low)
    covered = np.clip((starts - low)[:, None] + np.arange(int(np.ceil(span)) + 2), 0, span)
    return starts.astype(np.int64), np.diff(np.rint(covered * _UNIT / span)).astype(uint16)


class Resampler:
    """Integer arithmetic throughout, so that the result depends neither on the strips nor on the processor."""

    def __init__(self, mm_per_px: Scale, source_width_px: int) -> None:
        across, along = (ours / theirs for ours, theirs in zip(PIXEL_MM, mm_per_px, strict=True))
        # Source pixels to a working pixel.
        self.step = (1.0 if abs(across - 1) < _SAME else across, 1.0 if abs(along - 1) < _SAME else along)
        self.source_width_px = source_width_px
        self.width_px = max(round(source_width_px / self.step[0]), 1)
        self.source_rows = self.rows = 0
        if self.step != (1.0, 1.0):
            self._lay_out()

    def _lay_out(self) -> None:
        starts, weights = _taps(self.step[0], 0, -(-self.width_px // _GROUP) * _GROUP)
        pairs = -(-weights.shape[1] // 2)
        in_lanes = np.zeros((len(starts), 2 * pairs, _PAIR_LANES // 2), uint16)
        in_lanes[:, : weights.shape[1]] = weights[..., None]
        in_lanes = in_lanes.reshape(-1, _GROUP, pairs, _PAIR_LANES)[..., [0, 1, 2, 4, 5, 6, 3, 7]]
        self._column_weights = np.ascontiguousarray(in_lanes.swapaxes(1, 2))
        self._column_starts = 3 * np.minimum(starts, self.source_width_px - 1)
        self._row_starts, self._row_weights = _taps(self.step[1], 0, 0)
        self._sums = np.empty(3 * (self.source_width_px + 2 * pairs + 1), uint16)
        self._made = np.empty(3 * len(starts) + _GROUP, uint8)
        # The last few source rows, for the working rows that straddle two strips.
        self._tail = np.empty((self._row_weights.shape[1], 3 * self.source_width_px), uint8)
        self._sources = np.empty((len(self._tail), 2), np.int64)

    def restart(self) -> None:
        self.source_rows = self.rows = 0

    def rows_from(self, source_rows: int) -> int:
        return max(round(source_rows / self.step[1]), 1)

    def feed(self, bgr: np.ndarray, out: np.ndarray) -> None:
        """Write the working rows that `bgr` completes into `out`, the whole working picture."""
        if self.step == (1.0, 1.0):
            out[self.rows : self.rows + len(bgr), : self.width_px] = bgr
            self.source_rows = self.rows = self.rows + len(bgr)
        elif len(bgr):
            self._advance(np.require(bgr, requirements=("C", "W")).reshape(len(bgr), -1), out, ended=False)

    def finish(self, out: np.ndarray) -> None:
        if self.source_rows and self.step != (1.0, 1.0):
            self._advance(self._tail[:0], out, ended=True)

    def _advance(self, strip: np.ndarray, out: np.ndarray, ended: bool) -> None:
        seen = self.source_rows + len(strip)
        most = self.rows_from(seen)
        if most > len(self._row_starts):
            self._row_starts, self._row_weights = _taps(self.step[1], 0, 2 * most)
        self.rows = _resample(
            *(strip, self.source_rows, self._tail, ended),
            *(self._row_starts[:most], self._row_weights, self._column_starts, self._column_weights),
            *(self._sources, self._sums, self._made),
            *(3 * self.width_px, out.reshape(len(out), -1), self.rows),
        )
        self.source_rows = seen


@vector_code
def _weigh_down(code: Code, sources: Array, count: Any, size: Any, ahead: Any, sums: Array) -> None:
    """`sources` has the address and the weight of `count` rows. The next call will read what lies `ahead` of them."""
    for x, lanes in code.each_part(size, _DOWN_LANES):
        total = code.variable(Vector(I16, lanes))
        code.store(Vector(I16, lanes)([_UNIT // 2] * lanes), total)
        for tap in code.each(I64(0), count):
            row, weight = (code.read(I64, sources.address, (tap, 16), at) for at in (0, 8))
            code.prefetch(row, x, ahead)
            weighed = code.lanes(I8, lanes, row, x).to(I16) * code.spread(weight, I16, lanes)
            code.store(code.add(code.load(total), weighed.value), total)
        (Lanes(code, code.load(total)) >> 8).write(sums.address, (x, 2))


@vector_code
def _weigh_across(code: Code, sums: Array, starts: Array, weights: Array, out: Array) -> None:
    lanes = _GROUP * _PAIR_LANES
    total = code.variable(Vector(I16, lanes))
    for group in code.each(I64(0), weights.shape[0]):
        firsts = [code.read(I64, starts.address, (group, 8 * _GROUP), 8 * n) for n in range(_GROUP)]
        code.store(Vector(I16, lanes)(None), total)
        for pair in code.each(I64(0), weights.shape[1]):
            pixels = joined([code.lanes(I16, _PAIR_LANES, sums.address, (pair, 12), (first, 2)) for first in firsts])
            weighed = pixels * code.lanes(I16, lanes, weights.address, (group, weights.row_bytes), (pair, 2 * lanes))
            code.store(code.add(code.load(total), weighed.value), total)
        both = Lanes(code, code.load(total))
        whole = both + both[[n + 3 * (n % _PAIR_LANES < 3) for n in range(lanes)]] + _UNIT // 2
        high_bytes = [2 * (n // 3 * _PAIR_LANES + n % 3) + 1 for n in range(3 * _GROUP)]
        whole.view(I8)[high_bytes + high_bytes[-_GROUP:]].write(out.address, (group, 3 * _GROUP))


@vector_code
def _copy(code: Code, source: Any, target: Any, size: Any) -> None:
    code.copy(source, target, size)


@kernel
def _resample(
    strip: np.ndarray,
    first: int,
    tail: np.ndarray,
    ended: bool,
    row_starts: np.ndarray,
    row_weights: np.ndarray,
    column_starts: np.ndarray,
    column_weights: np.ndarray,
    sources: np.ndarray,
    sums: np.ndarray,
    made: np.ndarray,
    row_bytes: int,
    out: np.ndarray,
    row: int,
) -> int:
    """`strip` holds the source from row `first` on, and `tail` the rows before it. Returns the working rows done."""
    taps, size = tail.shape
    last = first + len(strip) - 1
    while row < len(row_starts) and (ended or row_starts[row] + taps - 1 <= last):
        count = 0
        for tap in range(taps):
            y = min(row_starts[row] + tap, last)
            sources[count, 0] = strip[y - first].ctypes.data if y >= first else tail[y % taps].ctypes.data
            sources[count, 1] = row_weights[row, tap]
            count += row_weights[row, tap] > 0
        _weigh_down((sources, count, size, (taps - 1) * size, sums))
        for x in range(size, len(sums)):
            sums[x] = sums[x - 3]
        _weigh_across((sums, column_starts, column_weights, made))
        _copy((made.ctypes.data, out[row].ctypes.data, row_bytes))
        row += 1
    for y in range(max(first, last + 1 - taps), last + 1):
        _copy((strip[y - first].ctypes.data, tail[y % taps].ctypes.data, size))
    return row
