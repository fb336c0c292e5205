"""Notices when lamp, focus or dust have drifted from the calibration.

Wood and belt both vary, so the reference is a printed tag that is fixed in view beside the boards. Specks on the
window show in the average of many moving frames, in which everything that moves is blurred away.
"""

import cv2
import numpy as np

from edge.board import BoxPx
from edge.scan.checks.frames import SAMPLE_PX
from edge.scan.optics.calibration import OLD_TONE_CURVE, Calibration, TagAppearance
from edge.scan.settings import CameraSettings
from firmware_io.cameras.frame import GAMMA, Frame

_LOOK_EVERY_NS = 1_000_000_000
_LOOKS = 5  # in a row, so that a passing shadow is no alarm
# The changes that raise an alarm.
_LAMP_SHARE = 0.13  # of the light: enough below 15% that noise and rounding cannot hide such a change
_COLOUR_SHARE = 0.05
_FOCUS_SHARE = 0.25
_HAZE_SHARE = 0.15
_SPECK_SHARE = 0.15
MAX_TAG_LEVEL = 240  # A whiter tag would clip before a brighter lamp raised the alarm.
_BLACK_AND_WHITE_PERCENTILES = (10, 85)  # of the tag's pixels
_EDGE_PERCENTILE = 95  # of its slopes
_EDGE_COLUMNS = 7  # of a sample, around a board's edge
_AVERAGED_FRAMES = 300
_LIT_LEVEL = 60  # A speck cannot be seen where only dark belt goes by.


def measure_tag(pixels: np.ndarray, box_px: BoxPx) -> TagAppearance:
    x0, y0, x1, y1 = box_px
    patch = pixels[y0:y1, x0:x1].astype(np.float32) + 1  # never zero, since it is divided by
    grey = patch[:, :, 1]
    black, white = np.percentile(grey, _BLACK_AND_WHITE_PERCENTILES)
    slopes = np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    blue, green, red = patch[grey >= white].mean(axis=0).tolist()
    span = float(white - black) + 1
    return TagAppearance(
        (blue, green, red), span / float(white), float(np.percentile(slopes, _EDGE_PERCENTILE) + 1) / span
    )


def find_drift(now: TagAppearance, then: TagAppearance) -> dict[str, str]:
    found = {}
    light = np.divide(now.white, then.white) ** GAMMA
    if abs(light[1] - 1) > _LAMP_SHARE:
        advice = "clean or replace the lamp" if light[1] < 1 else "shut out daylight, or calibrate again for a new lamp"
        found["lamp"] = f"the light is {light[1]:.0%} of what was calibrated; {advice}"
    elif np.abs(light / light[1] - 1).max() > _COLOUR_SHARE:
        found["lamp"] = "the light's colour has changed; shut out daylight, or calibrate again for a new lamp"
    if now.sharpness < (1 - _FOCUS_SHARE) * then.sharpness:
        found["focus"] = f"the picture is {now.sharpness / then.sharpness:.0%} as sharp as was calibrated; refocus"
    elif now.contrast < (1 - _HAZE_SHARE) * then.contrast:
        found["dust"] = "the picture is hazy; clean the window and the reference tag"
    return found


class DriftWatch:
    def __init__(self, calibration: Calibration | None, camera: CameraSettings) -> None:
        outdated = calibration is not None and calibration.has_old_tone_curve(camera)
        self.warnings: dict[str, str] = {"calibration": OLD_TONE_CURVE} if outdated else {}
        self._calibration = None if outdated else calibration
        self._due_ns = 0
        self._streaks: dict[str, int] = {}
        self._sum = np.zeros((SAMPLE_PX, SAMPLE_PX, 3), np.float32)
        self._summed = 0
        self._specks: dict[str, str] = {}

    def look(self, frame: Frame) -> None:
        calibration = self._calibration
        if calibration is None or frame.time_ns < self._due_ns or frame.pixels.shape[1::-1] != calibration.size_px:
            return
        self._due_ns = frame.time_ns + _LOOK_EVERY_NS
        found = self._specks
        if calibration.tag and calibration.tag_px:
            found = found | find_drift(measure_tag(frame.pixels, calibration.tag_px), calibration.tag)
        self._streaks = {name: self._streaks.get(name, 0) + 1 for name in found}
        self.warnings = {name: cause for name, cause in found.items() if self._streaks[name] >= _LOOKS}

    def add_moving(self, sample: np.ndarray) -> None:
        """Take the sample of a frame with a board running through it."""
        if self._calibration is None:
            return
        cv2.accumulate(sample, self._sum)
        self._summed += 1
        if self._summed < _AVERAGED_FRAMES:
            return
        gains = cv2.resize(self._calibration.gain_cells()[:, :, 1], (SAMPLE_PX, SAMPLE_PX))
        average = self._sum[:, :, 1] * gains / self._summed
        usual = np.median(average, axis=0)  # Grain runs down a whole column; a speck does not.
        # Leave out the tag, and the board's edges, which a skewed camera sees in different columns.
        lit = cv2.erode((usual > _LIT_LEVEL).astype(np.uint8)[None], np.ones((1, _EDGE_COLUMNS), np.uint8))[0] > 0
        dim = int((average < (1 - _SPECK_SHARE) * usual)[:, lit].sum())
        self._specks = {"dust": "a dark spot stays in the picture; clean the window"} if dim > 1 else {}
        self._sum[:], self._summed = 0, 0
