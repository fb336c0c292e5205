"""Whether a picture can be judged: lit, sharp, in colour, and of wood. Flaws in the wood are for the detectors."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numba import int64

from edge.board import Status
from edge.compiled import kernel
from edge.recipe.surface import Surface, SurfaceStats
from edge.vision.evidence import CELL_MM, CELL_PX
from edge.vision.memo import NO_MEMO, Memo
from edge.vision.network.features import FEATURES
from edge.vision.outline.sharpness import is_sharp, sharpness_inputs
from edge.vision.outline.trace import Outline

# A board is judged stretch by stretch, so that good wood elsewhere cannot hide one bad frame.
_STRETCH_ROWS = round(150 / CELL_MM[1])
_LAST_STRETCHES = 4  # share what is left of a board evenly. The others are known before its length is.
_RIM_CELLS = 2  # along each edge, which are left out
_MAX_WHITE, _MAX_BURNT, _MAX_FOREIGN, _MIN_TINTED = 0.01, 0.4, 0.02, 0.2  # shares of a stretch

_COLUMNS, _BULGE, _ACROSS, _ALONG = map(
    FEATURES.index, ("column_0", "bulge_along", "gradient_across", "gradient_along")
)
_NO_BULGE = 64
_MOST_DETAIL = 50  # that one cell adds, so that a crack or a knot's rim does not count for all the face
_GREY_LEVELS = 3  # between the channels of a grey cell, at most
_BURNT_LEVEL, _CLIPPED_LEVEL, _WHITE_LEVEL = 252, 250, 235
_WARM = 0.15  # On wood this warm, white is glare. Wood in cold light is white itself, until it is clipped.
_FOREIGN_RATIO, _FOREIGN_LEVELS = 1.25, 20  # blue or green against red
# A light cell is no wood if its warmth is under this share of the stretch's and this far below it, or this far above.
_PALE_SHARE, _PALER, _WARMER = 0.3, 0.15, 0.25
_ROUGH = 3.0  # On wood with this roughness, a light cell with no gradient at all is no wood.
# A cover counts only where it is this large each way, which a stroke of crayon or a stamp's letter is not.
_SOLID_ROWS, _SOLID_COLUMNS = round(8 / CELL_MM[1]), round(8 / CELL_MM[0])
_FOREIGN, _COVERED = 1, 2


def picture_status(
    grey: np.ndarray, colour: np.ndarray, features: np.ndarray, outline: Outline, surface: Surface, memo: Memo = NO_MEMO
) -> Status:
    """OK, or what is wrong with the first stretch that cannot be judged."""
    status = Status.NO_BOARD
    for rows in _stretch_rows(outline):
        inputs, end_px = sharpness_inputs(outline, rows)  # They hold all the edges that the other checks take, too.
        key = _status_of, rows.start, rows.stop, inputs
        if found := memo.answer(key, end_px, _status_of, grey, colour, features, outline, rows, surface):
            status = found
            if status is not Status.OK:
                break
    return status


def stretches(colour: np.ndarray, features: np.ndarray, outline: Outline) -> Iterator[SurfaceStats]:
    measured = (_stats_of(colour[rows], features[rows], outline.edges[rows]) for rows in _stretch_rows(outline))
    return filter(None, measured)


def _status_of(
    grey: np.ndarray, colour: np.ndarray, features: np.ndarray, outline: Outline, rows: slice, surface: Surface
) -> Status | None:
    if not (stats := _stats_of(colour[rows], features[rows], outline.edges[rows])):
        return None
    if (status := _light_status(stats, surface)) is not Status.OK:
        return status
    if not (surface.has_detail_of(stats) or is_sharp(grey, outline, rows)):
        return Status.BLURRED
    return Status.OK if surface.has_texture_of(stats) else Status.UNKNOWN_SURFACE


def _light_status(stats: SurfaceStats, surface: Surface) -> Status:
    if stats.white > _MAX_WHITE or stats.burnt > _MAX_BURNT:
        return Status.GLARE
    if stats.brightness < surface.min_brightness:
        return Status.TOO_DARK
    if stats.tinted < _MIN_TINTED:
        return Status.NO_COLOUR
    return Status.OK if stats.foreign <= _MAX_FOREIGN and surface.has_colour_of(stats) else Status.UNKNOWN_SURFACE


def _stretch_rows(outline: Outline) -> Iterator[slice]:
    top, bottom = int(outline.box[1]) // CELL_PX, -(-int(outline.box[3]) // CELL_PX)
    count = max(round((bottom - top) / _STRETCH_ROWS), 1)
    last = min(count, _LAST_STRETCHES)
    rest = top + (count - last) * _STRETCH_ROWS
    borders = *range(top, rest, _STRETCH_ROWS), *(rest + n * (bottom - rest) // last for n in range(last + 1))
    return (slice(start, stop) for start, stop in pairwise(borders))


def _stats_of(colour: np.ndarray, features: np.ndarray, edges: np.ndarray) -> SurfaceStats | None:
    """None for the belt between two pieces."""
    cells, blue, green, red, burnt, tinted = _sum_colours(colour, edges)
    if not cells:
        return None
    across, along, detail_across, detail_along = _sum_textures(features, edges)
    brightness, warmth, percent = green / cells, (red - blue) / max(red, 1), max(green, 1) / cells / 100
    roughness = across / cells / percent
    white, foreign, covered = _odd_shares(colour, features, edges, brightness, warmth, roughness >= _ROUGH)
    return SurfaceStats(
        brightness=brightness,
        warmth=warmth,
        green_share=green / max(red, 1),
        roughness=roughness,
        grain=across / max(along, 1),
        detail_across=(max(detail_across, 0) / cells) ** 0.5 / percent,
        detail_along=(max(detail_along, 0) / cells) ** 0.5 / percent,
        white=white,
        burnt=burnt / cells,
        foreign=foreign,
        tinted=tinted / cells,
        covered=covered,
    )


@kernel
def _sampled(edges: np.ndarray, y: int) -> range:
    """Every second cell of a row's face. Each has a neighbour to its right."""
    return range(edges[y, 0] + _RIM_CELLS, edges[y, 1] - _RIM_CELLS - 1, 2)


