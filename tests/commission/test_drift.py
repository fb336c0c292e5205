import cv2
import numpy as np
import pytest

from edge.scan.checks.frames import sample_of
from edge.scan.optics.drift import DriftWatch
from edge.scan.settings import CameraSettings
from firmware_io.cameras.frame import Frame


def warnings_after(watch, pixels, seconds, start_s=0):
    for second in range(start_s, start_s + seconds):
        watch.look(Frame(pixels, second * 1_000_000_000))
    return set(watch.warnings)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda p: p * 0.96, set()),
        (lambda p: np.roll(p, (2, 1), (0, 1)), set()),
        (lambda p: p * 0.75, {"lamp"}),
        (lambda p: p * 1.25, {"lamp"}),
        (lambda p: p * (1.1, 1, 0.95), {"lamp"}),
        (lambda p: cv2.GaussianBlur(p, None, 1.5), {"focus"}),
        (lambda p: p * 0.75 + 0.25 * p.max(axis=(0, 1)), {"dust"}),
    ],
)
def test_each_drift_raises_its_own_alarm_but_not_for_a_moment(camera, calibration, change, expected):
    watch, changed = DriftWatch(calibration, CameraSettings()), change(camera.see_tag()).clip(0, 255).astype(np.uint8)
    assert warnings_after(watch, changed, 3) == set()
    assert warnings_after(watch, changed, 3, start_s=3) == expected
    assert warnings_after(watch, camera.see_tag(), 1, start_s=6) == set()


@pytest.mark.parametrize("speck", [False, True])
def test_a_speck_on_the_window_shows_through_real_boards(camera, calibration, shared, speck):
    watch, shade = DriftWatch(calibration, CameraSettings()), np.ones((544, 728, 1), np.float32)
    cv2.circle(shade, (400, 200), 16, 1 - 0.3 * speck, -1)
    board = cv2.imread(str(shared / "data/vsb/whole-boards/board-03060.jpg"))
    for number in range(60):
        frame = camera.see(board, (0.2746, 0.6857), (-84, -300 - 66 * number), height_mm=25) * shade
        for _ in range(5):
            watch.add_moving(sample_of(frame.astype(np.uint8), "down"))
    assert warnings_after(watch, camera.see_tag(), 6) == ({"dust"} if speck else set())
