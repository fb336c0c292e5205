"""Scans pieces that fit in one frame: the first frame that is exposed after each trigger."""

from collections import deque
from collections.abc import Sequence

from edge.scan.belt import Belt
from edge.scan.board_finder import Thumbnail, ended_by
from edge.scan.checks.frames import Motion, MotionCheck, sample_of
from edge.scan.events import Began, Ended, Event, Sensed, Unseen
from edge.scan.frame_intake import FrameIntake
from edge.scan.next_board import NextBoard
from edge.scan.optics.correction import Optics
from edge.scan.settings import CameraSettings
from edge.scan.stitch import PlacedFrame
from firmware_io.cameras.frame import Frame, half_exposure_ns

_MAX_TRIGGERS = 16


class TriggerMode:
    blind = False  # The belt between pieces need not be seen.

    def __init__(
        self, camera: CameraSettings, optics: Optics, belt: Belt, intake: FrameIntake, next_board: NextBoard
    ) -> None:
        self._travel, self._half_exposure_ns = camera.travel, half_exposure_ns(camera.exposure_us)
        self._optics, self._belt, self._intake, self._next_board = optics, belt, intake, next_board
        self._triggers_ns: deque[int] = deque(maxlen=_MAX_TRIGGERS)
        self._motion = MotionCheck()

    def trigger(self, now_ns: int) -> None:
        self._triggers_ns.append(now_ns)

    def advance(self, frames: Sequence[Frame], sensed: Sensed, now_ns: int) -> list[Event]:
        events: list[Event] = []
        triggers_ns = self._triggers_ns
        triggers_ns += (time_ns for time_ns, blocked in sensed.photocell if blocked)
        for frame in frames:
            position_mm = self._belt.guess(frame.time_ns)
            if self._motion.judge(sample_of(frame.pixels, self._travel), position_mm) is Motion.FROZEN:
                self._intake.count_frozen()
            elif triggers_ns and frame.time_ns - self._half_exposure_ns >= triggers_ns[0]:
                triggers_ns.popleft()
                events += self._inspect(frame, position_mm)
        while triggers_ns and now_ns - triggers_ns[0] > self._intake.timeout_ns:
            position_mm = self._belt.guess(triggers_ns.popleft())
            events.append(Began(position_mm, self._next_board.inspector))
            events.append(Ended(position_mm, position_mm, Unseen.CAMERA_FAULT))
        return events

    def flush(self) -> list[Event]:
        self._triggers_ns.clear()
        self._motion = MotionCheck()
        return []

    def lose_belt(self) -> None:
        self._motion = MotionCheck()

    def _inspect(self, frame: Frame, position_mm: float) -> tuple[Began, Ended]:
        optics, inspector, along_mm = self._optics, self._next_board.inspector, self._optics.mm_per_px[1]
        half_view_mm = optics.height(frame.pixels, self._next_board.thickness_mm(position_mm)) * along_mm / 2
        thickness_mm = self._next_board.thickness_mm(position_mm - half_view_mm)
        placed = PlacedFrame(frame.pixels, 0, optics.height(frame.pixels, thickness_mm))
        pixels = optics.rows(frame.pixels, placed.top_row, placed.end_row, thickness_mm)
        thumbnail = Thumbnail(optics.mm_per_px)
        thumbnail.add(pixels)
        top_mm = position_mm + placed.top_row * along_mm
        ended = ended_by(inspector, inspector.inspect(pixels), top_mm, along_mm, thumbnail)
        ended = ended._replace(thickness_mm=thickness_mm if optics.calibration else None)
        return Began(ended.lead_mm, inspector), ended
