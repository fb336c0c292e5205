"""What is measured of a patch that may be rot: Jabo's Table 8, then its contrast and texture.

Table 8 alone cannot tell rot from stain or figure. A stain only tints the grain, which runs on through it;
rot breaks the grain up, so that the wood varies along it too.
"""

import cv2
import numpy as np
from numpy import int16, uint16

from edge.compiled import kernel
from edge.vision.detectors.patches import MAJORITY, Patch, grown
from edge.vision.evidence import CELL_PX, Evidence

_TEXTURES = ("along_1", "along_3", "across_1", "across_3", "twist_1", "twist_2", "hue_along", "hue_across", "rough")
MEASURES = (
    *("votes", "area", "length", "width", "brown_share", "grey_share"),
    *("fill", "slimness", "at_edge", "clear_share", "speckle", "speckle_to_clear"),
    *("brightness", "redness", "yellowness", "darker", "redder", "yellower"),
    *_TEXTURES,
    *(f"{name}_to_clear" for name in _TEXTURES),
    "along_to_across",
)
MARGIN_CELLS = (4, 16)  # the clear wood that a patch is compared with: rows, columns
_ROUGH_STEP = 0.06  # A step in brightness over this share of it counts as rough.
_MAX_LIGHT_STEP, _MAX_HUE_STEP = 0.3, 0.15  # Steps are capped, or one knot would outweigh the rest.
_DARK_NOISE = 128  # added to a cell's summed brightness, so that noise in the dark is not taken for speckle


