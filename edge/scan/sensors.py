"""A node's real camera, encoder and photocell."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from edge.errors import InputError
from edge.images import list_images, read_image
from edge.scan.events import Sensed
from edge.scan.settings import BeltSettings, CameraSettings
from firmware_io.cameras.capture import Capture
from firmware_io.cameras.csi import CsiCamera, import_picamera2
from firmware_io.cameras.frame import Camera, CameraError, CameraNote
from firmware_io.cameras.recording import Recording, video_frames
from firmware_io.cameras.usb import UsbCamera
from firmware_io.pins import Beam, Encoder

_PULSE_MM = 500  # A triggered camera has had a pulse when the belt has run this far.


def check_belt(camera: CameraSettings, belt: BeltSettings) -> None:
    if belt.source == "encoder" and not (belt.encoder and belt.mm_per_count):
        raise InputError('[belt] source = "encoder" needs encoder and mm_per_count (see `sawline calibrate belt`)')
    if belt.source == "speed" and camera.mode == "stitch" and not belt.speed_mm_s:
        raise InputError('[belt] source = "speed" needs speed_mm_s')


def frame_size_px(camera: CameraSettings) -> tuple[int, int]:
    """Width and height. A camera must give what the settings say, but a recording has a size of its own."""
    if not camera.is_recording:
        return camera.size_px
    first = next((pixels for pixels in _recorded_pictures(camera) if pixels is not None), None)
    if first is None:
        raise InputError(f"{camera.source}: holds no picture that can be read")
    return first.shape[1], first.shape[0]


class Sensors:
    """`wake` is called, on another thread, when a frame has come."""

    def __init__(self, camera: CameraSettings, belt: BeltSettings, wake: Callable[[], None] = lambda: None) -> None:
        check_belt(camera, belt)
        self._mm_per_count = belt.mm_per_count
        self._encoder = Encoder(belt.encoder) if belt.source == "encoder" else None
        self._beam = Beam(belt.photocell) if belt.photocell else None
        open_camera, start_ns = _opener(camera)
        self._lock = threading.Lock()  # guards the encoder and its readings
        self._readings = [] if belt.source == "controller" else [(start_ns, 0.0)]
        self._last_frame_mm = self._position_mm = 0.0
        self._capture = Capture(open_camera, camera, wake)

    @property
    def camera_notes(self) -> Sequence[CameraNote]:
        return self._capture.notes

    def poll(self, now_ns: int) -> Sensed:
        # The fault first and the encoder last: no frame may be newer than its position, or older than an ending.
        camera_fault, frames = self._capture.fault, self._capture.take()
        with self._lock:
            self._read_encoder(now_ns)
            positions, self._readings = self._readings, []
        if frames:
            self._last_frame_mm = self._position_mm
        elif abs(self._position_mm - self._last_frame_mm) > _PULSE_MM:
            self._last_frame_mm = self._position_mm
            self._capture.expect_frames()
        photocell = self._beam.read(now_ns) if self._beam else []
        belt_fault = "; ".join(pin.fault for pin in (self._encoder, self._beam) if pin and pin.fault)
        return Sensed(frames, positions, photocell, camera_fault, belt_fault)

    def encoder_mm(self, now_ns: int) -> float | None:
        """The belt's position at this moment, or None while the encoder has a fault. Any thread may ask."""
        with self._lock:
            self._read_encoder(now_ns)
            return self._position_mm if self._encoder and not self._encoder.fault else None

    def close(self) -> None:
        self._capture.close()
        for pin in filter(None, (self._encoder, self._beam)):
            pin.close()

    def _read_encoder(self, now_ns: int) -> None:
        for time_ns, count in self._encoder.read(now_ns) if self._encoder else ():
            self._position_mm = count * self._mm_per_count
            self._readings.append((time_ns, self._position_mm))


def _opener(camera: CameraSettings) -> tuple[Callable[[], Camera], int]:
    """How to open the camera, and the time from which its frames count."""
    if camera.is_csi:
        with contextlib.suppress(CameraError):  # Opening the camera raises it again, as an alarm.
            import_picamera2(camera)
        return functools.partial(CsiCamera, camera), time.monotonic_ns()
    if not camera.is_recording:
        return functools.partial(UsbCamera, camera, {}), time.monotonic_ns()
    pictures, start_ns = _recorded_pictures(camera), time.monotonic_ns()
    recording = Recording(camera, pictures, start_ns)
    return lambda: recording, start_ns


def _recorded_pictures(camera: CameraSettings) -> Iterator[np.ndarray | None]:
    path = Path(camera.source)
    if not path.exists():
        raise InputError(f'{path}: no such video or folder; a camera is "csi", or a device under /dev')
    try:
        return _readable(list_images([path])) if path.is_dir() else video_frames(camera.source)
    except CameraError as error:
        raise InputError(error) from None


def _readable(paths: list[Path]) -> Iterator[np.ndarray | None]:
    for path in paths:
        try:
            yield read_image(path)
        except InputError:
            yield None
