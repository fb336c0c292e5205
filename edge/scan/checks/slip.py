"""Checks now and then that the wood advances in the picture as far as the belt is said to have run.

A slipping wheel, a wrong set speed or a camera mounted the other way round would otherwise stretch a board
unnoticed. The picture's own scale is too uncertain to correct the belt by, so only gross faults are caught.
"""

import cv2
import numpy as np

from edge.scan.optics.correction import Optics
from edge.scan.stitch import PlacedFrame

_EVERY_MM = 400
_LEAST_STEP_MM = 15
_TOLERANCE, _TOLERANCE_MM = 0.1, 3.0  # whichever is more
_PATCH_ROWS, _COLUMNS = 32, 64
_SURE = 0.6  # a correlation that chance does not reach
_LEAST_VOTES = 3


class SlipCheck:
    def __init__(self, optics: Optics) -> None:
        self._optics = optics
        self._last: PlacedFrame | None = None
        self._due_row = self._right = self._wrong = 0

    def forget(self) -> None:
        """No board is in view."""
        self._last, self._right, self._wrong = None, 0, 0

    def is_wrong(self, frame: PlacedFrame, thickness_mm: float) -> bool:
        """Whether most looks at this board so far have found it out of place."""
        last, self._last, along_mm = self._last, frame, self._optics.mm_per_px[1]
        if last is None or last.pixels.shape != frame.pixels.shape:
            self._due_row = frame.middle_row
            return False
        step, half = frame.middle_row - last.middle_row, self._optics.height(frame.pixels, thickness_mm) // 2
        if frame.middle_row >= self._due_row and _LEAST_STEP_MM / along_mm <= step <= 2 * half - _PATCH_ROWS - 2:
            self._due_row = frame.middle_row + round(_EVERY_MM / along_mm)
            first = (step - _PATCH_ROWS) // 2
            patch = _texture(self._optics.rows(last.pixels, first, first + _PATCH_ROWS, thickness_mm))
            view = _texture(self._optics.rows(frame.pixels, -half, half, thickness_mm))
            scores = cv2.matchTemplate(view, patch, cv2.TM_CCORR_NORMED).ravel()
            expected, slack = half + first - step, round(max(_TOLERANCE * step, _TOLERANCE_MM / along_mm))
            near = scores[max(expected - slack, 0) : expected + slack + 1].max()
            self._right += near > _SURE
            self._wrong += scores.max() > max(_SURE, 2 * near)
        return self._wrong >= _LEAST_VOTES and self._wrong > self._right


def _texture(bgr: np.ndarray) -> np.ndarray:
    return np.diff(cv2.resize(bgr, (_COLUMNS, len(bgr)))[:, :, 1].astype(np.float32), axis=0)
