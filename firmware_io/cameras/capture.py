"""Reads a camera on a thread of its own, so that capture never waits for inspection, and reopens it when it fails."""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from firmware_io.cameras.frame import Camera, CameraError, CaptureSettings, DamagedFrame, Frame

_QUEUE_BYTES = 48_000_000  # Past it the oldest frames go, and show as a gap in the timestamps.
_SILENT = "the camera has gone silent; check its cable, and reboot after reseating a ribbon"

log = logging.getLogger(__name__)


class Timeouts(NamedTuple):
    silence_s: float = 1.0  # without a good frame, before the camera is reopened
    idle_s: float = 3600.0  # the same, but no fault, for a camera that waits for pulses
    pause_s: float = 1.0  # between attempts
    close_s: float = 1.0
    hung_s: float = 60.0  # inside the driver


class Capture:
    def __init__(
        self,
        open_camera: Callable[[], Camera],
        settings: CaptureSettings,
        wake: Callable[[], None],
        timeouts: Timeouts = Timeouts(),  # noqa: B008 (immutable)
    ) -> None:
        self.fault = ""
        self._open_camera, self._settings, self._wake = open_camera, settings, wake
        self._timeouts = timeouts._replace(silence_s=max(timeouts.silence_s, 5 / settings.frames_per_s))
        self._frames: deque[Frame] = deque()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._alive_s = time.monotonic()
        self._expected = False
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)
        self._thread.start()

    def take(self) -> list[Frame]:
        """The frames since the last call. Raises `CameraError` if only a new process can free the camera."""
        if time.monotonic() - self._alive_s > self._timeouts.hung_s:
            raise CameraError("the camera's driver hangs")
        with self._lock:
            frames, self._frames = self._frames, deque()
        return list(frames)

    def expect_frames(self) -> None:
        """Pulses must have reached a triggered camera, so its silence is now a fault."""
        self._expected = True

    def close(self) -> None:
        self._closing.set()
        self._thread.join(self._timeouts.close_s)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                with contextlib.closing(self._open_camera()) as camera:
                    try:
                        self._stream(camera)
                    except CameraError as error:  # Told before closing, which may hang.
                        self._fail(str(error))
            except CameraError as error:
                self._fail(str(error))
            except Exception as error:  # Drivers raise what they like, and this thread must outlive it.
                self._fail(f"the camera failed: {error!r}")
            self._alive_s = time.monotonic()
            self._closing.wait(self._timeouts.pause_s)

    def _fail(self, cause: str) -> None:
        if cause != self.fault:
            log.warning("camera: %s", cause)
        self.fault = cause
        self._wake()

    def _stream(self, camera: Camera) -> None:
        good_s, trouble, self._expected = time.monotonic(), "", False
        while not self._closing.is_set():
            try:
                frame = camera.read()
            except DamagedFrame as damage:
                frame, trouble = None, str(damage)
                self._closing.wait(self._settings.period_ns / 4e9)  # A dead camera may repeat itself without waiting.
            self._alive_s = time.monotonic()
            quiet_s = self._alive_s - good_s
            if frame is not None:
                good_s, trouble, self.fault, self._expected = self._alive_s, "", "", False
                self._keep(frame)
            elif self._settings.external_trigger and not (trouble or self._expected):
                self.fault = ""  # It is open, and nothing more can be known until the belt moves.
                if quiet_s > self._timeouts.idle_s:
                    return
            elif quiet_s > self._timeouts.silence_s:
                raise CameraError(trouble or _SILENT)

    def _keep(self, frame: Frame) -> None:
        with self._lock:
            self._frames.append(frame)
            if len(self._frames) > max(_QUEUE_BYTES // frame.pixels.nbytes, 2):
                self._frames.popleft()
        self._wake()
