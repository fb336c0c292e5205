"""Turns what the devices sense into boards. It has no clock, device or thread of its own."""

from edge.scan.belt import make_belt
from edge.scan.events import Event, Sensed
from edge.scan.frame_intake import FrameIntake
from edge.scan.next_board import NextBoard
from edge.scan.optics.correction import Optics
from edge.scan.settings import BeltSettings, CameraSettings
from edge.scan.stitch_mode import StitchMode
from edge.scan.trigger_mode import TriggerMode
from edge.vision.inspector import Inspector


class Scanner:
    """`faults` say why no board can be scanned now, and `warnings` what has drifted. Both clear themselves."""

    def __init__(self, camera: CameraSettings, belt: BeltSettings, optics: Optics, inspector: Inspector) -> None:
        self.faults: dict[str, str] = {}
        self.speed_mm_s = 0.0
        self.intake = FrameIntake(camera, optics.calibration)
        self.next_board = NextBoard(inspector, belt.thickness_mm)
        self._belt = make_belt(belt)
        parts = optics, self._belt, self.intake, self.next_board
        self._mode = TriggerMode(camera, *parts) if camera.mode == "trigger" else StitchMode(camera, belt, *parts)

    @property
    def warnings(self) -> dict[str, str]:
        return self.intake.drift.warnings

    @property
    def stitching(self) -> StitchMode:
        assert isinstance(self._mode, StitchMode)
        return self._mode

    def position_mm(self, now_ns: int) -> float:
        return self._belt.guess(now_ns)

    def report_position(self, position_mm: float, now_ns: int) -> None:
        if not self._belt.add(now_ns, position_mm):
            self._mode.lose_belt()

    def trigger(self, now_ns: int) -> None:
        assert isinstance(self._mode, TriggerMode)
        self._mode.trigger(now_ns)

    def tail_at_photocell_mm(self, lead_mm: float) -> float | None:
        """Where the board in view ends, once the photocell has seen that."""
        return self._mode.tail_at_photocell_mm(lead_mm) if isinstance(self._mode, StitchMode) else None

    def flush(self) -> list[Event]:
        return self._mode.flush()

    def advance(self, sensed: Sensed, now_ns: int) -> list[Event]:
        for time_ns, position_mm in sensed.positions:
            self._belt.add(time_ns, position_mm)
        frames = [accepted for frame in sensed.frames if (accepted := self.intake.accept(frame, now_ns))]
        if belt_fault := sensed.belt_fault or self._belt.fault(now_ns):
            sensed = sensed._replace(belt_fault=belt_fault)
        events = self._mode.advance(frames, sensed, now_ns)
        self.speed_mm_s = self._belt.speed_mm_s(now_ns)
        silence = "the belt moves, but no fresh frames come" if self._mode.blind else ""
        faults = {"camera": sensed.camera_fault or silence, "belt": belt_fault}
        self.faults = {part: cause for part, cause in faults.items() if cause}
        return events
