"""Listening to a node's devices for a while, outside the node."""

import time
from collections.abc import Iterator

from edge.scan.events import Sensed
from edge.scan.sensors import Sensors
from edge.scan.settings import BeltSettings
from firmware_io.cameras.capture import Timeouts

NO_BELT = BeltSettings(source="controller")
_POLL_S = 0.005
_OPENING_S = Timeouts().first_frame_s + 5  # so that a silent camera has time to be reported as such


def watch(sensors: Sensors, seconds: float) -> Iterator[Sensed]:
    """What is sensed until `seconds` after every camera's first frame or fault, or until they have all failed."""
    end_s, started, heard = time.monotonic() + _OPENING_S, False, set()
    while time.monotonic() < end_s:
        time.sleep(_POLL_S)
        sensed = sensors.poll(time.monotonic_ns())
        cameras = sensed.by_camera
        heard |= {face for face, own in cameras.items() if own.frames or own.camera_fault}
        if len(heard) == len(cameras) and not started:
            end_s, started = time.monotonic() + seconds, True
        yield sensed
        if all(own.camera_fault for own in cameras.values()):
            return