@kernel
def _sum_colours(colour: np.ndarray, edges: np.ndarray) -> tuple[int, int, int, int, int, int]:
    cells = blue = green = red = burnt = tinted = 0
    for y in range(0, len(edges) - 1, 2):
        for x in _sampled(edges, y):
            b, g, r = int64(colour[y, x, 0]), int64(colour[y, x, 1]), int64(colour[y, x, 2])
            cells, blue, green, red = cells + 1, blue + b, green + g, red + r
            burnt += min(g, r) >= _BURNT_LEVEL
            tinted += max(b, g, r) - min(b, g, r) > _GREY_LEVELS
    return cells, blue, green, red, burnt, tinted


@kernel
def _curve_across(cell: np.ndarray) -> int:
    return int64(cell[_COLUMNS]) - int64(cell[_COLUMNS + 1]) - int64(cell[_COLUMNS + 2]) + int64(cell[_COLUMNS + 3])


@kernel
def _shared_detail(one: int, other: int) -> int:
    """Fine detail that goes on into the next cell is the wood's. A camera's noise cancels out."""
    return min(max(one * other, -_MOST_DETAIL), _MOST_DETAIL)


@kernel
def _sum_textures(features: np.ndarray, edges: np.ndarray) -> tuple[int, int, int, int]:
    across = along = detail_across = detail_along = 0
    for y in range(0, len(edges) - 1, 2):
        for x in _sampled(edges, y):
            cell, below, beside = features[y, x], features[y + 1, x], features[y, x + 1]
            across, along = across + int64(cell[_ACROSS]), along + int64(cell[_ALONG])
            detail_across += _shared_detail(_curve_across(cell), _curve_across(below))
            detail_along += _shared_detail(int64(cell[_BULGE]) - _NO_BULGE, int64(beside[_BULGE]) - _NO_BULGE)
    return across, along, detail_across, detail_along


@kernel
def _oddness(bgr: np.ndarray, cell: np.ndarray, brightness: float, warmth: float, rough: bool) -> int:
    """Flags for a cell that is not wood. Defects are darker than wood, so only a light cell counts as covered."""
    b, g, r = int64(bgr[0]), int64(bgr[1]), int64(bgr[2])
    palest, warmest = min(_PALE_SHARE * warmth, warmth - _PALER), warmth + _WARMER
    blank = rough & (cell[_ACROSS] | cell[_ALONG] == 0) & (2 * g > brightness) & (max(b, g, r) < _CLIPPED_LEVEL)
    off_colour = (g > brightness) & ((r - b < palest * r) | (r - b > warmest * r))
    return _FOREIGN * (max(b, g) > _FOREIGN_RATIO * r + _FOREIGN_LEVELS) | _COVERED * (blank | off_colour)


@kernel
def _odd_shares(
    colour: np.ndarray, features: np.ndarray, edges: np.ndarray, brightness: float, warmth: float, rough: bool
) -> tuple[float, float, float]:
    """The shares of the face that are white, foreign and covered."""
    white_level = _WHITE_LEVEL if warmth >= _WARM else _CLIPPED_LEVEL
    cells = white = foreign = covered = 0
    for y in range(0, len(edges), 2):
        for x in range(edges[y, 0] + _RIM_CELLS, edges[y, 1] - _RIM_CELLS, 4):
            cells += 1
            white += min(colour[y, x, 0], colour[y, x, 1], colour[y, x, 2]) >= white_level
            odd = _oddness(colour[y, x], features[y, x], brightness, warmth, rough)
            if odd:
                # Toward the middle, so that these stay on the face.
                far_y = min(y + _SOLID_ROWS, len(edges) - 1) if 2 * y < len(edges) else max(y - _SOLID_ROWS, 0)
                far_x = x + (_SOLID_COLUMNS if 2 * x < edges[y, 0] + edges[y, 1] else -_SOLID_COLUMNS)
                far_x = min(max(far_x, edges[y, 0]), edges[y, 1] - 1)
                for at in ((y, far_x), (far_y, x), (far_y, far_x)):
                    odd &= _oddness(colour[at], features[at], brightness, warmth, rough)
                foreign += odd & _FOREIGN != 0
                covered += odd & _COVERED != 0
    return white / max(cells, 1), foreign / max(cells, 1), covered / max(cells, 1)
