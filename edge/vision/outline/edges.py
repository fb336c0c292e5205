"""Finds the board against the belt: its edges row by row, its ends, and the face to search.

The belt's colour is taken from the picture's least warm side, so it may be any shade that is not wood's.
A colour is wood when it lies far enough along the line from the belt's colour to the board's.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numba import int64
from numpy import float32, int32

from edge.board import Box, Status
from edge.compiled import brief_kernel, kernel
from edge.vision.evidence import CELL_MM, CELL_PX
from edge.vision.outline.joint import has_joint

_WOOD_SHARE = 0.22  # of the way from belt to board: low, so that bark and dark knots are on the board
_SHADOW = 0.75  # of the light, taken away
_MIN_CONTRAST = 24.0  # between belt and board; below it the picture is all one or all the other
_MIN_WARMTH = 20  # red less blue, of a picture that is all wood
_MIN_RUN_CELLS = 5  # anything narrower beside the board is a chip or a scuff
_CHIP_ROWS = 3  # either way: shorter bulges of an edge are splinters
_DENT_ROWS = 12  # either way: shorter dents in an edge are dark knots
_MIN_BOARD_ROWS = round(20 / CELL_MM[1])
_END_ROWS = round(25 / CELL_MM[1])  # an end out of square narrows the board over this length
_FULL_ROWS = round(200 / CELL_MM[1])  # A board is as wide as it is for this long; the rest has lost an edge.
_PAST_END_ROWS = (round(8 / CELL_MM[1]), round(30 / CELL_MM[1]))  # where there must be belt
_FAINTEST_END = 10  # levels between a dark end and the belt beside it; the glow past a real end reaches 5


class Outline(NamedTuple):
    box: Box  # working pixels; across, the median edges
    width_px: float
    edges: np.ndarray  # per cell row: the board's first cell and one past its last
    wood: np.ndarray  # per cell: 0 where it has the belt's colour
    status: Status  # OK if one whole board is in view


def find_outline(pixels: np.ndarray, colour: np.ndarray, face: np.ndarray) -> Outline | None:
    """The board in a picture and its cells' `colour`, or None. Fills `face`."""
    edges, wood, rule, (top, bottom, left, right, width, out_of_view, odd) = _trace(colour, face)
    if bottom == top:
        return None
    y0, y1 = _end_px(pixels, rule, width, top, 1), _end_px(pixels, rule, width, bottom - 1, -1) + 1
    if y0 == 0 or y1 == len(pixels) or _goes_on(colour, edges, y0, 1) or _goes_on(colour, edges, y1 - 1, -1):
        status = Status.END_NOT_SEEN
    elif out_of_view:
        status = Status.EDGE_NOT_SEEN
    else:
        status = Status.NOT_ONE_BOARD if odd or has_joint(pixels, edges, y0, y1) else Status.OK
    box = (float(left * CELL_PX), float(y0), float(right * CELL_PX), float(y1))
    # A mixed cell at each edge counts as wood, so the count of cells is half a cell too high on average.
    return Outline(box, (width - 0.5 * (left > 0)) * CELL_PX, edges, wood, status)


