import contextlib
import time

import cv2
import numpy as np
import pytest

from firmware_io.cameras.capture import Capture, Timeouts
from firmware_io.cameras.frame import CameraError, CaptureSettings, DamagedFrame
from firmware_io.cameras.usb import UsbCamera
from tests.support.fake_usb import CONTROLS, UsbPort
from tests.support.scan_rig import plank
from tests.support.waiting import eventually


def settings(frames_per_s=60, **more):
    return CaptureSettings(source="/dev/v4l/by-id/fake", size_px=(96, 320), frames_per_s=frames_per_s, **more)


@pytest.fixture
def port(monkeypatch):
    port = UsbPort()
    monkeypatch.setattr(cv2, "VideoCapture", port.open)
    yield port
    port.plugged = port.repeats = False  # This ends a read that still waits.


@pytest.mark.parametrize(("frames_per_s", "error"), [(10, 0), (60, 3)])
def test_field_fault_3_buffered_frames_keep_their_own_times_and_colours(port, frames_per_s, error):
    camera, start_ns = UsbCamera(settings(frames_per_s), {}), time.monotonic_ns() - 400_000_000
    for n in range(4):
        port.expose(plank(300, n), start_ns + n * 100_000_000)
    for n in range(4):
        frame = camera.read()
        assert frame.time_ns == pytest.approx(start_ns + n * 100_000_000 - 150_000, abs=1000)
        assert cv2.absdiff(frame.pixels, plank(300, n)).mean() <= error


def test_a_mode_that_the_camera_lacks_is_named(port):
    with pytest.raises(CameraError, match="96x320 at 60 frames/s"):
        UsbCamera(settings(120), {})


@pytest.mark.parametrize("key", sorted(CONTROLS.keys() - {cv2.CAP_PROP_BACKLIGHT}))
def test_a_control_that_does_not_lock_is_refused(port, key):
    port.stuck.add(key)
    with pytest.raises(CameraError, match="does not keep"):
        UsbCamera(settings(usb_gain=20, usb_focus=35), {})


def test_every_control_is_locked(port):
    assert not UsbCamera(settings(exposure_us=500, usb_gain=20, usb_focus=35), {}).notes
    assert port.controls == {
        **{cv2.CAP_PROP_AUTO_EXPOSURE: 1, cv2.CAP_PROP_EXPOSURE: 5, cv2.CAP_PROP_GAIN: 20, cv2.CAP_PROP_BACKLIGHT: 0},
        **{cv2.CAP_PROP_AUTO_WB: 0, cv2.CAP_PROP_WB_TEMPERATURE: 5000},
        **{cv2.CAP_PROP_AUTOFOCUS: 0, cv2.CAP_PROP_FOCUS: 35},
    }


def test_a_value_out_of_range_is_named_with_the_nearest(port):
    with pytest.raises(CameraError, match="exposure_us: it gives 300 for 100"):
        UsbCamera(settings(exposure_us=100), {})


def test_gain_and_focus_that_are_not_set_stay_as_found_across_an_unplug(port):
    found, first_values = {cv2.CAP_PROP_GAIN: 100, cv2.CAP_PROP_FOCUS: 30}, {}
    port.controls |= found
    assert "usb_gain = 100" in UsbCamera(settings(), first_values).notes[0].advice
    port.power_on()
    UsbCamera(settings(), first_values)
    assert found.items() <= port.controls.items()


@pytest.mark.parametrize("lacking", [*([key] for key in CONTROLS), list(CONTROLS)])
def test_no_camera_is_refused_for_a_control_that_it_lacks(port, lacking):
    for key in lacking:
        del port.controls[key]
    camera = UsbCamera(settings(usb_gain=20, usb_focus=35), {})
    port.expose(plank(300), time.monotonic_ns())
    assert camera.read().pixels.shape == (320, 96, 3)
    values = {cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_WB_TEMPERATURE, cv2.CAP_PROP_GAIN, cv2.CAP_PROP_FOCUS}
    assert len(camera.notes) == len(values.intersection(lacking))


def test_the_fake_refuses_what_opencv_refuses(port):
    with pytest.raises(TypeError, match="bool"):
        port.open("/dev/video0", cv2.CAP_V4L2).set(cv2.CAP_PROP_CONVERT_RGB, True)


def test_latency_is_taken_off_each_stamp(port):
    camera, stamp_ns = UsbCamera(settings(latency_ms=12), {}), time.monotonic_ns()
    port.expose(plank(300), stamp_ns)
    assert camera.read().time_ns == pytest.approx(stamp_ns - 12_150_000, abs=1000)


@pytest.mark.slow
def test_a_camera_may_be_slow_to_start_but_later_silence_is_a_fault_within_a_second(port):
    port.start_s = 1.5
    port.expose(plank(300), time.monotonic_ns())
    with contextlib.closing(Capture(lambda: UsbCamera(settings(), {}), settings(), lambda: None)) as capture:
        eventually(capture.take)
        assert (capture.fault, len(port.opened_s)) == ("", 1)
        assert "silent" in eventually(lambda: capture.fault, seconds=5)  # OpenCV's read waits for 10 s.
        port.expose(plank(300, 1), time.monotonic_ns())
        eventually(lambda: capture.take() and not capture.fault)
        port.plugged = False


def test_a_missing_device(port):
    port.plugged = False
    with pytest.raises(CameraError, match="does not open"):
        UsbCamera(settings(), {})


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.97])
def test_a_frame_that_lost_packets_is_damaged_and_the_next_is_good(port, share, ending):
    camera, jpeg = UsbCamera(settings(), {}), cv2.imencode(".jpg", plank(300))[1].tobytes()
    port.expose(None, time.monotonic_ns(), jpeg[: int(len(jpeg) * share)] + ending)
    with pytest.raises(DamagedFrame, match="damaged"):
        camera.read()
    port.expose(None, time.monotonic_ns(), jpeg[:-2] + b"\0\0" + jpeg[-2:] + bytes(50))
    assert camera.read().pixels.shape == (320, 96, 3)


def test_the_same_pixels_under_a_new_stamp_are_damaged_unless_blank(port):
    camera = UsbCamera(settings(10), {})
    for picture in (np.zeros((320, 96, 3), np.uint8), plank(300)):
        for _ in range(2):
            port.expose(picture, time.monotonic_ns() + 1000 * len(port.buffers))
    assert all([camera.read(), camera.read(), camera.read()])
    with pytest.raises(DamagedFrame, match="repeats"):
        camera.read()


def test_stamps_on_the_wall_clock_are_refused(port):
    camera = UsbCamera(settings(), {})
    port.expose(plank(300), time.time_ns())
    with pytest.raises(DamagedFrame, match="monotonic"):
        camera.read()


@pytest.mark.parametrize("repeats", [True, False])
def test_field_fault_7_an_unplugged_camera_is_a_fault_and_is_reopened_with_pauses(port, repeats):
    port.repeats = repeats
    capture = Capture(lambda: UsbCamera(settings(), {}), settings(), lambda: None, Timeouts(silence_s=0.1, pause_s=0.1))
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
