"""Each cell's evidence as 24 numbers from 0 to 127: the cell network's input, in training and on the node alike.

Eight cells are described at a time, as vector code. Figures are first taken down each column of a cell, in bytes.
Four such bytes then read as one little-endian word a cell, and the results are packed four to a word.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from operator import add

import numpy as np
from numpy import uint8, uint32

from edge.compiled import kernel
from edge.vision.evidence import CELL_PX
from edge.vision.ops.grey import to_grey
from edge.vision.ops.susan import susan
from edge.vision.ops.vector_code import I8, I16, I32, I64, Array, Code, Lanes, joined, vector_code

FEATURES = (
    *("column_0", "column_1", "column_2", "column_3"),
    *("slope_along", "bulge_along", "twist", "brightest"),
    *("valley_1px", "valley_2px", "valley_4px", "ridge_2px"),
    *("gradient_across", "gradient_along", "susan", "grey"),
    *("red_green", "green_blue", "darkest_red", "darkest_blue"),
    *("cube_0", "cube_1", "cube_2", "cube_3"),
)
CUBE_COUNT, CUBE_BITS = 4, 6
_REACH_PX = 4  # the widest valley's
_CELLS = 8  # in a vector
_PIXELS = _CELLS * CELL_PX


def pack_cubes(cubes: Sequence[np.ndarray]) -> np.ndarray:
    """The network's four cubes as one table of words, so that a cell costs one look-up."""
    if len(cubes) != CUBE_COUNT or any(len(cube) != 1 << CUBE_BITS for cube in cubes):
        raise ValueError(f"the cell network takes {CUBE_COUNT} cubes of {CUBE_BITS} bits")
    return (np.stack(cubes, axis=-1) >> 1).view(uint32).ravel()


def scratch_for(width_px: int) -> np.ndarray:
    """Working rows for `describe_cells`."""
    return np.zeros((CELL_PX, width_px + 2 * _REACH_PX), uint8)


