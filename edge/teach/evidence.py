"""The evidence that a node would have of a picture, for teaching detectors on."""

import numpy as np

from edge.vision.evidence import CELL_PX, PIXEL_MM, Evidence
from edge.vision.strip_pipeline import StripPipeline


def evidence_of(bgr: np.ndarray, all_wood: bool = False) -> Evidence:
    """Of a picture at the working scale. Its last rows and columns may be padding."""
    canvas = StripPipeline(PIXEL_MM, {})
    canvas.begin(bgr.shape[1])
    canvas.add(bgr, ended=True)
    if all_wood or canvas.outline() is None:
        canvas.face[:] = 0
        canvas.face[:, : bgr.shape[1] // CELL_PX] = all_wood
    return canvas.evidence()


def at_cells(pixels: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The pixel at the middle of each cell."""
    padded = np.pad(pixels, [(0, count * CELL_PX) for count in cells.shape])
    return padded[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX][: len(cells), : cells.shape[1]]
