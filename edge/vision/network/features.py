"""Each cell's evidence as 24 numbers from 0 to 127: the cell network's input, in training and on the node alike.

The loops are shaped for LLVM to vectorise. Figures are first taken down each column of a cell, in bytes.
Four such bytes then read as one little-endian word a cell, and the results are packed four to a word.
"""

from collections.abc import Sequence

import numpy as np
from numpy import int32, uint8, uint16, uint32

from edge.compiled import kernel
from edge.vision.evidence import CELL_PX
from edge.vision.ops.grey import to_grey
from edge.vision.ops.susan import susan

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
# The rows of the scratch array. Five of figures along each column of pixels come first, and then five across.
_ACROSS_ROW, _PADDED_ROW, _DARKEST_ROW, _SUMS_ROW, _GREY_ROW = 5, 10, 11, 12, 13
_GREY_WORDS = 4  # of four features each. One word of colour and one of cube votes follow them.
_CELL_WORDS = len(FEATURES) // 4
_CELL_BYTES = 3 * CELL_PX  # in one row of BGR pixels


def pack_cubes(cubes: Sequence[np.ndarray]) -> np.ndarray:
    """The network's four cubes as one table of words, so that a cell costs one look-up."""
    if len(cubes) != CUBE_COUNT or any(len(cube) != 1 << CUBE_BITS for cube in cubes):
        raise ValueError(f"the cell network takes {CUBE_COUNT} cubes of {CUBE_BITS} bits")
    return (np.stack(cubes, axis=-1) >> 1).view(uint32).ravel()


def scratch_for(width_px: int) -> np.ndarray:
    """Working rows for `describe_cells`."""
    return np.zeros((_GREY_ROW + _GREY_WORDS, 3 * width_px + 64), uint16)


