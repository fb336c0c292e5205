"""A node's real camera, encoder and photocell."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from edge.board import Face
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
        return camera.view_px
    first = next((pixels for pixels in _recorded_pictures(camera) if pixels is not None), None)
    if first is None:
        raise InputError(f"{camera.source}: holds no picture that can be read")
    height, width, _ = camera.view_of(first).shape
    return width, height


class Sensors:
    """`wake` is called, on another thread, when a frame has come. `others` are the cameras beside the first."""

    def __init__(
        self,
        camera: CameraSettings,
        belt: BeltSettings,
        wake: Callable[[], None] = lambda: None,
        others: Mapping[Face, CameraSettings] = {},
    ) -> None:
        check_belt(camera, belt)
        self._mm_per_count = belt.mm_per_count
        self._encoder = Encoder(belt.encoder) if belt.source == "encoder" else None
        self._beam = Beam(belt.photocell) if belt.photocell else None
        self._cameras = {Face.TOP: camera, **others}
        openers = {face: _opener(each) for face, each in self._cameras.items()}
        start_ns = time.monotonic_ns()  # Recordings all count from here.
        self._lock = threading.Lock()  # guards the encoder and its readings
        self._readings = [] if belt.source == "controller" else [(start_ns, 0.0)]
        self._position_mm, self._last_frame_mm = 0.0, dict.fromkeys(self._cameras, 0.0)
        self._captures = {face: Capture(openers[face](start_ns), each, wake) for face, each in self._cameras.items()}

    def camera_notes(self, face: Face = Face.TOP) -> Sequence[CameraNote]:
        return self._captures[face].notes

    def poll(self, now_ns: int) -> Sensed:
        # The faults first and the encoder last: no frame may be newer than its position, or older than an ending.
        seen = {face: self._take_frames(face) for face in self._captures}
        with self._lock:
            self._read_encoder(now_ns)
            positions, self._readings = self._readings, []
        for face, capture in self._captures.items():
            if seen[face].frames:
                self._last_frame_mm[face] = self._position_mm
            elif abs(self._position_mm - self._last_frame_mm[face]) > _PULSE_MM:
                self._last_frame_mm[face] = self._position_mm
                capture.expect_frames()
        photocell = self._beam.read(now_ns) if self._beam else []
        belt_fault = "; ".join(pin.fault for pin in (self._encoder, self._beam) if pin and pin.fault)
        top = seen.pop(Face.TOP)
        return Sensed(top.frames, positions, photocell, top.camera_fault, belt_fault, seen)

    def encoder_mm(self, now_ns: int) -> float | None:
        """The belt's position at this moment, or None while the encoder has a fault. Any thread may ask."""
        with self._lock:
            self._read_encoder(now_ns)
            return self._position_mm if self._encoder and not self._encoder.fault else None

    def close(self) -> None:
        for capture in self._captures.values():
            capture.close()
        for pin in filter(None, (self._encoder, self._beam)):
            pin.close()

    def _take_frames(self, face: Face) -> Sensed:
        capture, camera = self._captures[face], self._cameras[face]
        fault, frames = capture.fault, capture.take()
        return Sensed([frame._replace(pixels=camera.view_of(frame.pixels)) for frame in frames], camera_fault=fault)

    def _read_encoder(self, now_ns: int) -> None:
        for time_ns, count in self._encoder.read(now_ns) if self._encoder else ():
            self._position_mm = count * self._mm_per_count
            self._readings.append((time_ns, self._position_mm))


def _opener(camera: CameraSettings) -> Callable[[int], Callable[[], Camera]]:
    """Does what is slow. The result takes the time from which frames count, and gives a way to open the camera."""
    if camera.is_csi:
        with contextlib.suppress(CameraError):  # Opening the camera raises it again, as an alarm.
            import_picamera2(camera)
        return lambda _: functools.partial(CsiCamera, camera)
    if not camera.is_recording:
        return lambda _: functools.partial(UsbCamera, camera, {})
    pictures = _recorded_pictures(camera)
    return lambda start_ns: functools.cache(functools.partial(Recording, camera, pictures, start_ns))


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
