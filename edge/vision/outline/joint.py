"""Finds the joint of two boards that touch end to end, or that lie one on the other.

A black line from edge to edge is a joint, and so is a large sideways step of both edges. A shadow may also be dirt, and
a step in one edge may be wane, so these need more: a small step of both edges, or grain that does not go on. A small
step with no shadow is never a joint, because a board's own frames can meet like that, with some wood lost between.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from edge.compiled import kernel
from edge.vision.evidence import CELL_MM, CELL_PX, PIXEL_MM
from edge.vision.memo import NO_MEMO, Memo, sections

_END_ROWS = round(35 / CELL_MM[1])  # of cells, at each end: no joint is looked for there

_PROBES, _PROBE_PX = 24, 8  # across the board, and the width of each
_MAX_SLOPE = 0.1 * PIXEL_MM[0] / PIXEL_MM[1]  # an end 6 degrees out of square
# One knot can cross a board that is narrower than this, and too little grain shows on it to be matched.
_NARROW_PX = 60 / PIXEL_MM[0]


class _Line(NamedTuple):
    """A kind of dark line."""

    darker: float  # its brightness against the wood's, at most
    reach_px: int  # to the wood on either side
    may_miss: int  # of the probes: splinters bridge a joint here and there


_GAP = _Line(0.6, round(10 / PIXEL_MM[1]), 2)  # A wider one shows as belt.
_THIN_GAP = _Line(0.45, round(3.5 / PIXEL_MM[1]), 0)
_SHADOW = _Line(0.85, round(10 / PIXEL_MM[1]), 4)

_STEP_ROWS = round(11 / CELL_MM[1])  # either way, which takes in a joint that is out of square
_LARGE_STEP_PX = 6 / PIXEL_MM[0]  # Frames of one board are up to 5 mm out of line.
_SHOULDER_PX = round(7 / PIXEL_MM[1])  # The network rounds a corner off by this much.
_SMALL_STEP_PX = 1.5 / PIXEL_MM[0]

_GRAIN_ROWS_PX = round(5 / PIXEL_MM[1])  # of wood that give one profile of the grain
_GRAIN_REACH_PX = round(8 / PIXEL_MM[1])  # from a joint to the profile on either side
_GRAIN_PX = round(2.5 / PIXEL_MM[0])  # either way: anything broader in a profile is light, not grain
_GRAIN_SLACK_PX = round(1.5 / PIXEL_MM[0])
_GRAIN_PARTS = 4  # across, each matched by itself, because grain fans out
# The match across a joint, against that on either side. Along one board it is under 0.6 in one place in a hundred.
_BROKEN_GRAIN = 0.66


def has_joint(pixels: np.ndarray, edges_px: np.ndarray, top: int, bottom: int, memo: Memo = NO_MEMO) -> bool:
    """`edges_px` are the outline's, and the board has its whole width from cell row `top` to `bottom`."""
    first, end = top + _END_ROWS, bottom - _END_ROWS
    if end <= first:
        return False
    left_px, right_px = _edge_steps(edges_px, first, end).T
    together = np.where(left_px * right_px > 0, np.minimum(abs(left_px), abs(right_px)), 0)
    narrow = (edges_px[first:end, 1] - edges_px[first:end, 0]).mean() < _NARROW_PX
    gap = _THIN_GAP if narrow else _GAP
    if _both_step_far(left_px, right_px) or _dark_lines(pixels, edges_px, first, end, gap, memo):
        return True
    shadows_px = _dark_lines(pixels, edges_px, first, end, _SHADOW, memo)
    if any(together[row_px // CELL_PX - first] >= _SMALL_STEP_PX for row_px in shadows_px):
        return True
    # One edge alone steps where a narrower board follows along the same fence.
    shoulders_px = _middles_px(np.maximum(abs(left_px), abs(right_px)) >= _LARGE_STEP_PX, first)
    likely_px = shadows_px + [y + n * _SHOULDER_PX for y in shoulders_px for n in (-1, 0, 1)]
    return not narrow and any(_is_grain_broken(pixels, edges_px, y, memo) for y in likely_px)


def _both_step_far(left_px: np.ndarray, right_px: np.ndarray) -> bool:
    """The same way, but not always in the same rows: the network may round off one corner much more than the other."""
    for sign in (1, -1):
        lefts, rights = (np.flatnonzero(sign * each >= _LARGE_STEP_PX) for each in (left_px, right_px))
        if (np.searchsorted(rights, lefts + _STEP_ROWS, "right") > np.searchsorted(rights, lefts - _STEP_ROWS)).any():
            return True
    return False


def _middles_px(flags: np.ndarray, first: int) -> list[int]:
    """The middle row of pixels of each run of `flags`, which begin at cell row `first`."""
    runs = first + np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [(start + stop) * CELL_PX // 2 for start, stop in runs.tolist()]


def _edge_steps(edges_px: np.ndarray, first: int, end: int) -> np.ndarray:
    """How far each edge moves sideways at each of these rows, beyond what a skewed or bowed board explains."""
    far_back, back, ahead, far_ahead = (edges_px[first + n * _STEP_ROWS : end + n * _STEP_ROWS] for n in (-3, -1, 1, 3))
    before, step, after = back - far_back, ahead - back, far_ahead - ahead
    return np.asarray(step - step.clip(np.minimum(before, after), np.maximum(before, after)))  # less the median


@kernel
def _green(pixels: np.ndarray, y: int, x: int) -> int:
    total = 0
    for at in range(np.uint64(x), np.uint64(x + _PROBE_PX)):
        total += pixels[np.uint64(y), at, 1]
    return total


@kernel
def _in_valley(pixels: np.ndarray, y: int, x: int, line: _Line) -> bool:
    darker, reach_px, _ = line
    if not reach_px <= y < len(pixels) - reach_px:
        return False
    here = _green(pixels, y, x)
    return here < darker * _green(pixels, y - reach_px, x) and here < darker * _green(pixels, y + reach_px, x)


@kernel
def _crosses(pixels: np.ndarray, y: int, x: int, left: int, width: int, line: _Line) -> bool:
    most = int(_MAX_SLOPE * width)
    for rise in range(-most, most + 1):
        misses = 0
        for probe in range(_PROBES):
            at = left + (probe + 1) * width // (_PROBES + 1)
            row = y + round(rise * (at - x) / width)
            misses += not (
                _in_valley(pixels, row, at, line)
                or _in_valley(pixels, row - 1, at, line)
                or _in_valley(pixels, row + 1, at, line)
            )
            if misses > line.may_miss:
                break
        if misses <= line.may_miss:
            return True
    return False


def _dark_lines(pixels: np.ndarray, edges_px: np.ndarray, first: int, end: int, line: _Line, memo: Memo) -> list[int]:
    """The first row of pixels of each thin, straight, dark line that runs from edge to edge."""
    lines_px: list[int] = []
    reach_px = line.reach_px + _MAX_SLOPE * pixels.shape[1] + 2
    for start, stop in sections(first, end):
        key = line, start, edges_px[start - _STEP_ROWS : stop + _STEP_ROWS].tobytes()
        for y in memo.answer(key, stop * CELL_PX + reach_px, _rows_on_a_line, pixels, edges_px, start, stop, line):
            if not lines_px or y > lines_px[-1] + line.reach_px:
                lines_px.append(y)
    return lines_px


@kernel
def _rows_on_a_line(pixels: np.ndarray, edges_px: np.ndarray, first: int, end: int, line: _Line) -> list[int]:
    rows = []
    for y in range(first * CELL_PX, end * CELL_PX):
        # Between the inner edges, in case the two boards are out of line.
        before, after = edges_px[y // CELL_PX - _STEP_ROWS], edges_px[y // CELL_PX + _STEP_ROWS]
        left = int(max(before[0], after[0]))
        width = int(min(before[1], after[1])) - _PROBE_PX - left
        # Lines are tried only through dark points on two tracks, which few rows have.
        for x in (left + 2 * width // 5, left + 3 * width // 5):
            dark = width > _PROBES and _in_valley(pixels, y, x, line)
            if dark and _crosses(pixels, y, x, left, width, line):
                rows.append(y)
                break
    return rows


def _is_grain_broken(pixels: np.ndarray, edges_px: np.ndarray, row_px: int, memo: Memo) -> bool:
    rows_px = [row_px + n * _GRAIN_REACH_PX for n in (-3, -1, 1, 3)]
    edges = edges_px[[y // CELL_PX for y in rows_px]]
    key = _grain_across, row_px, edges.tobytes()
    return memo.answer(key, rows_px[-1] + _GRAIN_ROWS_PX, _grain_across, pixels, rows_px, edges) < _BROKEN_GRAIN


def _grain_across(pixels: np.ndarray, rows_px: list[int], edges: np.ndarray) -> float:
    """How well the grain matches between the middle two of four rows, against how well it does before and after."""
    profiles = [_grain_profile(pixels, y) for y in rows_px]
    before, across, after = (_match(profiles[n], profiles[n + 1], edges[n], edges[n + 1]) for n in range(3))
    return across / max((before + after) / 2, 1e-3)


def _grain_profile(pixels: np.ndarray, row_px: int) -> np.ndarray:
    first = max(row_px - _GRAIN_ROWS_PX // 2, 0)
    profile = np.log1p(pixels[first : first + _GRAIN_ROWS_PX, :, 1].mean(axis=0, dtype=float32))
    size = 2 * _GRAIN_PX + 1
    return np.asarray(profile - np.convolve(profile, np.full(size, 1 / size, float32), "same"))


def _match(one: np.ndarray, other: np.ndarray, one_edges: np.ndarray, other_edges: np.ndarray) -> float:
    """The mean correlation of two profiles, laid edge to edge by whichever edge has moved less."""
    shift = round(min((other_edges - one_edges).tolist(), key=abs))
    inset = _GRAIN_PX + _GRAIN_SLACK_PX + CELL_PX
    left = int(max(one_edges[0], other_edges[0] - shift)) + inset
    part = (int(min(one_edges[1], other_edges[1] - shift)) - inset - left) // _GRAIN_PARTS
    if part < 1:
        return 0.0
    total = 0.0
    for start in range(left, left + _GRAIN_PARTS * part, part):
        own = one[start : start + part]
        near = other[start + shift - _GRAIN_SLACK_PX : start + shift + part + _GRAIN_SLACK_PX]
        energies = np.convolve(near**2, np.ones(part, float32), "valid") * (own @ own)
        total += float((np.correlate(near, own) / np.sqrt(energies + 1e-12)).max())
    return total / _GRAIN_PARTS
