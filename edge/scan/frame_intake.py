"""The first look at each frame: is it new, when was it really taken, and has the picture drifted?"""

from collections import Counter

import numpy as np

from edge.scan.checks.frames import FrameClock
from edge.scan.optics.calibration import Calibration
from edge.scan.optics.drift import DriftWatch
from edge.scan.settings import CameraSettings
from firmware_io.cameras.frame import Frame

_TIMEOUT_NS, _TIMEOUT_PERIODS = 300_000_000, 6  # A frame is waited for until both have passed.


class FrameIntake:
    def __init__(self, camera: CameraSettings, calibration: Calibration | None) -> None:
        self.counters = Counter(dict.fromkeys(("frames", "frames_lost", "frames_stale", "frames_frozen"), 0))
        self.latest: np.ndarray | None = None
        self.drift = DriftWatch(calibration, camera)
        self.timeout_ns = max(_TIMEOUT_NS, _TIMEOUT_PERIODS * camera.period_ns)
        self._clock = None if camera.external_trigger else FrameClock(camera.period_ns)
        self._stamp_ns: int | None = None

    def accept(self, frame: Frame, now_ns: int) -> Frame | None:
        """The frame with the jitter taken out of its time, or None if it is not newer than the last."""
        if self._stamp_ns is not None and frame.time_ns <= self._stamp_ns:
            self.count_frozen()
            return None
        self._stamp_ns, self.latest = frame.time_ns, frame.pixels
        self.counters["frames"] += 1
        self.counters["frames_stale"] += now_ns - frame.time_ns > self.timeout_ns
        if self._clock:
            time_ns, lost = self._clock.steady(frame.time_ns)
            self.counters["frames_lost"] += lost
            frame = Frame(frame.pixels, time_ns)
        self.drift.look(frame)
        return frame

    def count_frozen(self) -> None:
        self.counters["frames_frozen"] += 1
