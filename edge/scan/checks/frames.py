"""Whether a frame is what it claims to be: new, on time, and of wood that moves with the belt."""

from enum import Enum, auto
from typing import NamedTuple

import cv2
import numpy as np

from edge.board import Travel
from edge.turning import upright

SAMPLE_PX = 64
_MEMORY_FRAMES = 60
_LONGEST_BRIDGE = 10  # periods; past it the estimated period's error adds up
_MAX_JITTER_NS = 5_000_000
_STILL_MM, _MOVED_MM = 1.0, 10.0
_DISTURBED_LEVELS = 12  # mean change of a picture that should not have changed
_NOISE_LEVELS = 5  # what a sensor's noise can add to the texture
_STUCK_SHARE = 0.4  # Wood that moved changes by about 1.4 times its texture. Below this it is stuck.
_MIN_WOOD_SAMPLES = 200
_WOOD_WARMTH = 20  # red less blue


class FrameClock:
    """Takes the jitter out of a free-running camera's timestamps, and counts the frames missing between them."""

    def __init__(self, period_ns: int) -> None:
        self._nominal_ns = period_ns
        self._period_ns = float(period_ns)
        self._time_ns = 0
        self._count = 0

    def steady(self, stamp_ns: int) -> tuple[int, int]:
        """The frame's likeliest time, and how many were lost before it."""
        periods = max(round((stamp_ns - self._time_ns) / self._period_ns), 1) if self._count else 1
        expected_ns = self._time_ns + round(periods * self._period_ns)
        miss_ns = stamp_ns - expected_ns
        if not self._count or periods > _LONGEST_BRIDGE or abs(miss_ns) > min(_MAX_JITTER_NS, self._nominal_ns / 3):
            self._time_ns, self._period_ns, self._count = stamp_ns, self._nominal_ns, 1
        else:
            # A straight line fitted by least squares to the latest stamps, in its recursive form.
            count = self._count = min(self._count + 1, _MEMORY_FRAMES)
            self._time_ns = expected_ns + round(miss_ns * (4 * count - 2) / (count * (count + 1)))
            self._period_ns += miss_ns * 6 / (count * (count + 1)) / periods
        return self._time_ns, periods - 1


class Motion(Enum):
    WITH_BELT = auto()
    FROZEN = auto()  # the very same pixels, which no live sensor gives
    SLIPPED = auto()  # the wood moved and the belt did not, or the other way round


def sample_of(pixels: np.ndarray, travel: Travel) -> np.ndarray:
    """A sparse grid of a frame's pixels, leading end up."""
    return upright(cv2.resize(pixels, (SAMPLE_PX, SAMPLE_PX), interpolation=cv2.INTER_NEAREST), travel)


class _Sample(NamedTuple):
    sample: np.ndarray
    position_mm: float


class MotionCheck:
    """Compares how pictures change with how far the belt says that it has run."""

    def __init__(self) -> None:
        # The latest frames at which the pixels changed, the belt stirred, and the belt had clearly moved.
        self._marks: tuple[_Sample, _Sample, _Sample] | None = None
        self._drifting = 0  # frames in a row with other wood in them, on a belt that stands

    def judge(self, sample: np.ndarray, position_mm: float) -> Motion:
        seen = _Sample(sample, position_mm)
        changed, stirred, moved = self._marks or (seen, seen, seen)
        previous = changed.sample
        if cv2.norm(sample, previous, cv2.NORM_L1):
            changed = seen
        elif abs(position_mm - changed.position_mm) >= _STILL_MM and (sample != sample[0]).any():
            return Motion.FROZEN
        slipped = False
        if abs(position_mm - stirred.position_mm) >= _STILL_MM:
            stirred, self._drifting = seen, 0
        else:
            texture, change = _texture_change(sample, previous)
            self._drifting = self._drifting + 1 if change > max(texture, _NOISE_LEVELS) else 0
            # A board that is lifted or pushed changes the picture much, however slowly it is done.
            if self._drifting > 1 or cv2.norm(sample, stirred.sample, cv2.NORM_L1) > _DISTURBED_LEVELS * sample.size:
                slipped, stirred = True, seen
        if abs(position_mm - moved.position_mm) >= _MOVED_MM:
            texture, change = _texture_change(sample, moved.sample)
            slipped, moved = slipped or change < _STUCK_SHARE * texture, seen
        self._marks = changed, stirred, moved
        return Motion.SLIPPED if slipped else Motion.WITH_BELT


def _texture_change(sample: np.ndarray, earlier: np.ndarray) -> tuple[float, float]:
    """The mean step from row to row, and how much of it is new.

    Only steps along the belt count, and only on wood: light, grain and the conveyor's frame never move.
    """
    blue, green, red = cv2.split(sample)
    warm = cv2.compare(cv2.subtract(red, blue), _WOOD_WARMTH, cv2.CMP_GT)  # type: ignore[call-overload]
    wood = warm[1:] & warm[:-1]
    count = cv2.countNonZero(wood)
    if count < _MIN_WOOD_SAMPLES:
        return 0.0, 0.0
    now, then = green.astype(np.int16), earlier[:, :, 1].astype(np.int16)
    steps = now[1:] - now[:-1]
    return cv2.norm(steps, cv2.NORM_L1, wood) / count, cv2.norm(steps, then[1:] - then[:-1], cv2.NORM_L1, wood) / count
