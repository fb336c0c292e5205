"""Measures each camera's place along the belt, from one board that passes them all."""

from collections.abc import Mapping

from edge.board import Face
from edge.commission.calibrate.travel import TravelGauge
from edge.errors import InputError
from edge.faces import LENGTH_SLACK_MM
from edge.scan.belt import make_belt
from edge.scan.events import Sensed
from edge.scan.faces.scanner import belt_at
from edge.scan.optics.correction import load_optics
from edge.scan.settings import BeltSettings, CameraSettings


class OffsetGauge:
    def __init__(self, cameras: Mapping[Face, CameraSettings], belt: BeltSettings) -> None:
        self._belt = make_belt(belt)
        self._gauges = {
            face: TravelGauge(load_optics(camera), belt_at(face, camera, belt).thickness_mm)
            for face, camera in cameras.items()
        }

    @property
    def done(self) -> bool:
        return all(gauge.done for gauge in self._gauges.values())

    def look(self, sensed: Sensed) -> None:
        if sensed.belt_fault:
            raise InputError(sensed.belt_fault)
        for reading in sensed.positions:
            self._belt.add(*reading)
        for face, own in sensed.by_camera.items():
            gauge = self._gauges[face]
            for frame in own.frames:
                gauge.look(frame.pixels, self._belt.guess(frame.time_ns), self._belt.speed_mm_s(frame.time_ns))
            if own.camera_fault and not gauge.done:
                raise InputError(f"{face}: {own.camera_fault}")

    def offsets_mm(self) -> dict[Face, float]:
        """Of every camera but the top one."""
        if missing := [face for face, gauge in self._gauges.items() if not gauge.done]:
            raise InputError(f"the {missing[0]} camera saw no whole board; run one right through, and check `travel`")
        ends_mm = {face: gauge.ends_mm() for face, gauge in self._gauges.items()}
        shifts_mm = {face: ends - ends_mm[Face.TOP] for face, ends in ends_mm.items() if face is not Face.TOP}
        for face, (of_lead, of_tail) in shifts_mm.items():
            if (apart_mm := abs(of_lead - of_tail)) > LENGTH_SLACK_MM:
                raise InputError(
                    f"the {face} camera's length differs from the top's by {apart_mm:.0f} mm; "
                    "use a board with square ends, and check that it does not slip"
                )
        return {face: float(shifts.mean()) for face, shifts in shifts_mm.items()}
