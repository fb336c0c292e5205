import numpy as np
import pytest

from firmware_io.cameras.capture import Capture, Timeouts
from firmware_io.cameras.frame import CameraError, CaptureSettings
from firmware_io.cameras.recording import Recording
from tests.support.waiting import eventually


def test_a_reader_that_falls_behind_loses_the_oldest_frames_and_never_holds_capture():
    shooting, picture = CaptureSettings(frames_per_s=1000), np.zeros((2000, 2000, 3), np.uint8)
    recording = Recording(shooting, iter([picture] * 50), start_ns=0)
    capture = Capture(lambda: recording, shooting, lambda: None)
    assert "has ended" in eventually(lambda: capture.fault)
    assert [frame.time_ns // shooting.period_ns for frame in capture.take()] == [46, 47, 48, 49]
    capture.close()


def test_any_error_of_a_driver_is_a_fault_and_is_tried_again_until_only_a_restart_can_help():
    attempts = []
    capture = Capture(lambda: attempts.append(0) or 1 / 0, CaptureSettings(), lambda: None, Timeouts(pause_s=0))
    eventually(lambda: len(attempts) > 100)
    assert "ZeroDivisionError" in capture.fault
    with pytest.raises(CameraError, match=r"ZeroDivisionError.* times"):
        capture.take()
    capture.close()