def speckle(grey: np.ndarray) -> np.ndarray:
    """Per cell, how much the picture varies in the direction where it varies least, in 1/1000 of its brightness.

    Grain and saw marks are lines, and are smooth in some direction. Crumbling wood is smooth in none.
    """
    out = np.empty((len(grey) // CELL_PX, grey.shape[1] // CELL_PX), np.uint8)
    _speckle(cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REPLICATE), out)
    return cv2.blur(out, (3, 3))


def measure(evidence: Evidence, patch: Patch, votes: np.ndarray, grey_dense: np.ndarray | None) -> np.ndarray:
    """`MEASURES` of a patch. `votes` cover the picture; `grey_dense` covers the patch's cells."""
    rows, columns = near = grown(patch.cells, *MARGIN_CELLS)
    grey = evidence.grey[rows.start * CELL_PX : rows.stop * CELL_PX, columns.start * CELL_PX : columns.stop * CELL_PX]
    colour, face, votes = (np.ascontiguousarray(plane[near]) for plane in (evidence.colour, evidence.face, votes))
    corner = (patch.cells[0].start - rows.start, patch.cells[1].start - columns.start)
    grey_cells = 0 if grey_dense is None else int(np.count_nonzero(grey_dense & patch.inside))
    return _measure(colour, face, votes, speckle(grey), patch.inside, corner, grey_cells)


@kernel
def _speckle(padded: np.ndarray, out: np.ndarray) -> None:
    sums = np.empty((5, padded.shape[1] - 2), uint16)
    across, along, falling, rising, light = sums[0], sums[1], sums[2], sums[3], sums[4]
    for cell_y in range(len(out)):
        sums[:] = 0
        for y in range(cell_y * CELL_PX, (cell_y + 1) * CELL_PX):
            above, row, below = padded[y], padded[y + 1], padded[y + 2]
            for x in range(len(light)):
                across[x] += abs(int16(int16(row[x]) - int16(row[x + 2])))
                along[x] += abs(int16(int16(above[x + 1]) - int16(below[x + 1])))
                light[x] += row[x + 1]
            for x in range(len(light)):
                falling[x] += abs(int16(int16(above[x]) - int16(below[x + 2])))
                rising[x] += abs(int16(int16(above[x + 2]) - int16(below[x])))
        for x in range(out.shape[1]):
            least = min(_cell(across, x), _cell(along, x), _cell(falling, x), _cell(rising, x))
            out[cell_y, x] = min(np.float32(1000 * least) / np.float32(_cell(light, x) + _DARK_NOISE), 255)


@kernel
def _cell(columns: np.ndarray, x: int) -> np.int32:
    return np.int32(columns[4 * x] + columns[4 * x + 1] + columns[4 * x + 2] + columns[4 * x + 3])


@kernel
def _measure(
    colour: np.ndarray,
    face: np.ndarray,
    votes: np.ndarray,
    speckles: np.ndarray,
    inside: np.ndarray,
    corner: tuple[int, int],
    grey_cells: int,
) -> np.ndarray:
    height, width = face.shape
    zone = np.full(face.shape, -1, np.int8)  # 0 in the patch, 1 on clear wood
    light, hue = np.empty((2, height, width), np.float32)
    tones, cells = np.zeros((2, 5)), np.zeros(2)
    at_edge = 0
    for y in range(height):
        for x in range(width):
            blue, green, red = float(colour[y, x, 0]), colour[y, x, 1] + 1.0, float(colour[y, x, 2])
            light[y, x], hue[y, x] = green, (red - blue) / green
            row, column = y - corner[0], x - corner[1]
            own = 0 <= row < len(inside) and 0 <= column < inside.shape[1] and inside[row, column]
            if own or (face[y, x] and votes[y, x] <= MAJORITY):
                z = zone[y, x] = 0 if own else 1
                cells[z] += 1
                for n, tone in enumerate((blue, green, red, float(votes[y, x]), float(speckles[y, x]))):
                    tones[z, n] += tone
                at_edge += own and not (face[y, max(x - 1, 0)] and face[y, min(x + 1, width - 1)])

    textures, counted = np.zeros((2, len(_TEXTURES))), np.zeros(2)
    for y in range(1, height - 2):
        for x in range(1, width - 2):
            z = zone[y, x]
            # A border is no texture, so the cells all round must be in the same zone.
            if z >= 0 and zone[y - 1, x - 1] == zone[y - 1, x + 2] == zone[y + 2, x - 1] == zone[y + 2, x + 2] == z:
                here, sums = light[y, x], textures[z]
                steps = (
                    light[y + 1, x] - here,
                    light[y + 2, x] - light[y - 1, x],
                    light[y, x + 1] - here,
                    light[y, x + 2] - light[y, x - 1],
                    light[y + 1, x + 1] - light[y + 1, x] - light[y, x + 1] + here,
                    light[y + 2, x + 2] - light[y + 2, x - 1] - light[y - 1, x + 2] + light[y - 1, x - 1],
                )
                scale = np.float32(1) / here
                for n in range(6):
                    sums[n] += min(abs(steps[n]) * scale, _MAX_LIGHT_STEP)
                sums[6] += min(abs(hue[y + 2, x] - hue[y - 1, x]), _MAX_HUE_STEP)
                sums[7] += min(abs(hue[y, x + 2] - hue[y, x - 1]), _MAX_HUE_STEP)
                sums[8] += abs(steps[1]) * scale > _ROUGH_STEP
                counted[z] += 1

    area, (length, breadth) = cells[0], inside.shape
    mine, texture = tones[0] / area + 1e-3, textures[0] / max(counted[0], 1) + 1e-3
    # With no clear wood in view, the patch is compared with itself.
    clear = tones[1] / cells[1] + 1e-3 if cells[1] else mine
    usual = textures[1] / counted[1] + 1e-3 if counted[1] else texture
    change = mine / clear
    table_8 = (mine[3] * area / 255, area, float(length), float(breadth), mine[3] / 255, grey_cells / area)
    form = (area / inside.size, length / breadth, at_edge / length, cells[1] / cells.sum(), mine[4], change[4])
    tone = (mine[1], mine[2] / mine[1], mine[1] / mine[0], change[1], change[2] / change[1], change[1] / change[0])
    return np.concatenate((np.array(table_8 + form + tone), texture, texture / usual, texture[1:2] / texture[3]))
