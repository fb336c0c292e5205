"""The real picamera2 runs here, on a stub libcamera."""

import contextlib
import gc
import itertools
import json
import os
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from edge.node.settings import load_settings
from firmware_io.cameras.capture import Capture, Timeouts
from firmware_io.cameras.csi import CsiCamera
from firmware_io.cameras.frame import CameraError, CaptureSettings, DamagedFrame
from tests.support.csi_rig import PI_4, PI_5, raspberry_pi
from tests.support.stub_libcamera import MODULE_3, MONOCHROME
from tests.support.waiting import eventually

EXAMPLES = sorted((Path(__file__).parents[3] / "systemd/settings").glob("*.toml"))
SMALL = CaptureSettings(size_px=(100, 40))
QUICK = Timeouts(first_frame_s=0.2, silence_s=0.2, pause_s=0.05, close_s=2)
STAINED = np.full((40, 100, 3), (110, 180, 220), np.uint8)
STAINED[10:30, 80:] = (140, 125, 105)


@pytest.fixture
def ribbon(tmp_path):
    with raspberry_pi(tmp_path) as ribbon:
        yield ribbon


def opened(settings=SMALL, **changes):
    return contextlib.closing(CsiCamera(replace(settings, **changes)))


def next_frame(ribbon, camera, bgr=STAINED, readout_ns=1):
    ribbon.expose(bgr, readout_ns)
    return eventually(camera.read)


def capturing(timeouts=QUICK, wake=lambda: None, **changes):
    settings = replace(SMALL, **changes)
    return contextlib.closing(Capture(lambda: CsiCamera(settings), settings, wake, timeouts))


def open_descriptors():
    gc.collect()
    return len(list(Path("/proc/self/fd").iterdir()))


