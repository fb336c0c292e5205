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
    """What is sensed until `seconds` after the first frame, or until the camera fails."""
    end_s, started = time.monotonic() + _OPENING_S, False
    while time.monotonic() < end_s:
        time.sleep(_POLL_S)
        sensed = sensors.poll(time.monotonic_ns())
        if sensed.frames and not started:
            end_s, started = time.monotonic() + seconds, True
        yield sensed
        if sensed.camera_fault:
            return
