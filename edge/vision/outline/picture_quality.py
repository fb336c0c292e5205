"""Whether a picture can be trusted: lit, sharp, in colour, and of a surface like the one that was taught."""

from collections.abc import Iterator

import numpy as np
from numba import int64

from edge.board import Status
from edge.compiled import kernel
from edge.recipe.surface import Surface, SurfaceStats
from edge.vision.evidence import CELL_MM, CELL_PX
from edge.vision.network.features import FEATURES
from edge.vision.outline.edges import Outline

# A board is judged stretch by stretch, so that good wood elsewhere cannot hide one bad frame.
_STRETCH_ROWS = round(150 / CELL_MM[1])
_COLUMNS, _BULGE, _ACROSS, _ALONG = map(
    FEATURES.index, ("column_0", "bulge_along", "gradient_across", "gradient_along")
)
_FIGURES = len(SurfaceStats._fields)
_MAX_WHITE, _MAX_BURNT, _MAX_FOREIGN, _MIN_TINTED = 0.01, 0.4, 0.02, 0.2  # shares of a stretch


def stretches(colour: np.ndarray, features: np.ndarray, outline: Outline) -> Iterator[SurfaceStats]:
    top, bottom = int(outline.box[1]) // CELL_PX, -(-int(outline.box[3]) // CELL_PX)
    return map(SurfaceStats._make, _measure(colour, features, outline.edges, top, bottom).tolist())


def doubt(stretch: SurfaceStats, surface: Surface) -> Status:
    if stretch.white > _MAX_WHITE or stretch.burnt > _MAX_BURNT:
        return Status.GLARE
    if stretch.brightness < surface.min_brightness:
        return Status.TOO_DARK
    if stretch.tinted < _MIN_TINTED:
        return Status.NO_COLOUR
    if stretch.foreign > _MAX_FOREIGN or not surface.has_colour_of(stretch):
        return Status.UNKNOWN_SURFACE
    if not surface.has_detail_of(stretch):
        return Status.BLURRED
    return Status.OK if surface.has_texture_of(stretch) else Status.UNKNOWN_SURFACE


@kernel
def _curve(cell: np.ndarray) -> int:
    return int64(cell[_COLUMNS]) - int64(cell[_COLUMNS + 1]) - int64(cell[_COLUMNS + 2]) + int64(cell[_COLUMNS + 3])


@kernel
def _covered_share(colour: np.ndarray, features: np.ndarray, edges: np.ndarray, green: float, warmth: float) -> float:
    """Of cells with no grain at all, or light and far from the stretch's `warmth`. Defects are darker than wood."""
    palest, warmest = min(0.3 * warmth, warmth - 0.15), warmth + 0.25
    cells = covered = 0
    for y in range(0, len(edges), 3):
        for x in range(edges[y, 0] + 2, edges[y, 1] - 3, 4):
            b, g, r = int64(colour[y, x, 0]), int64(colour[y, x, 1]), int64(colour[y, x, 2])
            blank = (features[y, x, _ACROSS] | features[y, x, _ALONG] == 0) & (g > 0.5 * green) & (r < 250)
            cells, covered = cells + 1, covered + (blank | (g > green) & ((r - b < palest * r) | (r - b > warmest * r)))
    return covered / max(cells, 1)


@kernel
def _measure(colour: np.ndarray, features: np.ndarray, edges: np.ndarray, top: int, bottom: int) -> np.ndarray:
    count = max(round((bottom - top) / _STRETCH_ROWS), 1)
    out = np.zeros((count, _FIGURES))
    for n in range(count):
        cells = blue = green = red = across = along = detail_across = detail_along = 0
        white = burnt = foreign = tinted = 0
        start, stop = top + n * (bottom - top) // count, top + (n + 1) * (bottom - top) // count
        for y in range(start, stop - 1, 2):
            for x in range(edges[y, 0] + 2, edges[y, 1] - 3, 2):
                b, g, r = int64(colour[y, x, 0]), int64(colour[y, x, 1]), int64(colour[y, x, 2])
                cell = features[y, x]
                cells, blue, green, red = cells + 1, blue + b, green + g, red + r
                across, along = across + int64(cell[_ACROSS]), along + int64(cell[_ALONG])
                # Fine detail that goes on into the next cell is the wood's. A camera's noise cancels out.
                detail_across += min(max(_curve(cell) * _curve(features[y + 1, x]), -50), 50)
                detail_along += min(max((int64(cell[_BULGE]) - 64) * (int64(features[y, x + 1, _BULGE]) - 64), -50), 50)
                white += min(b, g, r) >= 235
                burnt += min(g, r) >= 252
                foreign += 4 * max(b, g) > 5 * r + 80
                tinted += max(b, g, r) - min(b, g, r) > 3
        cells, red, level = max(cells, 1), max(red, 1), max(green, 1) / max(cells, 1) / 100
        out[n, :4] = green / cells, (red - blue) / red, green / red, across / cells / level
        out[n, 4] = across / max(along, 1)
        out[n, 5:7] = np.sqrt(max(detail_across, 0) / cells) / level, np.sqrt(max(detail_along, 0) / cells) / level
        out[n, 7:11] = white / cells, burnt / cells, foreign / cells, tinted / cells
        out[n, 11] = _covered_share(colour[start:stop], features[start:stop], edges[start:stop], out[n, 0], out[n, 1])
    return out
