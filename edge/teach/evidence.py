"""The evidence that a node would have of a picture, for teaching detectors on."""

import numpy as np

from edge.vision.evidence import CELL_PX, PIXEL_MM, Evidence
from edge.vision.outline.trace import Outline
from edge.vision.strip_pipeline import StripPipeline


def outline_of(bgr: np.ndarray, pipeline: StripPipeline) -> Outline | None:
    """Put a whole picture at the working scale through `pipeline`."""
    pipeline.begin(bgr.shape[1])
    pipeline.add(bgr, ended=True)
    return pipeline.outline()


def evidence_of(bgr: np.ndarray, all_wood: bool = False, pipeline: StripPipeline | None = None) -> Evidence:
    """Of a picture at the working scale. Its last rows and columns may be padding.

    Give a `pipeline` to have its networks run. The evidence then lasts only until its next picture.
    """
    pipeline = pipeline or StripPipeline(PIXEL_MM, {})
    if outline_of(bgr, pipeline) is None or all_wood:
        pipeline.face[:] = 0
        pipeline.face[:, : bgr.shape[1] // CELL_PX] = all_wood
    return pipeline.evidence()


def at_cells(pixels: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The pixel at the middle of each cell."""
    padded = np.pad(pixels, [(0, count * CELL_PX) for count in cells.shape])
    return padded[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX][: len(cells), : cells.shape[1]]
