"""Stands in for libcamera's Python bindings under the real picamera2, with the habits of the real ones that can hurt.

- The camera manager lives only while something refers to it or to one of its cameras.
- It reads the tuning once, as it starts. A camera whose tuning cannot be read is left out.
- Controls are clipped without an error, and a value of the wrong type is refused.
- A camera that gets no light (`Ribbon.expose`) stalls in silence.
"""

import contextlib
import enum
import json
import os
import sys
import threading
import weakref
from collections import deque
from dataclasses import astuple, dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

_libcamera = sys.modules[__name__]
ribbon = None  # what is plugged in; `csi_rig` sets it

ControlType = enum.Enum("ControlType", "Integer Float String Rectangle Size")
StreamRole = enum.Enum("StreamRole", "Raw StillCapture VideoRecording Viewfinder")
Orientation = enum.Enum("Orientation", [f"Rotate{d}{mirror}" for d in (0, 90, 180, 270) for mirror in ("", "Mirror")])
FrameMetadata = SimpleNamespace(Status=enum.Enum("Status", "Success Error"))
PixelFormat = str


class ControlId(NamedTuple):
    name: str
    type: ControlType


def _ids(**names_by_type):
    ids = [ControlId(name, ControlType[kind]) for kind, names in names_by_type.items() for name in names.split()]
    return SimpleNamespace(**{each.name: each for each in ids})


controls = _ids(
    Integer="ExposureTime ExposureTimeMode AnalogueGainMode FrameDuration FrameDurationLimits SensorTimestamp "
    "NoiseReductionMode AfMode",
    Float="AnalogueGain ColourGains ColourCorrectionMatrix Sharpness LensPosition",
)
controls.draft = SimpleNamespace(NoiseReductionModeEnum=enum.IntEnum("Mode", "Off Fast HighQuality Minimal", start=0))
properties = _ids(
    String="Model", Integer="ColorFilterArrangement", Size="PixelArraySize", Rectangle="ScalerCropMaximum"
)


@dataclass
class Size:
    width: int
    height: int


@dataclass
class Rectangle:
    x: int
    y: int
    width: int
    height: int


class Transform:
    __hash__ = object.__hash__

    def __init__(self, other=None, hflip=0, vflip=0, transpose=0):
        vars(self).update(vars(other) if other else {"hflip": hflip, "vflip": vflip, "transpose": transpose})

    def __str__(self):
        return str(vars(self))


class ColorSpace:
    YcbcrEncoding, Range = enum.Enum("YcbcrEncoding", "Null Rec601"), enum.Enum("Range", "Full Limited")
    __hash__ = object.__hash__

    def __init__(self, other):
        self.primaries = self.transferFunction = getattr(other, "primaries", other)
        self.ycbcrEncoding, self.range = self.YcbcrEncoding.Rec601, self.Range.Full

    def __str__(self):
        return self.primaries


for _name in ("Sycc", "Smpte170m", "Rec709", "Raw"):
    setattr(ColorSpace, _name, staticmethod(lambda name=_name: ColorSpace(name)))


class SensorConfiguration:
    pass


class FrameBuffer:
    Plane = SimpleNamespace

    def __init__(self, planes):
        self.planes, self.metadata = planes, SimpleNamespace(status=FrameMetadata.Status.Success)


class Request:
    Status = enum.Enum("Status", "Pending Complete Cancelled")

    def __init__(self, cookie):
        self.cookie, self.buffers = cookie, {}
        self.reuse()

    def add_buffer(self, stream, buffer):
        self.buffers[stream] = buffer

    def reuse(self):
        self.status, self.metadata = self.Status.Pending, {}


