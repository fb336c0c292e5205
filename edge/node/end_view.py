"""Lets a node look at end faces, where it finds the pith for the next node and plans no cuts."""

import numpy as np

from edge.board import Defect, Inspection, Scale
from edge.vision.end_face.pith import find_pith


class EndInspector:
    """Stands in for an `Inspector` in trigger mode. "Along" is then down the end face, so length is thickness."""

    def __init__(self, mm_per_px: Scale) -> None:
        self._mm_per_px = mm_per_px

    def inspect(self, bgr: np.ndarray) -> Inspection:
        end = find_pith(bgr, self._mm_per_px)
        pith = (Defect("pith", end.pith_mm + end.pith_mm, 0, 1),) if end.pith_mm else ()
        return Inspection(end.status, pith, end.thickness_mm, end.width_mm, end.board_px, looked_for=("pith",))

    def take_picture(self, found: Inspection) -> None:
        """An end face has no working picture."""

    def warm_up(self) -> None:
        rows, columns = np.indices((round(60 / self._mm_per_px[1]), round(120 / self._mm_per_px[0])))
        rings = 0.85 + 0.15 * np.sin(
            np.hypot((rows - rows.mean()) * self._mm_per_px[1], (columns - columns.mean()) * self._mm_per_px[0])
        )
        self.inspect(np.pad((rings[..., None] * (120, 180, 210)).astype(np.uint8), ((20, 20), (20, 20), (0, 0))))
