import os
import time

import cv2
import numpy as np
import pytest

from firmware_io.cameras.capture import Capture, Timeouts
from firmware_io.cameras.frame import CameraError, CaptureSettings, DamagedFrame
from firmware_io.cameras.usb import UsbCamera
from tests.support.fake_cameras import UsbPort, eventually
from tests.support.scan_rig import plank


def shooting(frames_per_s=60, **more):
    return CaptureSettings(source="/dev/v4l/by-id/fake", size_px=(96, 320), frames_per_s=frames_per_s, **more)


@pytest.fixture
def port(monkeypatch):
    port = UsbPort()
    monkeypatch.setattr(cv2, "VideoCapture", port.open)
    monkeypatch.setattr(os, "environ", {})
    return port


@pytest.mark.parametrize(("frames_per_s", "error"), [(10, 0), (60, 3)])
def test_field_fault_3_buffered_frames_keep_their_own_times_and_colours(port, frames_per_s, error):
    camera, start_ns = UsbCamera(shooting(frames_per_s)), time.monotonic_ns() - 400_000_000
    for n in range(4):
        port.expose(plank(300, n), start_ns + n * 100_000_000)
    for n in range(4):
        frame = camera.read()
        assert frame.time_ns == pytest.approx(start_ns + n * 100_000_000 - 150_000, abs=1000)
        assert cv2.absdiff(frame.pixels, plank(300, n)).mean() <= error


def test_a_mode_that_the_camera_lacks_is_named(port):
    with pytest.raises(CameraError, match="96x320 at 60 frames/s"):
        UsbCamera(shooting(120))


@pytest.mark.parametrize(
    "key", [cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_AUTO_WB, cv2.CAP_PROP_WB_TEMPERATURE]
)
def test_a_control_that_does_not_lock_is_refused(port, key):
    port.fixed.add(key)
    with pytest.raises(CameraError, match="does not keep"):
        UsbCamera(shooting())


def test_a_missing_device(port):
    port.plugged = False
    with pytest.raises(CameraError, match="does not open"):
        UsbCamera(shooting())


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.97])
def test_a_frame_that_lost_packets_is_damaged_and_the_next_is_good(port, share, ending):
    camera, jpeg = UsbCamera(shooting()), cv2.imencode(".jpg", plank(300))[1].tobytes()
    port.expose(None, time.monotonic_ns(), jpeg[: int(len(jpeg) * share)] + ending)
    with pytest.raises(DamagedFrame, match="damaged"):
        camera.read()
    port.expose(None, time.monotonic_ns(), jpeg[:-2] + b"\0\0" + jpeg[-2:] + bytes(50))
    assert camera.read().pixels.shape == (320, 96, 3)


def test_the_same_pixels_under_a_new_stamp_are_damaged_unless_blank(port):
    camera = UsbCamera(shooting(10))
    for picture in (np.zeros((320, 96, 3), np.uint8), plank(300)):
        port.expose(picture, time.monotonic_ns())
        port.expose(picture, time.monotonic_ns() + 1000)
    assert all([camera.read(), camera.read(), camera.read()])
    with pytest.raises(DamagedFrame, match="repeats"):
        camera.read()


def test_stamps_on_the_wall_clock_are_refused(port):
    camera = UsbCamera(shooting())
    port.expose(plank(300), time.time_ns())
    with pytest.raises(DamagedFrame, match="monotonic"):
        camera.read()


@pytest.mark.parametrize("repeats", [True, False])
def test_field_fault_7_an_unplugged_camera_is_a_fault_and_is_reopened_with_pauses(port, repeats):
    port.repeats = repeats
    capture = Capture(lambda: UsbCamera(shooting()), shooting(), lambda: None, Timeouts(silence_s=0.1, pause_s=0.1))
    port.expose(plank(300), time.monotonic_ns())
    eventually(capture.take)
    port.plugged = False
    eventually(lambda: len(port.opened_s) >= 3)
    assert capture.fault
    assert not capture.take()
    assert np.diff(port.opened_s).min() >= 0.1
    assert port.reads < 40
    port.plugged = True
    port.expose(plank(300, 1), time.monotonic_ns())
    eventually(lambda: capture.take() and not capture.fault)
    port.plugged = False
    capture.close()
