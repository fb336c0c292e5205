"""A conveyor with cameras for other faces than the top. Each has its own place, its own frames and its own faults."""

from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from edge.board import Face, Scale
from edge.scan.events import Sensed
from edge.scan.settings import CameraSettings
from edge.simulator.conveyor import RUN_UP_MM, BeltSpan, Conveyor

USUAL_OFFSETS_MM = {Face.BOTTOM: 500.0, Face.LEFT: 250.0, Face.RIGHT: 250.0}
_THROUGH_A_GAP = {"frames_per_s": 60.0, "view_mm": 110.0}  # the bottom's short strip


class FacesConveyor(Conveyor):
    """It is the top's conveyor, and drives one more for each other camera."""

    def __init__(
        self, mm_per_px: Scale, speed_mm_s: float, offsets_mm: Mapping[Face, float], start_ns: int = 0
    ) -> None:
        super().__init__(mm_per_px, speed_mm_s, start_ns=start_ns)
        self.offsets_mm = {Face.TOP: 0.0, **offsets_mm}
        self.first_camera_mm = -min(self.offsets_mm.values())  # before the top's
        self.belt = replace(self.belt, photocell_mm=self.belt.photocell_mm + self.first_camera_mm)
        self.others = {
            face: Conveyor(mm_per_px, speed_mm_s, start_ns=start_ns, **_THROUGH_A_GAP if face is Face.BOTTOM else {})
            for face in offsets_mm
        }

    @property
    def other_cameras(self) -> dict[Face, CameraSettings]:
        return {face: replace(other.camera, offset_mm=self.offsets_mm[face]) for face, other in self.others.items()}

    def lay_board(
        self, bgr: np.ndarray, others: Mapping[Face, np.ndarray], gap_mm: float = 400.0, lead_mm: float | None = None
    ) -> dict[Face, BeltSpan]:
        """The wood of all faces begins at one place. Each span is where its own camera meets it."""
        if others and lead_mm is None:
            gap_mm = max(gap_mm, self.position_mm + RUN_UP_MM + self.first_camera_mm - self.end_mm)
            for face, other in self.others.items():
                # A longer picture may have all of its extra belt before the wood.
                extra_mm = max(len(others[face]) - len(bgr), 0) * self._along_mm
                end_mm = other.end_mm - self.offsets_mm[face] + other.least_gap_mm(others[face])
                gap_mm = max(gap_mm, end_mm + extra_mm - self.end_mm)
        spans = {Face.TOP: self.lay(bgr, gap_mm, lead_mm)}
        for face, other in self.others.items():
            spans[face] = other.lay(others[face], lead_mm=spans[Face.TOP].lead_mm + self.offsets_mm[face], on_grid=True)
        return spans

    def take_board_off(self, spans: Mapping[Face, BeltSpan]) -> None:
        for face, span in spans.items():
            self.others.get(face, self).take_off(span)

    def poll(self, now_ns: int) -> Sensed:
        for other in self.others.values():
            other.speed_mm_s = self.speed_mm_s
        return super().poll(now_ns)._replace(other_cameras={f: other.poll(now_ns) for f, other in self.others.items()})