def test_field_fault_5_a_blue_stain_comes_from_the_camera_as_from_a_file(ribbon):
    with opened() as camera:
        frame = next_frame(ribbon, camera, readout_ns=5_000_000)
        for _ in range(10):  # Its buffer is used again.
            next_frame(ribbon, camera, STAINED // 2)
    assert np.array_equal(frame.pixels, STAINED)
    assert frame.time_ns == pytest.approx(5_000_000 - 150_000, abs=8000)


def test_exposure_white_balance_and_focus_are_locked_and_nothing_is_sharpened(ribbon):
    ribbon.sensor = MODULE_3
    with opened(exposure_us=200, gain=2, colour_gains=(1.5, 2.5), frames_per_s=50, focus_mm=400):
        assert ribbon.started[0].main.color_space.primaries == "Sycc"
        assert ribbon.started[0].values == {
            **{"ExposureTime": 200, "ExposureTimeMode": 1, "AnalogueGain": 2, "AnalogueGainMode": 1},
            **{"ColourGains": (1.5, 2.5), "FrameDurationLimits": (20000, 20000)},
            **{"NoiseReductionMode": 0, "Sharpness": 0, "AfMode": 0, "LensPosition": 2.5},
        }


def test_both_pis_render_with_one_tuning_in_which_nothing_adapts_each_time_they_open(tmp_path):
    tunings = []
    for target in (PI_4, PI_5):
        with raspberry_pi(tmp_path / target, target) as ribbon:
            for _ in range(2):
                with opened() as camera:
                    assert np.array_equal(next_frame(ribbon, camera).pixels, STAINED)
                tunings.append(ribbon.started.pop().tuning)
                gc.collect()  # libcamera starts afresh.
    tuning = tunings[0]
    assert tunings == [tuning] * 4
    assert (tuning["rpi.contrast"]["ce_enable"], tuning["rpi.alsc"]["n_iter"]) == (0, 0)
    assert [table["ct"] for table in tuning["rpi.alsc"]["calibrations_Cr"]] == [5500]
    assert tuning["rpi.ccm"] == {
        "ccms": [{"ct": 5000, "ccm": pytest.approx([1.7, -0.7, 0, 0, 1.7, -0.7, 0, -0.7, 1.7])}]
    }
    assert tuning["rpi.black_level"] == {"black_level": 3840}


def test_frames_under_the_stock_tuning_are_refused(ribbon):
    sys.modules["picamera2"].Picamera2.global_camera_info()  # This starts libcamera, and keeps it running.
    with opened() as camera, pytest.raises(DamagedFrame, match="tuning"):
        next_frame(ribbon, camera)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_a_camera_module_3_gives_frames_under_the_example_settings(ribbon, example):
    ribbon.sensor, settings = MODULE_3, load_settings(example).camera
    with opened(settings) as camera:
        assert next_frame(ribbon, camera, np.zeros((544, 728, 3))).pixels.shape == (544, 728, 3)


def test_a_cropped_mode_is_noted_and_another_can_be_chosen(ribbon):
    with opened(size_px=(728, 544)) as camera:
        assert not camera.notes
    ribbon.sensor, ribbon.manager = MODULE_3, lambda: None
    with opened(size_px=(728, 544)) as camera:
        assert "67% of the sensor's width" in camera.notes[0].seen
    with opened(sensor_px=(2304, 1296), frames_per_s=56) as camera:
        assert next_frame(ribbon, camera) and not camera.notes
    with opened(sensor_px=(2304, 1296)) as camera, pytest.raises(DamagedFrame, match=r"frames_per_s is 56\.03"):
        next_frame(ribbon, camera)


@pytest.mark.parametrize("asked", [{"exposure_us": 30_000}, {"frames_per_s": 120}, {"gain": 30}])
def test_a_value_that_the_camera_silently_clips_is_named(ribbon, asked):
    with opened(**asked) as camera:
        for _ in range(10):  # more than there are buffers
            with pytest.raises(DamagedFrame, match=next(iter(asked))):
                next_frame(ribbon, camera)


@pytest.mark.parametrize(
    ("plugged", "settings", "cause"),
    [
        ({}, {"size_px": (101, 41)}, r"\[100, 40\]"),
        ({}, {"size_px": (2000, 1088)}, r"\[1456, 1088\]"),
        ({}, {"source": "csi:1"}, "no camera csi:1"),
        ({"sensor": None}, {}, "no camera csi:0"),
        ({"sensor": MONOCHROME}, {}, "monochrome"),
        ({"in_use": True}, {}, "in use"),
    ],
)
def test_a_camera_that_cannot_be_used_is_refused_and_leaks_no_descriptor(ribbon, plugged, settings, cause):
    vars(ribbon).update(plugged)
    before = open_descriptors()
    for _ in range(2):
        with pytest.raises(CameraError, match=cause):
            opened(**settings)
    ribbon.started.clear()
    assert open_descriptors() <= before


@pytest.mark.slow
def test_a_camera_that_is_missing_for_a_day_leaks_no_descriptor_and_is_found_again(ribbon):
    sensor, ribbon.sensor, before = ribbon.sensor, None, open_descriptors()
    tries, day_over = itertools.count(1), threading.Event()
    day = 24 * 3600 / Timeouts().pause_s
    with capturing(Timeouts(pause_s=0), lambda: next(tries) >= day and day_over.set()) as capture:
        assert day_over.wait(300)
        assert "no camera" in capture.fault and not capture.take()
        assert open_descriptors() <= before + 1  # The try that is under way holds one.
        ribbon.sensor = sensor
        eventually(lambda: ribbon.started)
        eventually(lambda: ribbon.expose(STAINED, 1) or (capture.take() and not capture.fault))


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
    with capturing() as capture:
        assert advice in eventually(lambda: capture.fault)
        assert not capture.take()


def test_waits_that_time_out_leave_no_jobs_to_starve_the_camera(ribbon):
    with opened() as camera:
        assert [camera.read() for _ in range(7)] == [None] * 7  # more than there are buffers
        assert [next_frame(ribbon, camera, readout_ns=n).time_ns for n in range(8)] == [n - 148_000 for n in range(8)]
        assert camera.read() is None


def test_field_fault_2_a_silent_stall_is_a_fault_and_the_camera_is_reopened(ribbon):
    with capturing() as capture:
        assert "silent" in eventually(lambda: capture.fault)
        eventually(lambda: len(ribbon.started) > 1)
        eventually(lambda: ribbon.expose(STAINED, 1) or (capture.take() and not capture.fault))


def test_field_fault_2_a_driver_that_hangs_in_stop_cannot_hold_the_node(ribbon):
    ribbon.wedged = True
    with capturing(QUICK._replace(hung_s=0.2, close_s=0.3)) as capture:
        assert ribbon.hung.wait(10)
        assert "silent" in capture.fault
    with pytest.raises(CameraError, match="hangs"):
        capture.take()
    ribbon.freed.set()
    capture._thread.join(10)


def test_field_fault_6_a_triggered_camera_may_idle_until_pulses_are_due(ribbon):
    with capturing(external_trigger=True) as capture:
        eventually(lambda: ribbon.started)
        time.sleep(3 * QUICK.silence_s)
        assert (capture.fault, len(ribbon.started)) == ("", 1)
        config = json.loads(Path(os.environ["LIBCAMERA_RPI_CONFIG_FILE"]).read_text())
        assert config["pipeline_handler"]["camera_timeout_value_ms"] > 1000 * Timeouts().idle_s
        capture.expect_frames()
        eventually(lambda: len(ribbon.started) > 1)
