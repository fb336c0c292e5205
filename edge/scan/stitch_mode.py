"""Scans a moving belt: gives each frame and each photocell edge its place, and notices what no frame showed."""

import math
from collections import deque
from collections.abc import Sequence

from edge.board import MAX_LENGTH_MM, Status
from edge.scan.belt import Belt, Photocell
from edge.scan.board_finder import BoardFinder
from edge.scan.checks.frames import Motion, MotionCheck, sample_of
from edge.scan.events import Event, Sensed, Unseen
from edge.scan.frame_intake import FrameIntake
from edge.scan.next_board import NextBoard
from edge.scan.optics.correction import Optics
from edge.scan.row_reader import RowReader
from edge.scan.settings import BeltSettings, CameraSettings
from edge.scan.stitch import Stitcher
from firmware_io.cameras.frame import Frame

_LOST_FRAME_PERIODS = 1.5  # A longer time between two frames means that one was lost.


class StitchMode:
    def __init__(
        self,
        camera: CameraSettings,
        settings: BeltSettings,
        optics: Optics,
        belt: Belt,
        intake: FrameIntake,
        next_board: NextBoard,
    ) -> None:
        self.blind = False  # The belt has moved on, and no frame has shown it.
        self._camera, self._belt, self._intake = camera, belt, intake
        self._is_recording = camera.is_recording
        self._photocell_mm, self._along_mm = settings.photocell_mm, optics.mm_per_px[1]
        self._reader = RowReader(settings, optics, next_board)
        # These two wait until the belt's position at their time is known.
        self._frames: deque[Frame] = deque()
        self._beam: deque[tuple[int, bool]] = deque()
        self._stitcher: Stitcher | None = None
        self._motion = MotionCheck()
        self._last_placed_ns = 0  # After a start: 0, and then the time of the first `advance`.

    @property
    def finder(self) -> BoardFinder:
        return self._reader.finder

    @property
    def read_to_mm(self) -> float:
        """All belt before this has been seen, or given up."""
        return self._stitcher.next_row * self._along_mm if self._stitcher else -math.inf

    @property
    def has_frames_waiting(self) -> bool:
        return bool(self._frames)

    def advance(self, frames: Sequence[Frame], sensed: Sensed, now_ns: int) -> list[Event]:
        self._frames += frames
        self._beam += sensed.photocell
        if sensed.belt_fault:
            self.lose_belt()
        else:
            self._last_placed_ns = self._last_placed_ns or now_ns
            self._place_until(now_ns - self._belt.delay_ns)
            # A recording's frames are late only when the machine is busy, and they always come.
            if sensed.camera_fault or not self._is_recording:
                self._give_up_before(now_ns - self._belt.delay_ns - self._intake.timeout_ns)
        return self._reader.take_events()

    def flush(self) -> list[Event]:
        """Belt that was run back to clear a jam is scanned again. Otherwise a board in view is followed to its end."""
        if self._stitcher and self._stitcher.has_run_back:
            self._start_afresh(Unseen.FLUSHED)
        return self._reader.take_events()

    def tail_at_photocell_mm(self, lead_mm: float) -> float | None:
        row = self._reader.photocell.next_clear_row(round(lead_mm / self._along_mm))
        return None if row is None else row * self._along_mm

    def spoil_board_in_view(self, reason: Unseen) -> None:
        if self._stitcher and self.finder.busy:
            self.finder.spoil(self._stitcher.next_row, reason)

    def lose_belt(self) -> None:
        self._frames.clear()
        self._beam.clear()
        self._reader.photocell = Photocell()
        self._start_afresh(Unseen.BELT_UNKNOWN)

    def _start_afresh(self, reason: Unseen) -> None:
        self._reader.break_off(reason)
        self.finder.last_lead_mm = -math.inf
        self._stitcher, self._motion = None, MotionCheck()
        self._last_placed_ns, self.blind = 0, False

    def _row_at(self, time_ns: int, ahead_mm: float = 0.0) -> int | None:
        position_mm = self._belt.at(time_ns)
        return None if position_mm is None else round((position_mm + ahead_mm) / self._along_mm)

    def _place_until(self, until_ns: int) -> None:
        while self._beam and self._beam[0][0] <= until_ns:
            time_ns, blocked = self._beam.popleft()
            if (row := self._row_at(time_ns, self._photocell_mm)) is not None:
                self._reader.photocell.add(row, blocked)
        while self._frames and self._frames[0].time_ns <= until_ns:
            frame = self._frames.popleft()
            if (row := self._row_at(frame.time_ns)) is not None:
                self._place(frame, row)

    def _stitcher_at(self, row: int) -> Stitcher:
        if self._stitcher and abs(row - self._stitcher.next_row) * self._along_mm > MAX_LENGTH_MM:
            self._reader.break_off(Unseen.BELT_UNKNOWN)
            self._stitcher = None
        if self._stitcher is None:
            self._stitcher = Stitcher(row)
            self._reader.finder.spoil(row, Status.END_NOT_SEEN)
        return self._stitcher

    def _place(self, frame: Frame, row: int) -> None:
        sample = sample_of(frame.pixels, self._camera.travel)
        motion = self._motion.judge(sample, row * self._along_mm)
        if motion is Motion.FROZEN:
            self._intake.count_frozen()
            return
        placed = self._reader.placed(frame.pixels, row)
        stitcher = self._stitcher_at(row if self._stitcher else placed.top_row)
        if motion is Motion.SLIPPED or self._reader.has_slipped(placed):
            self._reader.finder.spoil(stitcher.next_row, Unseen.BOARD_MOVED)
        why_unseen = self._why_unseen(frame.time_ns - self._last_placed_ns)
        self._last_placed_ns = frame.time_ns
        spans = stitcher.place(placed)
        for span in spans:
            self._reader.read(span, why_unseen)
        if spans:
            self.blind = False
            if self._reader.finder.busy:
                self._intake.drift.add_moving(sample)

    def _why_unseen(self, interval_ns: int) -> Unseen:
        """The reason for any rows that lie between two frames which were this far apart."""
        if self.blind:
            return Unseen.CAMERA_FAULT
        none_lost = interval_ns < _LOST_FRAME_PERIODS * self._camera.period_ns
        return Unseen.BELT_TOO_FAST if none_lost else Unseen.FRAMES_LOST

    def _give_up_before(self, time_ns: int) -> None:
        if time_ns > self._last_placed_ns and (row := self._row_at(time_ns)) is not None:
            for span in self._stitcher_at(row).give_up(row):
                self.blind |= span.frame is None
                self._reader.read(span, Unseen.CAMERA_FAULT)