def features_of(pixels: np.ndarray, cubes: np.ndarray) -> np.ndarray:
    """All features of a picture whose sides are whole cells."""
    grey = to_grey(pixels)
    cells = (len(grey) // CELL_PX, grey.shape[1] // CELL_PX)
    colour, features = np.empty((*cells, 3), uint8), np.empty((*cells, len(FEATURES)), uint8)
    edges = susan(grey, np.empty_like(grey))
    describe_cells(pixels, grey, edges, cubes, scratch_for(grey.shape[1]), colour, features)
    return features


@kernel
def _excess(a: uint8, b: uint8) -> uint8:
    return uint8(max(a, b) - b)


@kernel
def _distance(a: uint8, b: uint8) -> uint8:
    return uint8(max(a, b) - min(a, b))


@kernel
def _add(a: uint8, b: uint8) -> uint8:
    return uint8(min(a, uint8(~b)) + b)  # saturating


@kernel
def _middle(a: uint8, b: uint8) -> uint8:
    return uint8(uint16(uint16(a) + uint16(b) + uint16(1)) >> uint16(1))


@kernel
def _sum4(word: uint32) -> int32:
    pairs = uint32((word & 0xFF00FF) + ((word >> 8) & 0xFF00FF))
    return int32((pairs & 0xFFFF) + (pairs >> 16))


@kernel
def _max4(word: uint32) -> int32:
    return int32(max(max(uint8(word), uint8(word >> 8)), max(uint8(word >> 16), uint8(word >> 24))))


@kernel
def _clip(value: int32) -> uint32:
    return uint32(min(max(int32(value), int32(0)), int32(127)))


@kernel
def _pack(a: int32, b: int32, c: int32, d: int32) -> uint32:
    return uint32(_clip(a) | _clip(b) << 8 | _clip(c) << 16 | _clip(d) << 24)


@kernel
def _along(grey: np.ndarray, out: np.ndarray) -> None:
    """Per column: the means of its upper, lower and middle pairs, its brightest pixel, and its gradient."""
    r0, r1, r2, r3 = grey[0], grey[1], grey[2], grey[3]
    upper, lower, inner, brightest, gradient = out[0], out[1], out[2], out[3], out[4]
    for x in range(len(r0)):
        a, b, c, d = r0[x], r1[x], r2[x], r3[x]
        upper[x], lower[x], inner[x] = _middle(a, b), _middle(c, d), _middle(b, c)
        brightest[x] = max(max(a, b), max(c, d))
        gradient[x] = _add(_add(_distance(a, b), _distance(b, c)), _distance(c, d))


@kernel
def _across(grey: np.ndarray, padded: np.ndarray, out: np.ndarray) -> None:
    """Per column, summed over its rows: how far it lies below or above both its neighbours, and its gradient."""
    width = grey.shape[1]
    narrow, medium, wide, ridge, gradient = out[0], out[1], out[2], out[3], out[4]
    for plane in range(5):
        out[plane, :width] = 0
    for y in range(CELL_PX):
        row = grey[y]
        for x in range(_REACH_PX):
            padded[x], padded[width + _REACH_PX + x] = row[0], row[width - 1]
        for x in range(width):
            padded[x + _REACH_PX] = row[x]
        for x in range(width):
            here = padded[x + 4]
            narrow[x] = _add(narrow[x], _excess(min(padded[x + 3], padded[x + 5]), here))
            medium[x] = _add(medium[x], _excess(min(padded[x + 2], padded[x + 6]), here))
            wide[x] = _add(wide[x], _excess(min(padded[x], padded[x + 8]), here))
            ridge[x] = _add(ridge[x], _excess(here, max(padded[x + 2], padded[x + 6])))
            gradient[x] = _add(gradient[x], _distance(padded[x + 3], padded[x + 4]))


@kernel
def _grey_words(columns: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    """The first sixteen features, from the columns' figures."""
    count = edges.shape[1]
    upper, lower, inner, brightest, along = columns[0], columns[1], columns[2], columns[3], columns[4]
    narrow, medium, wide, ridge, across = columns[5], columns[6], columns[7], columns[8], columns[9]
    profile, shape, lines, texture = out[0], out[1], out[2], out[3]
    for x in range(count):
        up, low = upper[x], lower[x]
        total = int32(_sum4(up) + _sum4(low))  # eight times the mean
        mean = int32((total + 4) >> 3)
        c0, c1 = (up & 255) + (low & 255), (up >> 8 & 255) + (low >> 8 & 255)
        c2, c3 = (up >> 16 & 255) + (low >> 16 & 255), (up >> 24) + (low >> 24)
        level = int32(((total + 2) >> 2) - 64)
        profile[x] = _pack(int32(c0) - level, int32(c1) - level, int32(c2) - level, int32(c3) - level)
        twist = int32(2 * _sum4(uint32((up & 0xFFFF) | (low & 0xFFFF0000))) - total)
        slope, bulge = int32(2 * _sum4(up) - total), int32(2 * _sum4(inner[x]) - total)
        shape[x] = _pack(64 + (slope >> 2), 64 + (bulge >> 2), 64 + (twist >> 1), _max4(brightest[x]) - mean)
    for x in range(count):
        lines[x] = _pack(_max4(narrow[x]), _max4(medium[x]) >> 1, _max4(wide[x]) >> 1, _max4(ridge[x]) >> 1)
    e0, e1, e2, e3 = edges[0], edges[1], edges[2], edges[3]
    for x in range(count):
        on_edge = _sum4(uint32(e0[x] + e1[x] + e2[x] + e3[x]))
        grey = (_sum4(upper[x]) + _sum4(lower[x])) >> 4
        texture[x] = _pack(_sum4(across[x]) >> 2, _sum4(along[x]) >> 2, on_edge * 7, grey)


@kernel
def _colour_columns(pixels: np.ndarray, sums: np.ndarray, darkest: np.ndarray) -> None:
    r0, r1, r2, r3 = pixels[0], pixels[1], pixels[2], pixels[3]
    for x in range(len(r0)):
        sums[x] = uint16(r0[x]) + uint16(r1[x]) + uint16(r2[x]) + uint16(r3[x])
        darkest[x] = min(min(r0[x], r1[x]), min(r2[x], r3[x]))
    # Now across: each byte with the same channel of the next three pixels. Only a cell's first pixel is read.
    for x in range(len(r0) - 9):
        sums[x] = uint16(sums[x] + sums[x + 3] + sums[x + 6] + sums[x + 9])
    for x in range(len(r0) - 9):
        darkest[x] = min(min(darkest[x], darkest[x + 3]), min(darkest[x + 6], darkest[x + 9]))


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
    """Fill `colour` and `features`, a row for each four rows of pixels."""
    count = colour.shape[1]
    rows = pixels.reshape(len(pixels), -1)
    columns, words, sums = scratch.view(uint8), scratch.view(uint32), scratch[_SUMS_ROW]
    darkest, grey_words = columns[_DARKEST_ROW], words[_GREY_ROW : _GREY_ROW + _GREY_WORDS]
    edge_words = edges.view(uint32)
    out = features.reshape(len(features), -1).view(uint32)
    for y in range(len(colour)):
        top, bottom = y * CELL_PX, (y + 1) * CELL_PX
        _along(grey[top:bottom], columns)
        _across(grey[top:bottom], columns[_PADDED_ROW], columns[_ACROSS_ROW:])
        _grey_words(words, edge_words[top:bottom], grey_words)
        _colour_columns(rows[top:bottom], sums, darkest)
        means, row = colour[y], out[y]
        for x in range(count):
            at, first_word = _CELL_BYTES * x, _CELL_WORDS * x
            blue, green, red = int32(sums[at]), int32(sums[at + 1]), int32(sums[at + 2])
            b, g, r = (blue + 8) >> 4, (green + 8) >> 4, (red + 8) >> 4
            means[x, 0], means[x, 1], means[x, 2] = b, g, r
            for word in range(_GREY_WORDS):
                row[first_word + word] = grey_words[word, x]
            row[first_word + _GREY_WORDS] = _pack(
                32 + (3 * (red - green) >> 6),
                24 + (3 * (green - blue) >> 6),
                r - int32(darkest[at + 2]),
                b - int32(darkest[at]),
            )
            row[first_word + _GREY_WORDS + 1] = cubes[uint32((r >> 2) << 12 | (g >> 2) << 6 | b >> 2)]
