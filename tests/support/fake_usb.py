"""A stand-in for OpenCV's V4L2 capture, with the habits of the real one that can hurt.

Every call first goes to a real `cv2.VideoCapture` that has no device, which checks the types of its arguments.
"""

import os
import time
from collections import deque

import cv2
import numpy as np

_RealCapture = cv2.VideoCapture
_MODE_KEYS = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS)
# By control: its automatic switch, and the switch's value for manual.
_SWITCHES = {
    cv2.CAP_PROP_EXPOSURE: (cv2.CAP_PROP_AUTO_EXPOSURE, 1),
    cv2.CAP_PROP_WB_TEMPERATURE: (cv2.CAP_PROP_AUTO_WB, 0),
    cv2.CAP_PROP_FOCUS: (cv2.CAP_PROP_AUTOFOCUS, 0),
}
CONTROLS = {  # lowest, highest, and at power-on
    cv2.CAP_PROP_AUTO_EXPOSURE: (1, 3, 3),
    cv2.CAP_PROP_EXPOSURE: (3, 2047, 156),
    cv2.CAP_PROP_AUTO_WB: (0, 1, 1),
    cv2.CAP_PROP_WB_TEMPERATURE: (2000, 6500, 4000),
    cv2.CAP_PROP_AUTOFOCUS: (0, 1, 1),
    cv2.CAP_PROP_FOCUS: (0, 250, 0),
    cv2.CAP_PROP_GAIN: (0, 255, 64),
    cv2.CAP_PROP_BACKLIGHT: (0, 1, 1),
}


class UsbPort:
    """A UVC camera on USB 2. `open` stands in for `cv2.VideoCapture`. Controls in `stuck` take no new value."""

    def __init__(self):
        self.plugged, self.repeats, self.stuck, self.opened_s, self.reads = True, False, set(), [], 0
        self.modes = {"YUYV": [(640, 480, 30), (96, 320, 10)], "MJPG": [(640, 480, 60), (96, 320, 60)]}
        self.buffers, self.start_s = deque(), 0.0
        self.power_on()

    def power_on(self):
        self.controls = {key: at_power_on for key, (_, _, at_power_on) in CONTROLS.items()}

    def open(self, path, backend):
        assert isinstance(path, str) and backend == cv2.CAP_V4L2
        self.opened_s.append(time.monotonic())
        return _FakeV4L2(self)

    def expose(self, bgr, stamp_ns, jpeg=None):
        if len(self.buffers) < 4:  # The driver's buffers are handed out oldest first; when full, new frames are lost.
            self.buffers.append((bgr, jpeg, stamp_ns))


class _FakeV4L2:
    def __init__(self, port):
        self._port, self._open, self._last, self._real = port, port.plugged, None, _RealCapture()
        self._streams_at_s = None
        self._values = dict(zip(_MODE_KEYS, (640, 480, 30), strict=True))
        self._values |= {cv2.CAP_PROP_CONVERT_RGB: 1, cv2.CAP_PROP_POS_MSEC: 0}
        self._values[cv2.CAP_PROP_FOURCC] = cv2.VideoWriter.fourcc(*"YUYV")

    def isOpened(self):
        return self._open  # even after an unplug

    def set(self, key, value):
        self._real.set(key, value)
        controls, (switch, manual) = self._port.controls, _SWITCHES.get(key, (None, None))
        if key in self._values:
            self._values[key] = round(value)
        elif key in controls and key not in self._port.stuck and controls.get(switch, manual) == manual:
            controls[key] = np.clip(round(value), *CONTROLS[key][:2])
        else:
            return False
        return True

    def get(self, key):
        self._real.get(key)
        if key not in _MODE_KEYS:
            return float((self._values | self._port.controls).get(key, -1))
        modes = self._port.modes[self._values[cv2.CAP_PROP_FOURCC].to_bytes(4, "little").decode()]
        nearest = min(modes, key=lambda mode: [abs(m - self._values[k]) for m, k in zip(mode, _MODE_KEYS, strict=True)])
        return float(nearest[_MODE_KEYS.index(key)])

    def read(self):
        self._port.reads += 1
        if not self._port.plugged:
            return (True, self._last.copy()) if self._port.repeats else (False, None)
        self._streams_at_s = self._streams_at_s or time.monotonic() + self._port.start_s
        deadline_s = time.monotonic() + int(os.environ.get("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", 10))
        while not self._port.buffers or time.monotonic() < self._streams_at_s:
            if time.monotonic() > deadline_s or not self._port.plugged:
                return False, None
            time.sleep(0.002)
        bgr, jpeg, stamp_ns = self._port.buffers.popleft()
        self._values[cv2.CAP_PROP_POS_MSEC] = stamp_ns / 1e6
        if self._values[cv2.CAP_PROP_CONVERT_RGB]:
            self._last = bgr
        else:
            jpeg = jpeg or cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes()
            self._last = np.frombuffer(jpeg, np.uint8)[None]
        return True, self._last

    def release(self):
        self._open = False
