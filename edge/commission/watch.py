"""Listening to a node's devices for a while, outside the node."""

import contextlib
import time
from collections.abc import Iterator

from edge.scan.events import Sensed
from edge.scan.sensors import Sensors
from edge.scan.settings import BeltSettings, CameraSettings

NO_BELT = BeltSettings(source="controller")
_POLL_S = 0.005
OPENING_S = 10  # A camera may take this long to give its first frame.


def watch(camera: CameraSettings, belt: BeltSettings, seconds: float) -> Iterator[Sensed]:
    """What is sensed until `seconds` after the first frame, or until the camera fails."""
    with contextlib.closing(Sensors(camera, belt)) as sensors:
        end_s, started = time.monotonic() + OPENING_S, False
        while time.monotonic() < end_s:
            time.sleep(_POLL_S)
            sensed = sensors.poll(time.monotonic_ns())
            if sensed.frames and not started:
                end_s, started = time.monotonic() + seconds, True
            yield sensed
            if sensed.camera_fault:
                return
