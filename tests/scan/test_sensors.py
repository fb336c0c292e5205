import fcntl
import os
import sys
import threading
import time
from unittest import mock

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from edge.errors import InputError
from edge.scan.events import Ended
from edge.scan.optics.correction import load_optics
from edge.scan.scanner import Scanner
from edge.scan.sensors import Sensors
from edge.scan.settings import BeltSettings, CameraSettings
from firmware_io.cameras.recording import video_frames
from firmware_io.pins import EV_ABS, EV_KEY, EVENT
from tests.support.csi_rig import raspberry_pi
from tests.support.film import film
from tests.support.scan_rig import SCALE, Keeper, plank, wood_of
from tests.support.waiting import eventually

STEADY = BeltSettings(source="speed", speed_mm_s=1000)


def scan(camera, belt):
    """Play a recording at five times its pace, to its end."""
    camera, belt = replace(camera, frames_per_s=100), replace(belt, speed_mm_s=10_000)
    keeper, events = Keeper(), []
    scanner, sensors = Scanner(camera, belt, load_optics(camera), keeper), Sensors(camera, belt)
    while not scanner.faults:
        time.sleep(0.01)
        events += scanner.advance(sensors.poll(time.monotonic_ns()), time.monotonic_ns())
    sensors.close()
    assert "has ended" in scanner.faults["camera"]
    assert [event.status for event in events if isinstance(event, Ended)] == ["ok"]
    assert np.array_equal(wood_of(keeper.pictures[0]), wood_of(plank()))
    return scanner


def test_a_video_file_as_the_camera(tmp_path):
    scan(*film(plank(), SCALE, tmp_path / "bräda 1.avi"))


def test_a_folder_as_the_camera_with_one_damaged_frame(tmp_path):
    camera, belt = film(plank(), SCALE, tmp_path / "board.avi")
    for number, pixels in enumerate(video_frames(camera.source)):
        cv2.imwrite(str(tmp_path / f"{number}.png"), pixels)
    (tmp_path / "27.png").write_bytes(b"")
    assert scan(replace(camera, source=str(tmp_path)), belt).intake.counters["frames_lost"] == 1


@pytest.mark.parametrize(
    ("source", "belt", "cause"),
    [
        ("nothing.avi", STEADY, "no such video or folder"),
        (__file__, STEADY, "not a video"),
        ("csi", BeltSettings(), "needs encoder and mm_per_count"),
        ("csi", BeltSettings(source="speed"), "needs speed_mm_s"),
    ],
)
def test_incomplete_settings(source, belt, cause):
    with pytest.raises(InputError, match=cause):
        Sensors(CameraSettings(source=source), belt)


@pytest.fixture
def ribbon(tmp_path):
    with raspberry_pi(tmp_path) as ribbon:
        yield ribbon


def test_picamera2_is_imported_before_a_node_can_say_that_it_is_ready(tmp_path, monkeypatch):
    (tmp_path / "libcamera.py").write_text("import threading\nimporter = threading.current_thread()")
    (tmp_path / "picamera2.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with mock.patch.dict(sys.modules), mock.patch.dict(os.environ):
        sys.modules.pop("picamera2", None)
        Sensors(CameraSettings(), STEADY).close()
        assert sys.modules["libcamera"].importer is threading.current_thread()


def test_pins_give_millimetres_and_a_moving_belt_ends_a_triggered_cameras_rest(tmp_path, monkeypatch, ribbon):
    pins = {}
    monkeypatch.setattr(fcntl, "ioctl", lambda *_: 0)
    for name in ("encoder", "photocell"):
        os.mkfifo(tmp_path / name)
        pins[name] = os.open(tmp_path / name, os.O_RDWR)
    belt = BeltSettings(**{name: str(tmp_path / name) for name in pins}, mm_per_count=-0.5)
    sensors = Sensors(CameraSettings(external_trigger=True), belt)
    eventually(lambda: ribbon.started)
    eventually(lambda: sys.modules["picamera2"].Picamera2._cm.cameras[0]._job_list)  # It waits for a frame.
    os.write(pins["encoder"], EVENT.pack(1, 0, EV_ABS, 0, 2000) + EVENT.pack(2, 0, EV_ABS, 0, 0))
    os.write(pins["photocell"], EVENT.pack(2, 0, EV_KEY, 256, 1))
    sensed = sensors.poll(0)
    assert (sensed.positions[-1], sensed.photocell, sensed.belt_fault) == ((2 * 10**9, 1000), [(2 * 10**9, True)], "")
    assert "silent" in eventually(lambda: sensors.poll(0).camera_fault)
    sensors.close()
    for descriptor in pins.values():
        os.close(descriptor)
