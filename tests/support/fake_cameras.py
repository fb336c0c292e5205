"""Stand-ins for picamera2 and OpenCV's V4L2 capture, with the habits of the real ones that can hurt."""

import atexit
import concurrent.futures
import threading
import time
from collections import deque
from types import SimpleNamespace

import cv2
import numpy as np

# picamera2's format names list the bytes backwards.
_CHANNELS = {"RGB888": [0, 1, 2], "BGR888": [2, 1, 0], "XRGB8888": [0, 1, 2, 0], "XBGR8888": [2, 1, 0, 0]}


class _Request:
    def __init__(self, camera, buffer, metadata):
        self._camera, self._buffer, self._metadata = camera, buffer, metadata

    def get_metadata(self):
        return self._metadata

    def make_array(self, name):
        return self._buffer[:, : self._camera.config[name]["size"][0]].copy()

    def release(self):
        if self._buffer is None:
            raise RuntimeError("released twice")
        self._buffer[:] = 0x55  # The camera writes over it.
        self._camera.free.append(self._buffer)
        self._buffer = None


class FakePicamera2:
    """`expose` plays the sensor. A camera that is not exposed is a stalled one: it raises nothing."""

    def __init__(self, sensor, index):
        if index >= sensor.cameras:
            raise sensor.missing("no camera")
        self.sensor, self.camera_controls = sensor, dict.fromkeys(sensor.controls)
        self.free, self.jobs, self.kept, self.started = deque(), deque(), None, False
        self._lock = threading.Lock()
        sensor.opened.append(self)
        atexit.register(self.close)

    def create_video_configuration(self, main, colour_space=None, controls=(), buffer_count=6):
        main = {"format": "XBGR8888"} | main
        return {"main": main, "colour_space": colour_space, "controls": dict(controls), "buffer_count": buffer_count}

    def configure(self, config):
        for name in config["controls"]:
            if name not in self.camera_controls:
                raise RuntimeError(f"Control {name} is not advertised by libcamera")
        width, height = config["main"]["size"] = tuple(side // 2 * 2 for side in config["main"]["size"])
        padded = (height, -(-width // 64) * 64, len(_CHANNELS[config["main"]["format"]]))
        self.config, self.free = config, deque(np.zeros(padded, np.uint8) for _ in range(config["buffer_count"]))

    def camera_configuration(self):
        return self.config

    def start(self):
        self.started = True

    def expose(self, bgr, readout_ns):
        controls = self.config["controls"]
        period_us = max(controls["FrameDurationLimits"][1], self.sensor.shortest_period_us)
        metadata = {
            "SensorTimestamp": readout_ns,
            "FrameDuration": period_us,
            "ExposureTime": int(min(controls["ExposureTime"], period_us) // 14.8 * 14.8),
            "AnalogueGain": min(controls["AnalogueGain"], 16.0),
            "ColourGains": controls["ColourGains"],
        }
        with self._lock:
            if not self.free:
                return
            buffer = self.free.popleft()
            buffer[:, : bgr.shape[1]] = bgr[:, :, _CHANNELS[self.config["main"]["format"]]]
            request = _Request(self, buffer, metadata)
            if self.jobs:
                self.jobs.popleft().set_result(request)
                return
            if self.kept:  # The queue holds one frame; an unclaimed one goes without a word.
                self.kept.release()
            self.kept = request

    def capture_request(self, wait=None):
        job = concurrent.futures.Future()
        with self._lock:
            if self.kept:
                job.set_result(self.kept)
                self.kept = None
            else:
                self.jobs.append(job)  # It stays there after a timeout, and takes a buffer when a frame comes.
        return job if wait is False else self.wait(job, wait)

    def wait(self, job, timeout=None):
        return job.result(timeout)

    def cancel_all_and_flush(self):
        self.jobs.clear()

    def stop(self):
        if self.jobs or self.sensor.wedged:
            self.sensor.hung.set()
            self.sensor.freed.wait()
        self.started = False

    def close(self):
        atexit.unregister(self.close)
        if self.started:
            self.stop()


class Ribbon:
    """What is on the Pi's camera connector, and the two modules that reach it."""

    def __init__(self):
        self.cameras, self.missing, self.shortest_period_us, self.wedged = 1, RuntimeError, 16_562, False
        self.controls = {"ExposureTime", "AnalogueGain", "ColourGains", "FrameDurationLimits", "NoiseReductionMode"}
        self.opened, self.hung, self.freed = [], threading.Event(), threading.Event()
        self.modules = {
            "picamera2": SimpleNamespace(Picamera2=lambda index=0: FakePicamera2(self, index)),
            "libcamera": SimpleNamespace(ColorSpace=SimpleNamespace(Sycc=lambda: "sYCC")),
        }


class UsbPort:
    """A UVC camera on USB 2. `open` stands in for `cv2.VideoCapture`."""

    def __init__(self):
        self.plugged, self.repeats, self.fixed, self.opened_s, self.reads = True, False, set(), [], 0
        self.modes = {"YUYV": [(640, 480, 30), (96, 320, 10)], "MJPG": [(640, 480, 60), (96, 320, 60)]}
        self.buffers = deque()

    def open(self, path, backend):
        assert backend == cv2.CAP_V4L2
        self.opened_s.append(time.monotonic())
        return _FakeV4L2(self)

    def expose(self, bgr, stamp_ns, jpeg=None):
        if len(self.buffers) < 4:  # The driver's buffers are handed out oldest first; when full, new frames are lost.
            jpeg = jpeg or cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes()
            self.buffers.append((bgr, jpeg, stamp_ns))


class _FakeV4L2:
    def __init__(self, port):
        self._port, self._open, self._last = port, port.plugged, None
        self._values = {cv2.CAP_PROP_AUTO_EXPOSURE: 3, cv2.CAP_PROP_AUTO_WB: 1, cv2.CAP_PROP_CONVERT_RGB: 1}
        self._values |= {cv2.CAP_PROP_EXPOSURE: 156, cv2.CAP_PROP_WB_TEMPERATURE: 4000, cv2.CAP_PROP_POS_MSEC: 0}
        self._values |= {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480, cv2.CAP_PROP_FPS: 30}
        self._values[cv2.CAP_PROP_FOURCC] = cv2.VideoWriter.fourcc(*"YUYV")

    def isOpened(self):
        return self._open  # even after an unplug

    def set(self, key, value):
        automatic = {
            cv2.CAP_PROP_EXPOSURE: self._values[cv2.CAP_PROP_AUTO_EXPOSURE] != 1,
            cv2.CAP_PROP_WB_TEMPERATURE: self._values[cv2.CAP_PROP_AUTO_WB],
        }
        if key not in self._values or key in self._port.fixed or automatic.get(key):
            return False
        self._values[key] = value
        return True

    def get(self, key):
        keys = [cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS]
        if key not in keys:
            return float(self._values.get(key, -1))
        modes = self._port.modes[int(self._values[cv2.CAP_PROP_FOURCC]).to_bytes(4, "little").decode()]
        nearest = min(modes, key=lambda mode: [abs(m - self._values[k]) for m, k in zip(mode, keys, strict=True)])
        return float(nearest[keys.index(key)])

    def read(self):
        self._port.reads += 1
        if not self._port.plugged:
            return (True, self._last.copy()) if self._port.repeats else (False, None)
        deadline_s = time.monotonic() + 1
        while not self._port.buffers:
            if time.monotonic() > deadline_s or not self._port.plugged:
                return False, None
            time.sleep(0.002)
        bgr, jpeg, stamp_ns = self._port.buffers.popleft()
        self._values[cv2.CAP_PROP_POS_MSEC] = stamp_ns / 1e6
        self._last = bgr if self._values[cv2.CAP_PROP_CONVERT_RGB] else np.frombuffer(jpeg, np.uint8)[None]
        return True, self._last

    def release(self):
        self._open = False


def eventually(check, seconds=10):
    """Wait for another thread."""
    deadline_s = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.005)
    return found