class CameraConfiguration(list):
    Status = enum.Enum("Status", "Valid Adjusted Invalid")
    at = list.__getitem__

    def validate(self):
        main, sensor_size = self[0], self.sensor_config.output_size
        main.size = Size(min(main.size.width, sensor_size.width), min(main.size.height, sensor_size.height))
        for stream in self:
            stream.stride = -(-stream.size.width * 3 // 64) * 64  # Rows are padded.
            stream.frame_size = stream.stride * stream.size.height
        return self.Status.Adjusted


class Mode(NamedTuple):
    frames_per_s: float
    sensor_columns: int  # that it reads, before binning


class Sensor(NamedTuple):
    model: str
    modes: dict[tuple[int, int], Mode]
    gains: tuple[float, float]
    more_controls: tuple[str, ...] = ("ColourGains",)


GLOBAL_SHUTTER = Sensor("imx296", {(1456, 1088): Mode(60.38, 1456)}, (1.0, 15.7))
MONOCHROME = GLOBAL_SHUTTER._replace(more_controls=())
MODULE_3 = Sensor(
    "imx708",
    {(1536, 864): Mode(120.13, 3072), (2304, 1296): Mode(56.03, 4608), (4608, 2592): Mode(14.35, 4608)},
    (1.123, 16.0),
    ("ColourGains", "AfMode", "LensPosition"),
)
_ROW_US = 14.8


class CameraManager:
    @staticmethod
    def singleton():
        manager = ribbon.manager() or CameraManager()
        ribbon.manager = weakref.ref(manager)
        return manager

    def __init__(self):
        self.event_fd = os.eventfd(0, os.EFD_NONBLOCK)
        weakref.finalize(self, os.close, self.event_fd)
        self._ready, self._cameras = deque(), weakref.WeakValueDictionary()
        self._tuning = None
        if ribbon.sensor:
            path = Path(os.environ.get("LIBCAMERA_RPI_TUNING_FILE") or ribbon.tunings / f"{ribbon.sensor.model}.json")
            if path.exists():
                tuning = json.loads(path.read_text())
                self._tuning = tuning if tuning["target"] == ribbon.target else None

    @property
    def cameras(self):
        return [self._cameras.setdefault(0, Camera(self, ribbon, self._tuning))] if self._tuning else []

    def finish(self, request):
        self._ready.append(request)
        os.eventfd_write(self.event_fd, 1)

    def get_ready_requests(self):
        with contextlib.suppress(BlockingIOError):
            os.eventfd_read(self.event_fd)
        return [self._ready.popleft() for _ in range(len(self._ready))]


class Camera:
    id = "/base/soc/i2c0mux/i2c@1/sensor@1a"

    def __init__(self, manager, ribbon, tuning):
        self._manager, self._ribbon, self._sensor = manager, ribbon, ribbon.sensor
        self.tuning = {name: settings for entry in tuning["algorithms"] for name, settings in entry.items()}
        self.queue, self._lock = deque(), threading.Lock()
        names = ("ExposureTime", "FrameDurationLimits", "NoiseReductionMode", "Sharpness", *self._sensor.more_controls)
        self.controls = {getattr(controls, name): SimpleNamespace(min=0, max=1e6, default=1) for name in names}
        lowest, highest = self._sensor.gains
        self.controls[controls.AnalogueGain] = SimpleNamespace(min=lowest, max=highest, default=1.0)
        self.properties = {
            properties.Model: self._sensor.model,
            properties.ColorFilterArrangement: 0,
            properties.PixelArraySize: Size(*max(self._sensor.modes)),
            properties.ScalerCropMaximum: Rectangle(0, 0, 0, 0),
        }

    def acquire(self):
        if self._ribbon.in_use:
            raise RuntimeError("Failed to acquire camera: Device or resource busy")
        self._ribbon.in_use = True

    def release(self):
        self._ribbon.in_use = False

    def generate_configuration(self, roles):
        sizes = [Size(*size) for size in self._sensor.modes]
        formats = SimpleNamespace(pixel_formats=["SRGGB10_CSI2P"], sizes=lambda _: sizes)
        return CameraConfiguration(SimpleNamespace(formats=formats, stream=object()) for _ in roles)

    def configure(self, configuration):
        self.main, self._mode = configuration[0], self._sensor.modes[astuple(configuration.sensor_config.output_size)]
        self.properties[properties.ScalerCropMaximum] = Rectangle(0, 0, self._mode.sensor_columns, 0)

    def create_request(self, cookie):
        return Request(cookie)

    def start(self, values):
        for control, value in values.items():
            if control.type is ControlType.Integer and np.asarray(value).dtype.kind == "f":
                raise RuntimeError("Unable to cast Python instance of type <class 'float'> to C++ type")
        self.values = {control.name: value for control, value in values.items()}
        self._ribbon.started.append(self)

    def queue_request(self, request):
        with self._lock:
            self.queue.append(request)

    def stop(self):
        if self._ribbon.wedged:
            self._ribbon.hung.set()
            self._ribbon.freed.wait()
        with self._lock:
            self.queue.clear()

    def expose(self, light, readout_ns):
        """`light` is BGR, from 0 to 1. With no free buffer the frame is lost."""
        curve = np.reshape(self.tuning["rpi.contrast"]["gamma_curve"], (-1, 2))
        levels = np.rint(np.interp(light * 65535, *curve.T) / 257).astype(np.uint8)
        rows = np.full((self.main.size.height, self.main.stride), 0x55, np.uint8)
        # The formats' names list their bytes backwards.
        step = {"RGB888": 1, "BGR888": -1}[self.main.pixel_format]
        rows[:, : levels[0].size] = levels[:, :, ::step].reshape(len(rows), -1)
        period_us = max(self.values["FrameDurationLimits"][1], round(1e6 / self._mode.frames_per_s))
        with self._lock:
            if not self.queue:
                return
            request = self.queue.popleft()
        os.pwrite(request.buffers[self.main.stream].planes[0].fd, rows.tobytes(), 0)
        request.status = Request.Status.Complete
        request.metadata = {
            controls.SensorTimestamp: readout_ns,
            controls.FrameDuration: period_us,
            controls.ExposureTime: int(min(self.values["ExposureTime"], period_us) // _ROW_US * _ROW_US),
            controls.AnalogueGain: float(np.clip(self.values["AnalogueGain"], *self._sensor.gains)),
            controls.ColourGains: self.values["ColourGains"],
            controls.ColourCorrectionMatrix: tuple(self.tuning["rpi.ccm"]["ccms"][0]["ccm"]),
        }
        self._manager.finish(request)