def face_of(bgr: np.ndarray) -> np.ndarray:
    """True on the board's pixels, in a picture at the working scale."""
    edges = _edges_of(bgr)[np.minimum(np.arange(len(bgr)) // CELL_PX, max(len(bgr) // CELL_PX, 1) - 1)] * CELL_PX
    columns = np.arange(bgr.shape[1])
    return np.asarray((columns >= edges[:, :1]) & (columns < edges[:, 1:]))


def board_width_px(bgr: np.ndarray) -> float:
    """The width of a board that runs down a picture of any scale; 0 if there is none."""
    widths = np.diff(_edges_of(bgr))
    return min(float(np.median(widths[widths > 0]) * CELL_PX), bgr.shape[1]) if widths.any() else 0.0


def wood_rows(bgr: np.ndarray) -> np.ndarray:
    """Whether a board crosses each row, judged from that row alone: enough to tell where boards begin and end."""
    return _wood_rows(np.require(bgr, requirements=("C", "W")))


def _edges_of(bgr: np.ndarray) -> np.ndarray:
    size = (max(bgr.shape[1] // CELL_PX, 1), max(len(bgr) // CELL_PX, 1))
    colour = cv2.resize(bgr[: size[1] * CELL_PX, : size[0] * CELL_PX], size, interpolation=cv2.INTER_AREA)
    return _trace(colour, np.empty(colour.shape[:2], np.uint8))[0]


@kernel
def _tone(bgr: np.ndarray, y: int, x: int) -> tuple[int, int]:
    """Warmth, doubled because it tells wood from a shadow on the belt, and brightness."""
    return 2 * (int64(bgr[y, x, 2]) - int64(bgr[y, x, 0])), int64(bgr[y, x, 1])


@kernel
def _median_tone(cells: np.ndarray) -> tuple[int, int]:
    counts = np.zeros((2, 1024), int32)
    for y in range(cells.shape[0]):
        for x in range(cells.shape[1]):
            warmth, brightness = _tone(cells, y, x)
            counts[0, warmth // 2 + 255] += 1
            counts[1, brightness] += 1
    middle = cells.shape[0] * cells.shape[1] // 2
    return 2 * (_rank(counts[0], middle) - 255), _rank(counts[1], middle)


@kernel
def _rank(counts: np.ndarray, rank: int) -> int:
    for value in range(len(counts)):
        rank -= counts[value]
        if rank < 0:
            return value
    return 0


@kernel
def _wood_rule(colour: np.ndarray) -> tuple[float, float, float]:
    """Weights of warmth and brightness, and the level past which their sum is wood."""
    height, width, _ = colour.shape
    belt = (1024, 0)
    for y0, y1, x0, x1 in (
        (0, height, 0, 1),
        (0, height, width - 1, width),
        (0, 1, 0, width),
        (height - 1, height, 0, width),
    ):
        side = _median_tone(colour[y0:y1, x0:x1])
        if side < belt:
            belt = side
    # The board's tone is that of the cells far from the belt's, since it may fill little of the view.
    count, warmth, brightness = 0.0, 0.0, 0.0
    for y in range(0, height, 3):
        for x in range(0, width, 5):
            tone = _tone(colour, y, x)
            weight = float(max(abs(tone[0] - belt[0]) + abs(tone[1] - belt[1]) - 20, 0)) ** 2
            count += weight
            warmth += weight * (tone[0] - belt[0])
            brightness += weight * (tone[1] - belt[1])
    warmth, brightness = warmth / max(count, 1.0), brightness / max(count, 1.0)
    no_belt = belt[0] > 2 * _MIN_WARMTH and belt[0] > 0.9 * warmth
    if no_belt or np.hypot(warmth, brightness) < _MIN_CONTRAST:
        return 0.0, 0.0, -1.0 if no_belt else 1.0
    at_belt, span = warmth * belt[0] + brightness * belt[1], warmth**2 + brightness**2
    # In the board's shadow a light or blue belt comes part of the way to wood.
    return warmth, brightness, at_belt + min(max(_WOOD_SHARE * span, -_SHADOW * at_belt), 0.5 * span)


@kernel
def _mark_wood(bgr_row: np.ndarray, rule: tuple[float, float, float], out: np.ndarray) -> None:
    by_warmth, by_brightness, level = float32(2 * rule[0]), float32(rule[1]), float32(rule[2])
    flat = bgr_row.reshape(-1)
    for x in range(len(out)):
        warmth = float32(flat[3 * x + 2]) - float32(flat[3 * x])
        out[x] = by_warmth * warmth + by_brightness * float32(flat[3 * x + 1]) > level


@kernel
def _outermost_run(wood: np.ndarray) -> int:
    run = 0
    for x in range(len(wood)):
        run = run + 1 if wood[x] else 0
        if run == _MIN_RUN_CELLS:
            return x + 1 - run
    return len(wood)


@kernel
def _spread(values: np.ndarray, reach: int) -> np.ndarray:
    """The least value within `reach` of each."""
    out = values.copy()
    for shift in range(1, min(reach + 1, len(values))):
        for y in range(len(values) - shift):
            out[y] = min(out[y], values[y + shift])
        for y in range(len(values) - shift):
            out[y + shift] = min(out[y + shift], values[y])
    return out


@kernel
def _steady(margin: np.ndarray) -> np.ndarray:
    """The belt's width beside the board, without splinters and dents."""
    unsplintered = _spread(-_spread(-margin, _CHIP_ROWS), _CHIP_ROWS)
    return -_spread(-_spread(unsplintered, _DENT_ROWS), _DENT_ROWS)


@kernel
def _full_width(margins: np.ndarray, filled: np.ndarray, width: int) -> int:
    """The board's width where it has both its edges, and no chip lies beside it."""
    counts = np.zeros((2, width + 1), int32)
    for y in range(len(filled)):
        across = max(width - margins[0, y] - margins[1, y], 0)
        counts[0, across] += 1
        counts[1, across] += filled[y] >= across - 2
    enough = min(_FULL_ROWS, len(filled) // 4) + 1
    widths = counts[1] if counts[1].sum() >= enough else counts[0]
    widths[: max(_rank(widths, widths.sum() - enough) - 3, 0)] = 0
    return _rank(widths, widths.sum() // 2)


@kernel
def _leave_out_chips(wood: np.ndarray, margins: np.ndarray, full: int) -> None:
    """Narrow one row's `margins` to a run of wood that is the whole board, if it has one."""
    start = 0
    for x in range(len(wood) + 1):
        if x == len(wood) or not wood[x]:
            if x - start >= full - 2:
                margins[0], margins[1] = start, len(wood) - x
            start = x + 1


@kernel
def _trace(
    colour: np.ndarray, face: np.ndarray
) -> tuple[np.ndarray, np.ndarray, tuple[float, float, float], tuple[int, ...]]:
    height, width, _ = colour.shape
    rule = _wood_rule(colour)
    margins, filled = np.empty((2, height), int32), np.zeros(height, int32)
    wood = np.empty((height, width), np.uint8)
    top = bottom = start = pieces = 0
    for y in range(height + 1):
        if y < height:
            row = wood[y]
            _mark_wood(colour[y], rule, row)
            margins[0, y], margins[1, y], filled[y] = _outermost_run(row), _outermost_run(row[::-1]), row.sum()
        if y == height or margins[0, y] == width:
            pieces += y - start >= _MIN_BOARD_ROWS
            if y - start >= min(_MIN_BOARD_ROWS, height) or (y > start and pieces and y - bottom < _MIN_BOARD_ROWS):
                top, bottom = (top if bottom else start), y
            start = y + 1
    edges = np.zeros((height, 2), int32)
    if bottom == top:
        face[:] = 0
        return edges, wood, rule, (0, 0, 0, 0, 0, 0, 0)
    usual = _full_width(margins[:, top:bottom], filled[top:bottom], width)
    for y in range(top, bottom):
        if width - margins[0, y] - margins[1, y] > usual + 2 and filled[y] < 1.3 * usual:
            _leave_out_chips(wood[y], margins[:, y], usual)
    edges[top:bottom, 0] = _steady(margins[0, top:bottom])
    edges[top:bottom, 1] = width - _steady(margins[1, top:bottom])
    counts = np.zeros((2, width + 1), int32)
    for y in range(top, bottom):
        if edges[y, 1] <= edges[y, 0]:  # belt between two pieces
            edges[y] = 0
        counts[0, edges[y, 0]] += 1
        counts[1, edges[y, 1]] += 1
    middle = (bottom - top) // 2
    cut_off = misshapen = hollow = 0
    for y in range(height):
        left, right = edges[y]
        if top + _END_ROWS <= y < bottom - _END_ROWS:
            cut_off += (left == 0 or right == width) and 0 < right - left < usual - 2
            misshapen += abs(right - left - usual) > 0.3 * usual
            hollow += filled[y] < right - left - 2
        face[y] = 0
        face[y, left + (left > 0) : max(right - (right < width), 0)] = 1
    at_side = counts[0, 0] > middle or counts[1, width] > middle
    # Belt down most of the middle is the gap between two boards.
    odd = pieces > 1 or misshapen > _END_ROWS or hollow > 1.4 * middle
    out_of_view = at_side or cut_off > _END_ROWS
    sides = _rank(counts[0], middle), _rank(counts[1], middle)
    return edges, wood, rule, (top, bottom, *sides, usual, out_of_view, odd)


@brief_kernel
def _end_px(pixels: np.ndarray, rule: tuple[float, float, float], width: int, end_row: int, inward: int) -> int:
    """The outermost row of pixels that is half wood: the middle of an end that is out of square."""
    wood = np.empty(pixels.shape[1], np.uint8)
    outermost = end_row * CELL_PX + (0 if inward > 0 else CELL_PX - 1)
    for step in range(-CELL_PX, 3 * _END_ROWS * CELL_PX):
        y = outermost + inward * step
        if 0 <= y < len(pixels):
            _mark_wood(pixels[y], rule, wood)
            if 2 * wood.sum() > width * CELL_PX:
                return y
    return min(outermost, len(pixels) - 1)


@kernel
def _mean_colour(cells: np.ndarray, start: int, stop: int) -> tuple[float, float, float]:
    """Of columns `start` to `stop`."""
    blue = green = red = count = 0
    for y in range(len(cells)):
        for x in range(max(start, 0), min(stop, cells.shape[1])):
            blue, green, red = blue + int64(cells[y, x, 0]), green + int64(cells[y, x, 1]), red + int64(cells[y, x, 2])
            count += 1
    return blue / max(count, 1), green / max(count, 1), red / max(count, 1)


@kernel
def _stands_out(bgr: tuple[float, float, float], belt: tuple[float, float, float]) -> bool:
    """Lighter in some channel, or warmer: the board's shadow is neither."""
    warmer = bgr[2] - bgr[0] - max(belt[2] - belt[0], 0)
    return max(bgr[0] - belt[0], bgr[1] - belt[1], bgr[2] - belt[2], warmer) >= _FAINTEST_END


@kernel
def _goes_on(colour: np.ndarray, edges: np.ndarray, end_px: int, inward: int) -> bool:
    """Whether an end is only where the wood gets dark or painted, or where the picture was filled in with black."""
    end_row = end_px // CELL_PX
    near, far = end_row - inward * _PAST_END_ROWS[0], end_row - inward * _PAST_END_ROWS[1]
    past = colour[max(min(near, far), 0) : max(max(near, far), 0)]
    if not len(past):
        return False
    row = min(max(end_row + inward * _END_ROWS, 0), len(edges) - 1)
    left, right = edges[row]
    in_line = _mean_colour(past, left, right)
    differs, has_edge, blank = True, False, False
    for inner, outer in ((left + 2, left - 7), (right - 7, right + 2)):
        if -5 < outer < colour.shape[1]:
            belt = _mean_colour(past, outer, outer + 5)
            differs &= _stands_out(in_line, belt)
            has_edge |= _stands_out(_mean_colour(past, inner, inner + 5), belt)
            blank |= sum(in_line) + sum(belt) < 1 and _stands_out(
                _mean_colour(colour[row:][:1], outer, outer + 5), belt
            )
    return blank or (differs and has_edge)


@kernel
def _wood_rows(bgr: np.ndarray) -> np.ndarray:
    height, width, _ = bgr.shape
    step = max(width // 64, 1)
    found = np.empty(height, np.bool_)
    for y in range(height):
        first, last = _tone(bgr, y, 0), _tone(bgr, y, width - 1)
        warm = min(min(first[0], last[0]) + 2 * _MIN_WARMTH, 5 * _MIN_WARMTH)
        bright = max(first[1], last[1]) + 50  # A board that is stained grey all over is still a board.
        count = 0
        for x in range(0, width, step):
            warmth, brightness = _tone(bgr, y, x)
            count += warmth > warm or (brightness > bright and warmth > 0)
        found[y] = count * step > 0.08 * width
    return found