def features_of(pixels: np.ndarray, cubes: np.ndarray) -> np.ndarray:
    """All features of a picture whose sides are whole cells."""
    grey, columns = to_grey(pixels), pixels.shape[1] // CELL_PX
    pixels, edges = np.ascontiguousarray(pixels), susan(grey, np.empty_like(grey))
    if columns < _CELLS:
        pixels, grey, edges = (each.take(range(_PIXELS), axis=1, mode="clip") for each in (pixels, grey, edges))
    cells = (len(grey) // CELL_PX, max(columns, _CELLS))
    colour, features = np.empty((*cells, 3), uint8), np.empty((*cells, len(FEATURES)), uint8)
    describe_cells(pixels, grey, edges, cubes, scratch_for(cells[1] * CELL_PX), colour, features)
    return np.ascontiguousarray(features[:, :columns])


def _distance(a: Lanes, b: Lanes) -> Lanes:
    return a.most(b) - a.least(b)


def _middle(a: Lanes, b: Lanes) -> Lanes:
    return (a.to(I16) + b.to(I16) + 1 >> 1).to(I8)


def _sum_of_halves(halves: Lanes) -> Lanes:
    words = halves.view(I32)
    return (words + (words >> 16)) & 0xFFFF


def _sum4(columns: Lanes) -> Lanes:
    halves = columns.view(I16)
    return _sum_of_halves((halves & 0xFF) + (halves >> 8))


def _of4(columns: Lanes, pick: Callable[[Lanes, Lanes], Lanes] = Lanes.most) -> Lanes:
    for bits in (16, 8):
        columns = pick(columns, (columns.view(I32) >> bits).view(I8))
    return columns.view(I32) & 0xFF


def _pack(*figures: Lanes) -> Lanes:
    a, b, c, d = (figure.most(0).least(127) for figure in figures)
    return a | b << 8 | c << 16 | d << 24


def _grey_words(rows: list[dict[int, Lanes]], edges: list[Lanes]) -> list[Lanes]:
    """The first sixteen features. Each of the `rows` holds its grey levels, moved across by several distances."""

    def down_columns(figure: Callable[[dict[int, Lanes]], Lanes]) -> Lanes:
        return reduce(Lanes.capped_sum, map(figure, rows))

    def valley(reach: int) -> Lanes:
        return _of4(down_columns(lambda row: row[-reach].least(row[reach]).excess_over(row[0])))

    levels = [row[0] for row in rows]
    upper, inner, lower = (_middle(a, b) for a, b in pairwise(levels))
    upper_sum = _sum4(upper)
    total = upper_sum + _sum4(lower)  # eight times the mean
    # A cell's even and its odd columns, each in half a word.
    even, odd = (upper.view(I16) & 0xFF) + (lower.view(I16) & 0xFF), (upper.view(I16) >> 8) + (lower.view(I16) >> 8)
    level = total + 2 >> 2
    even, odd = ((each + 64).excess_over((level | level << 16).view(I16)).least(127) for each in (even, odd))
    crossed = (upper.view(I32) & 0xFFFF | lower.view(I32) & ~0xFFFF).view(I8)
    slope, bulge, twist = (part + part - total for part in (upper_sum, _sum4(inner), _sum4(crossed)))
    brightest = _of4(reduce(Lanes.most, levels)) - (total + 4 >> 3)
    ridge = _of4(down_columns(lambda row: row[0].excess_over(row[-2].most(row[2]))))
    across = _sum4(down_columns(lambda row: _distance(row[-1], row[0])))
    along = _sum4(reduce(Lanes.capped_sum, (_distance(a, b) for a, b in pairwise(levels))))
    on_edge = _sum4(reduce(add, edges))
    return [
        (even | odd << 8).view(I32),
        _pack((slope >> 2) + 64, (bulge >> 2) + 64, (twist >> 1) + 64, brightest),
        _pack(valley(1), valley(2) >> 1, valley(4) >> 1, ridge >> 1),
        _pack(across >> 2, along >> 2, (on_edge << 3) - on_edge, total >> 4),
    ]


def _colour_words(rows: list[Lanes], cubes: Array) -> tuple[list[Lanes], Lanes]:
    """The last eight features, and the cells' mean colours."""
    sums, darkest = reduce(add, (row.to(I16) for row in rows)), reduce(Lanes.least, rows)
    pairs = (sums[channel::3].view(I32) for channel in range(3))
    blue, green, red = (_sum_of_halves(each[0::2] + each[1::2]) for each in pairs)
    b, g, r = (each + 8 >> 4 for each in (blue, green, red))
    code, places = b.code, (r >> 2 << 2 * CUBE_BITS | g >> 2 << CUBE_BITS | b >> 2).value
    votes = [
        code.lanes(I32, 1, cubes.address, (code.zext(code.extract_element(places, I32(n)), I64), 4))
        for n in range(_CELLS)
    ]
    colour = _pack(
        ((red - green) * 3 >> 6) + 32,
        ((green - blue) * 3 >> 6) + 24,
        r - _of4(darkest[2::3], Lanes.least),
        b - _of4(darkest[0::3], Lanes.least),
    )
    means = (b | g << 8 | r << 16).view(I8)[[n for n in range(4 * _CELLS) if n % 4 < 3]]
    return [colour, joined(votes)], means


@vector_code
def _describe(
    code: Code, pixels: Array, grey: Array, edges: Array, cubes: Array, padded: Array, colour: Array, features: Array
) -> None:
    width = grey.shape[1]
    for y in code.each(I64(0), colour.shape[0]):
        ys = [code.add(code.mul(y, I64(CELL_PX)), I64(n)) for n in range(CELL_PX)]
        for n, row in enumerate(ys):
            source, target = (grey.address, (row, grey.row_bytes)), (padded.address, (n, padded.row_bytes))
            for x in code.each_vector(width, _PIXELS):
                code.lanes(I8, _PIXELS, *source, x).write(*target, x, _REACH_PX)
            code.lanes(I8, 1, *source)[[0] * _REACH_PX].write(*target)
            code.lanes(I8, 1, *source, width, -1)[[0] * _REACH_PX].write(*target, width, _REACH_PX)
        for cell in code.each_vector(colour.shape[1], _CELLS):
            x = code.mul(cell, I64(CELL_PX))
            greys = [
                {
                    by: code.lanes(I8, _PIXELS, padded.address, (n, padded.row_bytes), x, _REACH_PX + by)
                    for by in (-4, -2, -1, 0, 1, 2, 4)
                }
                for n in range(CELL_PX)
            ]
            words = _grey_words(
                greys, [code.lanes(I8, _PIXELS, edges.address, (row, edges.row_bytes), x) for row in ys]
            )
            bgr = [code.lanes(I8, 3 * _PIXELS, pixels.address, (row, pixels.row_bytes), (x, 3)) for row in ys]
            last_words, means = _colour_words(bgr, cubes)
            means.write(colour.address, (y, colour.row_bytes), (cell, 3))
            # Two words at a time, since a processor has cheap shuffles for those.
            words += last_words
            doubles = [
                joined(words[n : n + 2])[[k // 2 + k % 2 * _CELLS for k in range(2 * _CELLS)]].view(I64)
                for n in (0, 2, 4)
            ]
            in_cells = joined([*doubles, doubles[0]])[[k // 3 + k % 3 * _CELLS for k in range(3 * _CELLS)]]
            in_cells.write(features.address, (y, features.row_bytes), (cell, len(FEATURES)))


@kernel
def describe_cells(
    pixels: np.ndarray,
    grey: np.ndarray,
    edges: np.ndarray,
    cubes: np.ndarray,
    scratch: np.ndarray,
    colour: np.ndarray,
    features: np.ndarray,
) -> None:
    """Fill `colour` and `features`, a row for four rows of pixels. All are contiguous, and 8 or more cells wide."""
    if len(colour):
        _describe((pixels, grey, edges, cubes, scratch, colour, features))
