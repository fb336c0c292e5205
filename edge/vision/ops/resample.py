"""Brings a picture of any scale to the working scale, whole or strip by strip."""

import numpy as np
from numpy import uint8, uint16, uint32, uint64

from edge.board import Scale
from edge.compiled import kernel
from edge.vision.evidence import PIXEL_MM

_SAME = 0.005  # A scale this near the working one is used as it is: resampling would only blur it.
_UNIT = 256  # the sum of one pixel's weights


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
        starts, self._column_weights = _taps(self.step[0], 0, self.width_px)
        self._column_starts = np.minimum(starts, source_width_px - 1).astype(uint32)
        self._row_starts, self._row_weights = _taps(self.step[1], 0, 0)
        padded_px = source_width_px + self._column_weights.shape[1]
        self._sums = np.empty(3 * padded_px + 1, uint16)
        # The same row with a pixel's three sums in one word, so that one multiplication weighs them all.
        self._words = np.ndarray(padded_px, uint64, self._sums, strides=(6,))
        # The last few source rows, for the working rows that straddle two strips.
        self._tail = np.empty((self._row_weights.shape[1], 3 * source_width_px), uint8)
        self.source_rows = self.rows = 0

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
            *(self._sums, self._words, out.reshape(len(out), -1), self.rows),
        )
        self.source_rows = seen


@kernel
def _weigh_pair(a: np.ndarray, weight_a: uint16, b: np.ndarray, weight_b: uint16, sums: np.ndarray) -> None:
    for x in range(len(a)):
        sums[x] = uint16(sums[x] + uint16(a[x] * weight_a) + uint16(b[x] * weight_b))


@kernel
def _weigh_across(words: np.ndarray, starts: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    for x in range(len(starts)):
        total = uint64(0x0080_0080_0080)  # halves, to round
        for tap in range(weights.shape[1]):
            total += words[uint64(starts[x]) + uint64(tap)] * uint64(weights[x, tap])
        out[3 * x], out[3 * x + 1], out[3 * x + 2] = total >> uint64(8), total >> uint64(24), total >> uint64(40)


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
    sums: np.ndarray,
    words: np.ndarray,
    out: np.ndarray,
    row: int,
) -> int:
    """`strip` holds the source from row `first` on, and `tail` the rows before it. Returns the working rows done."""
    taps, size = tail.shape
    last = first + len(strip) - 1
    while row < len(row_starts) and (ended or row_starts[row] + taps - 1 <= last):
        sums[:] = _UNIT // 2
        for tap in range(0, taps, 2):
            y0, y1 = min(row_starts[row] + tap, last), min(row_starts[row] + min(tap + 1, taps - 1), last)
            a = strip[y0 - first] if y0 >= first else tail[y0 % taps]
            b = strip[y1 - first] if y1 >= first else tail[y1 % taps]
            _weigh_pair(a, row_weights[row, tap], b, row_weights[row, tap + 1] if tap + 1 < taps else uint16(0), sums)
        for x in range(size):
            sums[x] >>= uint16(8)
        for x in range(size, len(sums)):
            sums[x] = sums[x - 3]
        _weigh_across(words, column_starts, column_weights, out[row])
        row += 1
    for y in range(max(first, last + 1 - taps), last + 1):
        kept, source = tail[y % taps], strip[y - first]
        for x in range(size):
            kept[x] = source[x]
    return row
