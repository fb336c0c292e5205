"""Places a board's edges and ends to a fraction of a pixel.

The face network says in which cell a border lies. The border is the strongest step in colour near there.
"""

import numpy as np
from numpy import float32

from edge.compiled import kernel
from edge.vision.evidence import CELL_PX

_REACH_PX = 2 * CELL_PX  # how far from the network's border a step is looked for
_STEP_PX = 2  # on each side of a step, the pixels that measure it
_FAINTEST_STEP = 20  # levels, summed over the channels. With less, the network's border stands.
# Of the brightness. A border at the picture's very side must be this plain, which grain is not.
_PLAIN_STEP = 0.35
_PROBES = 16  # across an end
_PROBE_CELLS = 3
_SURE_CELLS = 8  # more of board than of belt, after which a line is surely on the board


@kernel
def _step_in(profile: np.ndarray, reach: int) -> tuple[float, float, float]:
    """In a run of colours: the strongest step's distance from the middle, its size, and the brightness beside it."""
    middle = len(profile) // 2
    best, at = float32(-1), middle
    for n in range(middle - reach, middle + reach + 1):
        size = float32(0)
        for channel in range(3):
            size += abs(
                profile[n, channel] + profile[n + 1, channel] - profile[n - 1, channel] - profile[n - 2, channel]
            )
        # Of two like steps, such as the two sides of a shadow, the nearer wins.
        size *= float32(2 * reach - abs(n - middle))
        if size > best:
            best, at = size, n
    # Between the colours on its two sides, each pixel counts for the share of the way that it has come.
    before, after = profile[at - _STEP_PX - 1], profile[at + _STEP_PX]
    come = squared = size = brightness = float32(0)
    for channel in range(3):
        rise = after[channel] - before[channel]
        squared, size = squared + rise * rise, size + abs(rise)
        brightness += max(before[channel], after[channel])
        for n in range(at - _STEP_PX, at + _STEP_PX):
            come += (profile[n, channel] - before[channel]) * rise
    place = at + _STEP_PX - min(max(float(come) / max(float(squared), 1.0), 0.0), 2.0 * _STEP_PX)
    return place - middle, float(size), float(brightness)


@kernel
def _border(pixels: np.ndarray, about: int, start: int, stop: int, is_end: bool, profile: np.ndarray) -> float:
    """The border near row `about` in these columns if it `is_end`, else near column `about` in these rows.

    It is 0, or the picture's size, where the board runs out of the picture.
    """
    size_px = pixels.shape[0 if is_end else 1]
    reach = len(profile) // 2 - _STEP_PX - 1
    share = float32(1 / (stop - start))
    for n in range(len(profile)):
        at = np.uint64(min(max(about - len(profile) // 2 + n, 0), size_px - 1))
        blue = green = red = 0
        for other in range(np.uint64(start), np.uint64(stop)):
            y, x = (at, other) if is_end else (other, at)
            blue, green, red = blue + pixels[y, x, 0], green + pixels[y, x, 1], red + pixels[y, x, 2]
        profile[n, 0], profile[n, 1], profile[n, 2] = blue * share, green * share, red * share
    offset, step, brightness = _step_in(profile, reach)
    if min(about, size_px - about) < reach and step <= _PLAIN_STEP * brightness:
        return 0.0 if 2 * about < size_px else size_px
    return min(max(about + (offset if step >= _FAINTEST_STEP else 0.0), 0.0), size_px)


@kernel
def _room_for(reach: int) -> np.ndarray:
    return np.empty((2 * (reach + _STEP_PX + 1), 3), float32)


@kernel
def _cells_before_board(on_board: np.ndarray) -> int:
    """How many cells at the start of a line are belt. A few stray cells of board among them are passed over."""
    best = most = lead = 0
    for n in range(len(on_board)):
        lead += -1 if on_board[n] else 1
        if lead > most:
            best, most = n + 1, lead
        elif lead < most - _SURE_CELLS:
            return best
    return best if lead < most else len(on_board)


@kernel
def place_edges(pixels: np.ndarray, on_board: np.ndarray) -> np.ndarray:
    """For each row of cells: where the board begins and ends across, in pixels. Both are 0 if it has no board."""
    edges_px, profile = np.zeros((len(on_board), 2), float32), _room_for(_REACH_PX)
    left = right = 0
    for y in range(len(on_board)):
        last_left, last_right = left, right
        left, right = _cells_before_board(on_board[y]), on_board.shape[1] - _cells_before_board(on_board[y, ::-1])
        # Where the edges run straight, every second row is enough.
        if y % 2 and abs(left - last_left) <= 1 and abs(right - last_right) <= 1:
            edges_px[y, 0], edges_px[y, 1] = edges_px[y - 1, 0], edges_px[y - 1, 1]
        elif left < right:
            top, bottom = y * CELL_PX, min((y + 1) * CELL_PX, len(pixels))
            edges_px[y, 0] = _border(pixels, left * CELL_PX, top, bottom, False, profile)
            edges_px[y, 1] = max(_border(pixels, right * CELL_PX, top, bottom, False, profile), edges_px[y, 0])
    return edges_px


@kernel
def place_end(pixels: np.ndarray, on_board: np.ndarray, left: int, right: int, inward: int) -> np.ndarray:
    """The row of an end at several places from cell `left` to `right`.

    `inward` is 1 for the leading end and -1 for the trailing one.
    """
    rows_px, profile = np.empty(_PROBES, float32), _room_for(_REACH_PX)
    for probe in range(_PROBES):
        middle = left + (probe + 1) * (right - left) // (_PROBES + 1)
        start, stop = max(middle - _PROBE_CELLS // 2, 0), min(middle + _PROBE_CELLS // 2 + 1, on_board.shape[1])
        belt_rows = _cells_before_board(on_board[::inward, middle])
        about = min((belt_rows if inward > 0 else len(on_board) - belt_rows) * CELL_PX, len(pixels))
        rows_px[probe] = _border(pixels, about, start * CELL_PX, stop * CELL_PX, True, profile)
    return rows_px


@kernel
def place_row(pixels: np.ndarray, about: int, left_px: int, right_px: int, reach: int) -> float:
    """An end within `reach` of row `about`, in a picture of any scale."""
    return _border(pixels, about, left_px, right_px, True, _room_for(reach))
