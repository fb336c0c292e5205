"""How near each face lay to its camera, which sets its scale.

The top's distance follows from the thickness, which the edges give. An edge's follows from its place across the belt,
which the top gives. Neither is known when a board begins. So it is scanned as if it lay like the last one, and its
widths are corrected afterwards.
"""

from collections.abc import Mapping

from edge.board import MAX_THICKNESS_MM, Face, Inspection, Status
from edge.faces import widened
from edge.scan.events import Ended
from edge.scan.optics.correction import Optics
from edge.scan.settings import CameraSettings

_ROUNDS = 3  # Each leaves about a hundredth of the error.


class FaceDistances:
    """A face's height is how much nearer to its camera it lies than the calibration target did."""

    def __init__(self, cameras: Mapping[Face, CameraSettings], optics: Mapping[Face, Optics]) -> None:
        self._optics = optics
        self._targets_mm = {face: c.target_beside_mm for face, c in cameras.items() if c.target_beside_mm is not None}

    def heights_from(self, face: Face, found: Inspection, scale: float = 1.0) -> dict[Face, float]:
        """What one view tells of the other faces, if it is too narrow by `scale`."""
        if found.outline is not Status.OK or face is Face.BOTTOM:
            return {}
        if face.is_edge:
            return {Face.TOP: min(found.width_mm * scale, MAX_THICKNESS_MM)}
        left_mm, right_mm = map(self._optics[face].from_middle_mm, found.board_px[::2])
        if left_mm is None or right_mm is None:
            return {}
        beside_mm = {Face.LEFT: -left_mm * scale, Face.RIGHT: right_mm * scale}
        return {edge: beside_mm[edge] - target_mm for edge, target_mm in self._targets_mm.items()}

    def corrected(self, views: Mapping[Face, Ended]) -> dict[Face, Inspection]:
        """The inspections that the views have, each at its true scale."""
        found = {face: view.inspection for face, view in views.items() if view.inspection}
        scales = dict.fromkeys(found, 1.0)
        for _ in range(_ROUNDS):
            for face, each in found.items():
                for other, height_mm in self.heights_from(face, each, scales[face]).items():
                    if other in found and (assumed_mm := views[other].thickness_mm) is not None:
                        scales[other] = self._optics[other].scale_between(assumed_mm, height_mm)
        return {face: each if scales[face] == 1 else widened(each, scales[face]) for face, each in found.items()}
