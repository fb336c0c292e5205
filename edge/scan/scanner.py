"""Turns what the devices sense into boards. It has no clock, device or thread of its own."""

from collections import Counter, deque
from collections.abc import Callable

import numpy as np

from edge.board import MAX_LENGTH_MM, Status
from edge.scan.belt import Photocell, make_belt
from edge.scan.board_finder import BoardFinder, Thumbnail, ended_by
from edge.scan.checks.frames import FrameClock, Motion, MotionCheck, sample_of
from edge.scan.checks.slip import SlipCheck
from edge.scan.events import Began, Ended, Sensed, Unseen
from edge.scan.optics.correction import Optics
from edge.scan.optics.drift import DriftWatch
from edge.scan.settings import BeltSettings, CameraSettings
from edge.scan.stitch import Placed, Stitcher, Stretch
from edge.vision.inspector import Inspector
from edge.vision.outline.edges import wood_rows
from firmware_io.cameras.frame import Frame, half_exposure_ns

_PATIENCE_NS, _PATIENCE_PERIODS = 300_000_000, 6  # A frame is waited for until both have passed.
_SEAM_MM = 20  # Two frames may disagree by this much on where an end is.
_MAX_TRIGGERS = 16


class Scanner:
    """`thickness_at(position_mm)` gives the thickness of the next board from there on, if the controller has told it.

    `faults` say why no board can be scanned now, and `warnings` what has drifted; both clear themselves.
    """

    def __init__(
        self,
        camera: CameraSettings,
        belt: BeltSettings,
        optics: Optics,
        inspector: Inspector,
        thickness_at: Callable[[float], float | None] = lambda position_mm: None,
    ) -> None:
        self.faults: dict[str, str] = {}
        self.counters = Counter(dict.fromkeys(("frames", "frames_lost", "frames_stale", "frames_frozen"), 0))
        self.speed_mm_s = 0.0
        self.latest_frame: np.ndarray | None = None
        self._camera, self._settings, self._optics, self._thickness_at = camera, belt, optics, thickness_at
        self._along_mm = optics.mm_per_px[1]
        self._patience_ns = max(_PATIENCE_NS, _PATIENCE_PERIODS * camera.period_ns)
        self._belt = make_belt(belt)
        self._finder = BoardFinder(inspector, optics.mm_per_px, belt.longest_board_mm)
        self._clock = FrameClock(camera.period_ns)
        self._drift = DriftWatch(optics.calibration)
        self._thickness_mm = belt.thickness_mm
        self._stamp_ns: int | None = None
        self._triggers: deque[int] = deque(maxlen=_MAX_TRIGGERS)
        # These wait until the belt's position at their time can be told.
        self._frames: deque[Frame] = deque()
        self._beam: deque[tuple[int, bool]] = deque()
        self._photocell = Photocell()
        self._placed_ns = 0  # of the last frame placed, or of the fresh start; 0 until the next turn tells that
        self._start_afresh()

    @property
    def inspector(self) -> Inspector:
        """The one for boards that have yet to begin."""
        return self._finder.inspector

    @inspector.setter
    def inspector(self, inspector: Inspector) -> None:
        self._finder.inspector = inspector

    @property
    def warnings(self) -> dict[str, str]:
        return self._drift.warnings

    def position_mm(self, now_ns: int) -> float:
        return self._belt.guess(now_ns)

    def report_position(self, position_mm: float, now_ns: int) -> None:
        if not self._belt.add(now_ns, position_mm):
            self._lose_belt()

    def trigger(self, now_ns: int) -> None:
        self._triggers.append(now_ns)

    def flush(self) -> list[Ended]:
        self._finder.abandon(Unseen.FLUSHED)
        self._triggers.clear()
        self._start_afresh()
        return [event for event in self._events() if isinstance(event, Ended)]

    def advance(self, sensed: Sensed, now_ns: int) -> list[Began | Ended]:
        for time_ns, position_mm in sensed.positions:
            self._belt.add(time_ns, position_mm)
        for frame in sensed.frames:
            self._receive(frame, now_ns)
        self._beam += sensed.photocell
        belt_fault = sensed.belt_fault or self._belt.fault(now_ns)
        if self._camera.mode == "trigger":
            self._snap(now_ns)
        elif belt_fault:
            self._lose_belt()
        else:
            self._placed_ns = self._placed_ns or now_ns
            self._stitch(now_ns - self._belt.delay_ns)
            # A recording is never late: it waits for a busy machine.
            if sensed.camera_fault or not self._camera.is_recording:
                self._give_up(now_ns - self._belt.delay_ns - self._patience_ns)
        self.speed_mm_s = self._belt.speed_mm_s(now_ns)
        silence = "the belt moves, but no fresh frames come" if self._blind else ""
        faults = {"camera": sensed.camera_fault or silence, "belt": belt_fault}
        self.faults = {part: cause for part, cause in faults.items() if cause}
        return self._events()

    def _events(self) -> list[Began | Ended]:
        events, self._finder.events = self._finder.events, []
        return events

    def _start_afresh(self) -> None:
        self._stitcher: Stitcher | None = None
        self._motion, self._pace = MotionCheck(), SlipCheck(self._optics)
        self._placed_ns = 0
        self._blind: bool = False
        self._was_wood = False

    def _lose_belt(self) -> None:
        self._finder.abandon(Unseen.BELT_UNKNOWN)
        self._frames.clear()
        self._beam.clear()
        self._photocell = Photocell()
        self._start_afresh()

    def _receive(self, frame: Frame, now_ns: int) -> None:
        if self._stamp_ns is not None and frame.time_ns <= self._stamp_ns:
            self.counters["frames_frozen"] += 1
            return
        self._stamp_ns, self.latest_frame = frame.time_ns, frame.pixels
        self.counters["frames"] += 1
        self.counters["frames_stale"] += now_ns - frame.time_ns > self._patience_ns
        if not self._camera.external_trigger:
            time_ns, lost = self._clock.steady(frame.time_ns)
            self.counters["frames_lost"] += lost
            frame = Frame(frame.pixels, time_ns)
        self._drift.look(frame)
        self._frames.append(frame)

    def _row_at(self, time_ns: int, ahead_mm: float = 0.0) -> int | None:
        position_mm = self._belt.at(time_ns)
        return None if position_mm is None else round((position_mm + ahead_mm) / self._along_mm)

    def _stitch(self, until_ns: int) -> None:
        while self._beam and self._beam[0][0] <= until_ns:
            time_ns, blocked = self._beam.popleft()
            if (row := self._row_at(time_ns, self._settings.photocell_mm)) is not None:
                self._photocell.add(row, blocked)
        while self._frames and self._frames[0].time_ns <= until_ns:
            frame = self._frames.popleft()
            if (row := self._row_at(frame.time_ns)) is not None:
                self._place(frame, row)

    def _stitcher_at(self, row: int) -> Stitcher:
        if self._stitcher and abs(row - self._stitcher.next_row) * self._along_mm > MAX_LENGTH_MM:
            self._finder.abandon(Unseen.BELT_UNKNOWN)
            self._stitcher = None
        if self._stitcher is None:
            self._stitcher = Stitcher(row)
            self._finder.spoil(row, Status.END_NOT_SEEN)
        return self._stitcher

    def _place(self, frame: Frame, row: int) -> None:
        sample = sample_of(frame.pixels, self._camera.travel)
        motion = self._motion.judge(sample, row * self._along_mm)
        if motion is Motion.FROZEN:
            self.counters["frames_frozen"] += 1
            return
        placed = Placed(frame.pixels, row, self._optics.height(frame.pixels, self._thickness_mm))
        stitcher = self._stitcher_at(row if self._stitcher else placed.top_row)
        if motion is Motion.SLIPPED or (self._finder.busy and self._pace.is_wrong(placed, self._thickness_mm)):
            self._finder.spoil(stitcher.next_row, Unseen.BOARD_MOVED)
        none_lost = frame.time_ns - self._placed_ns < 1.5 * self._camera.period_ns
        reason = Unseen.CAMERA_FAULT if self._blind else Unseen.BELT_TOO_FAST if none_lost else Unseen.FRAMES_LOST
        self._placed_ns = frame.time_ns
        stretches = stitcher.place(placed)
        for stretch in stretches:
            self._read(stretch, reason)
        if stretches:
            self._blind = False
            if self._finder.busy:
                self._drift.add_moving(sample)

    def _give_up(self, time_ns: int) -> None:
        if time_ns > self._placed_ns and (row := self._row_at(time_ns)) is not None:
            for stretch in self._stitcher_at(row).give_up(row):
                self._blind = self._blind or stretch.frame is None
                self._read(stretch, Unseen.CAMERA_FAULT)

    def _read(self, stretch: Stretch, reason: Unseen) -> None:
        row, end_row, frame = stretch
        if frame is None:
            present = self._photocell.blocked(row, end_row - row)
            if not self._settings.photocell and reason is not Unseen.CAMERA_FAULT:
                present[:] = self._finder.busy  # so that one board gets one reason
            self._finder.unseen(row, present, reason)
            return
        while row < end_row:
            if not self._finder.busy:
                self._pace.forget()
                self._choose_thickness(row * self._along_mm)
            # A thicker board shows fewer rows than the frame was placed for.
            shown = frame._replace(height=self._optics.height(frame.pixels, self._thickness_mm))
            if row < shown.top_row or end_row > shown.end_row:
                self._finder.spoil(end_row, Unseen.FRAMES_LOST)
            pixels = self._rows(frame, row, end_row)
            wood = wood_rows(pixels)
            if row == stretch.first_row and wood[0] != self._was_wood:
                self._check_seam(frame, row, bool(wood[0]))
            count = self._finder.seen(row, pixels, wood, self._photocell.blocked(row, len(wood)))
            self._was_wood = bool(wood[count - 1]) if count else self._was_wood
            row += count

    def _rows(self, frame: Placed, first_row: int, end_row: int) -> np.ndarray:
        return self._optics.rows(
            frame.pixels, first_row - frame.middle_row, end_row - frame.middle_row, self._thickness_mm
        )

    def _choose_thickness(self, position_mm: float) -> None:
        told_mm = self._thickness_at(position_mm)
        self._thickness_mm = self._settings.thickness_mm if told_mm is None else told_mm
        self._finder.thickness_mm = self._thickness_mm if self._optics.calibration else None

    def _check_seam(self, frame: Placed, row: int, wood: bool) -> None:
        """An end that lies between two frames, and that the later one does not show, is a board put on or taken off."""
        first_row = row - round(_SEAM_MM / self._along_mm)
        if first_row >= frame.top_row and (wood_rows(self._rows(frame, first_row, row)) == wood).all():
            self._finder.spoil(row, Unseen.BOARD_MOVED)

    def _snap(self, now_ns: int) -> None:
        self._triggers += (time_ns for time_ns, blocked in self._beam if blocked)
        self._beam.clear()
        for frame in self._frames:
            sample = sample_of(frame.pixels, self._camera.travel)
            if self._motion.judge(sample, self._belt.guess(frame.time_ns)) is Motion.FROZEN:
                self.counters["frames_frozen"] += 1
            elif self._triggers and frame.time_ns - half_exposure_ns(self._camera.exposure_us) >= self._triggers[0]:
                self._triggers.popleft()
                self._inspect_frame(frame)
        self._frames.clear()
        while self._triggers and now_ns - self._triggers[0] > self._patience_ns:
            position_mm = self._belt.guess(self._triggers.popleft())
            self._finder.events += [
                Began(position_mm, self.inspector),
                Ended(position_mm, position_mm, Unseen.CAMERA_FAULT),
            ]

    def _inspect_frame(self, frame: Frame) -> None:
        position_mm = self._belt.guess(frame.time_ns)
        self._choose_thickness(position_mm - self._optics.height(frame.pixels, self._thickness_mm) * self._along_mm / 2)
        placed = Placed(frame.pixels, 0, self._optics.height(frame.pixels, self._thickness_mm))
        pixels, thumbnail = self._rows(placed, placed.top_row, placed.end_row), Thumbnail(self._optics.mm_per_px)
        thumbnail.add(pixels)
        inspector = self.inspector
        top_mm = position_mm + placed.top_row * self._along_mm
        ended = ended_by(inspector.inspect(pixels), top_mm, self._along_mm, thumbnail)
        self._finder.events += [Began(ended.lead_mm, inspector), ended._replace(thickness_mm=self._finder.thickness_mm)]
