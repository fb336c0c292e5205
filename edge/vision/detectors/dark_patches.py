"""Finds broad patches that are far darker than the board. It needs no teaching, so no strange one can pass."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.board import Box
from edge.compiled import kernel
from edge.vision.detectors.patches import cells_in_and_around
from edge.vision.evidence import CELL_MM, CELL_PX, Evidence

# Shares of the board's colour. Crayon is bright in one channel, and a shadow that leaves the wood in sight is paler.
_DARK_BGR = (0.55, 0.46, 0.58)
_SMALLEST = np.ones((round(14 / CELL_MM[1]) | 1, round(9 / CELL_MM[0]) | 1), np.uint8)  # broader than a stamp's strokes
_ROWS_APART, _COLUMNS_APART = 3, 5  # of the cells that give the board's colour


def dark_patches(evidence: Evidence, explained: Sequence[Box]) -> list[tuple[Box, float]]:
    """The box and area, in working pixels, of each one that lies outside the boxes that are `explained`."""
    dark = np.empty_like(evidence.face)
    if _mark_dark(evidence.colour, evidence.face, dark) < _SMALLEST.size:
        return []
    for x0, y0, x1, y1 in (np.maximum(box, 0).astype(int) // CELL_PX for box in explained):
        dark[y0 : y1 + 1, x0 : x1 + 1] = 0
    if cv2.countNonZero(dark) < _SMALLEST.size:
        return []
    cores = cv2.erode(dark, _SMALLEST, borderValue=(0,)).view(bool)
    if not cores.any():
        return []
    _, patches, stats, _ = cv2.connectedComponentsWithStats(dark)
    return [
        ((x * CELL_PX, y * CELL_PX, (x + across) * CELL_PX, (y + along) * CELL_PX), cells * CELL_PX**2)
        for x, y, across, along, cells in stats[np.unique(patches[cores])].tolist()
    ]


def brightness_share(evidence: Evidence, levels: np.ndarray, level: int, box: Box) -> float:
    """How bright the cells in `box` whose `levels` reach `level` are, as a share of the wood around them."""
    inner, outer = cells_in_and_around(box)
    green, face = evidence.colour[..., 1], evidence.face.view(bool)
    inside = green[inner][face[inner] & (levels[inner] >= level)]
    around = green[outer][face[outer] & (levels[outer] < level)]
    return float(inside.mean() / max(np.median(around), 1)) if len(inside) and len(around) else 0.0


@kernel
def _mark_dark(colour: np.ndarray, face: np.ndarray, dark: np.ndarray) -> int:
    """Fill `dark`, and count its cells."""
    blue = green = red = cells = 0.0
    for y in range(0, len(face), _ROWS_APART):
        for x in range(0, face.shape[1], _COLUMNS_APART):
            if face[y, x]:
                blue, green, red = blue + colour[y, x, 0], green + colour[y, x, 1], red + colour[y, x, 2]
                cells += 1
    cells = max(cells, 1.0)
    most_blue, most_green = np.uint8(_DARK_BGR[0] * blue / cells), np.uint8(_DARK_BGR[1] * green / cells)
    most_red = np.uint8(_DARK_BGR[2] * red / cells)
    flat, on_face, out, count = colour.reshape(-1), face.reshape(-1), dark.reshape(-1), 0
    for n in range(len(out)):
        out[n] = on_face[n] & (flat[3 * n] <= most_blue) & (flat[3 * n + 1] < most_green) & (flat[3 * n + 2] < most_red)
        count += out[n]
    return count
