import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from firmware_io.cameras.capture import Capture, Timeouts
from firmware_io.cameras.csi import CsiCamera
from firmware_io.cameras.frame import CameraError, CaptureSettings, DamagedFrame
from tests.support.fake_cameras import Ribbon, eventually

SMALL = {"size_px": (100, 40)}
QUICK = Timeouts(silence_s=0.2, pause_s=0.05, close_s=0.3)
STAINED = np.full((40, 100, 3), (110, 180, 220), np.uint8)
STAINED[10:30, 80:] = (140, 125, 105)


@pytest.fixture
def ribbon(monkeypatch):
    ribbon = Ribbon()
    for name, module in ribbon.modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(os, "environ", {})
    yield ribbon
    ribbon.freed.set()


def capturing(patience=QUICK, **shooting):
    settings = CaptureSettings(**SMALL, **shooting)
    return Capture(lambda: CsiCamera(settings), settings, lambda: None, patience)


def started(ribbon, count=1):
    return eventually(lambda: len(ribbon.opened) >= count and ribbon.opened[-1].started and ribbon.opened[-1])


def test_field_fault_5_a_blue_stain_comes_from_the_camera_as_from_a_file(ribbon):
    camera = CsiCamera(CaptureSettings(**SMALL))
    ribbon.opened[0].expose(STAINED, 5_000_000)
    frame = camera.read()
    assert np.array_equal(frame.pixels, STAINED)
    assert frame.time_ns == pytest.approx(5_000_000 - 150_000, abs=8000)


def test_exposure_white_balance_and_focus_are_locked(ribbon):
    ribbon.controls |= {"AfMode", "LensPosition"}
    CsiCamera(CaptureSettings(exposure_us=200, gain=2, colour_gains=(1.5, 2.5), frames_per_s=50, focus_mm=400))
    assert ribbon.opened[0].config["colour_space"] == "sYCC"
    assert ribbon.opened[0].config["controls"] == {
        **{"ExposureTime": 200, "AnalogueGain": 2, "ColourGains": (1.5, 2.5), "FrameDurationLimits": (20000, 20000)},
        **{"NoiseReductionMode": 0, "AfMode": 0, "LensPosition": 2.5},
    }


@pytest.mark.parametrize("asked", [{"exposure_us": 30_000}, {"frames_per_s": 120}, {"gain": 30}])
def test_a_value_that_the_camera_silently_clips_is_named(ribbon, asked):
    camera = CsiCamera(CaptureSettings(**SMALL, **asked))
    for _ in range(10):  # more than there are buffers
        ribbon.opened[0].expose(STAINED, 1)
        with pytest.raises(DamagedFrame, match=next(iter(asked))):
            camera.read()


def test_a_changed_size_or_a_mono_sensor_is_refused(ribbon):
    with pytest.raises(CameraError, match=r"\[100, 40\]"):
        CsiCamera(CaptureSettings(size_px=(101, 41)))
    ribbon.controls.remove("ColourGains")
    with pytest.raises(CameraError, match="monochrome"):
        CsiCamera(CaptureSettings())


@pytest.mark.parametrize("error", [IndexError, RuntimeError])
def test_no_camera(ribbon, error):
    ribbon.missing = error
    with pytest.raises(CameraError, match="no free camera csi:1"):
        CsiCamera(CaptureSettings(source="csi:1"))


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        ("ValueError('numpy.dtype size changed. Expected 96 from C header, got 88')", "install the version of numpy"),
        ("ImportError('numpy.core.multiarray failed to import')", "install the version of numpy"),
        ("ModuleNotFoundError('No module named kms')", "python3-picamera2"),
    ],
)
def test_field_fault_1_a_broken_import_names_its_cure(ribbon, monkeypatch, tmp_path, failure, advice):
    (tmp_path / "picamera2.py").write_text(f"raise {failure}")
    monkeypatch.delitem(sys.modules, "picamera2")
    monkeypatch.syspath_prepend(tmp_path)
    capture = capturing()
    assert advice in eventually(lambda: capture.fault)
    assert not capture.take()
    capture.close()


def test_waits_that_time_out_leave_no_jobs_to_starve_the_camera(ribbon):
    camera = CsiCamera(CaptureSettings(**SMALL))
    assert [camera.read(), camera.read()] == [None, None]
    assert len(ribbon.opened[0].jobs) == 1
    camera.close()
    assert not ribbon.hung.is_set()


def test_field_fault_2_a_silent_stall_is_a_fault_and_the_camera_is_reopened(ribbon):
    capture = capturing()
    assert "silent" in eventually(lambda: capture.fault)
    eventually(lambda: started(ribbon, 2).expose(STAINED, 1) or (capture.take() and not capture.fault))
    capture.close()
    assert not ribbon.hung.is_set()


def test_field_fault_2_a_driver_that_hangs_in_stop_cannot_hold_the_node(ribbon):
    ribbon.wedged = True
    capture = capturing(QUICK._replace(hung_s=0.2))
    assert ribbon.hung.wait(10)
    assert "silent" in capture.fault
    capture.close()
    time.sleep(0.2)
    with pytest.raises(CameraError, match="hangs"):
        capture.take()


def test_field_fault_6_a_triggered_camera_may_idle_until_pulses_are_due(ribbon):
    capture = capturing(external_trigger=True)
    started(ribbon)
    time.sleep(3 * QUICK.silence_s)
    assert (capture.fault, len(ribbon.opened)) == ("", 1)
    config = json.loads(Path(os.environ["LIBCAMERA_RPI_CONFIG_FILE"]).read_text())
    assert config["pipeline_handler"]["camera_timeout_value_ms"] > 1000 * Timeouts().idle_s
    capture.expect_frames()
    started(ribbon, 2)
    capture.close()
