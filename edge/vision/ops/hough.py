"""A Hough transform for lines that run down a picture, giving their ends (Duda and Hart 1972; Jabo 4.2.2).

The picture is taken in bands of rows, so that a bent line comes out as a chain of straight segments and time
grows only with length. A line is its x at the band's middle row and its slope, which needs no trigonometry.
For lines that run across, pass the picture transposed.
"""

from typing import NamedTuple

import numpy as np
from numpy import int32, uint32

from edge.compiled import kernel

SLOPES = 31
_BIN_PX = 2
_BLOCK = 64
_BEND_PX = 1.0  # Two segments are one if their joint lies this close to the line between their far ends.


class HoughSettings(NamedTuple):
    band_rows: int = 32
    max_slope: float = 1.0  # columns a row, either way
    min_votes: int = 10  # marks on a segment
    max_gap_rows: int = 6
    lines_a_band: int = 8  # Only the strongest are tried, which bounds the time on a noisy picture.


def hough_segments(marks: np.ndarray, search: HoughSettings) -> np.ndarray:
    """Straight runs of non-zero uint8 `marks`, a row of (x0, y0, x1, y1) each, from the top of y0 to the foot of y1."""
    if marks.ndim != 2 or marks.dtype != np.uint8 or marks.shape[1] >= 1 << 16 or not 1 <= search.band_rows < 1 << 14:
        raise ValueError("the Hough transform takes uint8 marks under 65,536 wide, in bands of under 16,384 rows")
    band_rows, max_slope, *limits = search
    return _segments(np.ascontiguousarray(marks), band_rows, float(max_slope), *limits)


@kernel
def _any(marks: np.ndarray) -> bool:
    seen = np.uint8(0)
    for x in range(len(marks)):
        seen = np.uint8(seen | marks[x])
    return seen != 0


@kernel
def _collect(band: np.ndarray, points: np.ndarray) -> int:
    """List a band's marks as y << 16 | x, in order. Few pixels are marked, so whole blocks are tested first."""
    count = 0
    for y in range(len(band)):
        row = band[y]
        if not _any(row):
            continue
        for start in range(0, len(row), _BLOCK):
            block = row[start : start + _BLOCK]
            if _any(block):
                for x in range(len(block)):
                    points[uint32(count)] = y << 16 | (start + x)
                    count += block[x] != 0
    return count


@kernel
def _vote(points: np.ndarray, shifts: np.ndarray, change: int, votes: np.ndarray) -> None:
    for point in points:
        x, row = point & 0xFFFF, shifts[point >> 16]
        for slope in range(SLOPES):
            votes[uint32(x + row[slope]) // uint32(_BIN_PX)] += change


@kernel
def _peak(votes: np.ndarray) -> tuple[int, int]:
    """Slope and bin of the most votes."""
    best_slope, best = 0, np.int16(-1)
    for slope in range(SLOPES):
        row, most = votes[slope], np.int16(0)
        for i in range(len(row)):
            most = max(most, row[i])
        if most > best:
            best_slope, best = slope, most
    return best_slope, votes[best_slope].argmax()


@kernel
def _fit(points: np.ndarray, top: int) -> tuple[float, float, float, float]:
    """The least-squares segment through points in order of rows: finer than the bins that found them."""
    sum_x = sum_y = sum_xy = sum_yy = 0.0
    for point in points:
        x, y = (point & 0xFFFF) + 0.5, (point >> 16) + 0.5
        sum_x, sum_y, sum_xy, sum_yy = sum_x + x, sum_y + y, sum_xy + x * y, sum_yy + y * y
    mean_x, mean_y = sum_x / len(points), sum_y / len(points)
    slope = (sum_xy - sum_x * mean_y) / max(sum_yy - sum_y * mean_y, 1e-9)
    y0, y1 = float(points[0] >> 16), (points[-1] >> 16) + 1.0
    return mean_x + slope * (y0 - mean_y), top + y0, mean_x + slope * (y1 - mean_y), top + y1


@kernel
def _extend(segments: np.ndarray, new: tuple[float, float, float, float], max_gap_rows: int) -> bool:
    """Lengthen the segment that `new` goes straight on from, if there is one."""
    x2, y2, x3, y3 = new
    for i in range(len(segments)):
        x0, y0, x1, y1 = segments[i]
        if 0 <= y2 - y1 <= max_gap_rows:
            slope = (x3 - x0) / (y3 - y0)
            if max(abs(x0 + slope * (y1 - y0) - x1), abs(x0 + slope * (y2 - y0) - x2)) <= _BEND_PX:
                segments[i, 2], segments[i, 3] = x3, y3
                return True
    return False


@kernel
def _segments(
    marks: np.ndarray, band_rows: int, max_slope: float, min_votes: int, max_gap_rows: int, lines_a_band: int
) -> np.ndarray:
    height, width = marks.shape
    bands = max((height + band_rows - 1) // band_rows, 1)
    rows = max((height + bands - 1) // bands, 1)  # even bands, so that the last is no stub
    margin = int(max_slope * rows / 2) + 1
    bins = (width + 2 * margin) // _BIN_PX + 1
    # What to add to a mark's x to reach its place in the flat table of votes. Slopes nearest the grain come first.
    shifts = np.empty((rows, SLOPES), int32)
    for y in range(rows):
        for slope in range(SLOPES):
            lean = max_slope * ((slope + 1) // 2) / (SLOPES // 2) * (1 if slope % 2 else -1)
            shifts[y, slope] = slope * bins * _BIN_PX + int(margin - lean * (y - rows // 2) + 0.5)
    votes = np.empty((SLOPES, bins), np.int16)
    points, line = np.empty(rows * width + 1, int32), np.empty(rows * 4 * _BIN_PX, int32)
    segments = np.empty((bands * lines_a_band * (rows // (max_gap_rows + 1) + 1), 4))
    found = oldest = 0
    for top in range(0, height, rows):
        count = _collect(marks[top : top + rows], points)
        if count < min_votes:
            continue
        while oldest < found and segments[oldest, 3] < top - max_gap_rows:
            oldest += 1
        votes[:] = 0
        _vote(points[:count], shifts, 1, votes.reshape(-1))
        for attempt in range(lines_a_band):
            slope, peak = _peak(votes)
            if 2 * votes[slope, peak] < min_votes:  # A line may straddle two bins.
                break
            taken = kept = 0
            for point in points[:count]:
                if abs(((point & 0xFFFF) + shifts[point >> 16, slope]) // _BIN_PX - slope * bins - peak) <= 1:
                    line[taken] = point
                    taken += 1
                else:
                    points[kept] = point
                    kept += 1
            count, start = kept, 0
            for end in range(1, taken + 1):
                if end == taken or (line[end] >> 16) - (line[end - 1] >> 16) > max_gap_rows + 1:
                    if end - start >= min_votes:
                        segment = _fit(line[start:end], top)
                        if not _extend(segments[oldest:found], segment, max_gap_rows):
                            for n in range(4):  # To assign a whole row would take seconds to compile.
                                segments[found, n] = segment[n]
                            found += 1
                    start = end
            if attempt + 1 < lines_a_band:
                _vote(line[:taken], shifts, -1, votes.reshape(-1))
    return segments[:found]
