"""Reads a camera on a thread of its own, so that capture never waits for inspection, and reopens it when it fails."""

import contextlib
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from firmware_io.cameras.frame import Camera, CameraError, CameraNote, CaptureSettings, DamagedFrame, Frame

_QUEUE_BYTES = 48_000_000  # Past it the oldest frames go, and show as a gap in the timestamps.
_SILENT_PERIODS = 5  # A slow camera is not silent before this many frames are missing.
_MAX_DRIVER_ERRORS = 100  # Each may have leaked a file descriptor, and a process has about 1,000.
_SILENT = "the camera has gone silent; check its cable, and reboot after reseating a ribbon"

log = logging.getLogger(__name__)


class Timeouts(NamedTuple):
    first_frame_s: float = 10.0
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
        self.notes: Sequence[CameraNote] = ()
        self._fault = ""
        self._driver_errors = 0
        self._silent_at_s = math.inf
        self._open_camera, self._settings, self._wake = open_camera, settings, wake
        self._timeouts = timeouts._replace(silence_s=max(timeouts.silence_s, _SILENT_PERIODS / settings.frames_per_s))
        self._frames: deque[Frame] = deque()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._alive_s = time.monotonic()
        self._expected = False
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)
        self._thread.start()

    @property
    def fault(self) -> str:
        """Why no frames come. Silence is noticed here, because a read may wait much longer than `silence_s`."""
        return self._fault or (_SILENT if time.monotonic() > self._silent_at_s else "")

    def take(self) -> list[Frame]:
        """The frames since the last call. Raises `CameraError` if only a new process can free the camera."""
        if time.monotonic() - self._alive_s > self._timeouts.hung_s:
            raise CameraError("the camera's driver hangs")
        if self._driver_errors >= _MAX_DRIVER_ERRORS:
            raise CameraError(f"{self._fault}, {self._driver_errors} times")
        with self._lock:
            frames, self._frames = self._frames, deque()
        return list(frames)

    def expect_frames(self) -> None:
        """Pulses must have reached a triggered camera, so its silence is now a fault."""
        self._expected = self._settings.external_trigger

    def close(self) -> None:
        self._closing.set()
        self._thread.join(self._timeouts.close_s)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                with contextlib.closing(self._open_camera()) as camera:
                    self.notes = camera.notes
                    try:
                        self._stream(camera)
                    except CameraError as error:  # Report it before closing, which may hang.
                        self._fail(str(error))
            except CameraError as error:
                self._fail(str(error))
            except Exception as error:  # A driver may raise anything, and this thread must go on.
                self._fail(f"the camera failed: {error!r}")
                self._driver_errors += 1
            self._alive_s = time.monotonic()
            self._closing.wait(self._timeouts.pause_s)

    def _fail(self, cause: str) -> None:
        if cause != self._fault:
            log.warning("camera: %s", cause)
        self._fault = cause
        self._wake()

    def _stream(self, camera: Camera) -> None:
        settings, timeouts = self._settings, self._timeouts
        quiet_since_s, limit_s, damage = time.monotonic(), timeouts.first_frame_s, ""
        started = self._expected = False
        while not self._closing.is_set():
            try:
                frame = camera.read()
            except DamagedFrame as error:
                frame, damage = None, str(error)
                self._closing.wait(settings.period_ns / 4e9)  # A dead camera may repeat itself without waiting.
            now_s = self._alive_s = time.monotonic()
            if not started and (frame is not None or damage):
                started, quiet_since_s, limit_s = True, now_s, timeouts.silence_s
            if frame is not None:
                if not (settings.external_trigger or settings.is_recording):
                    self._silent_at_s = now_s + limit_s
                quiet_since_s, damage, self._fault, self._expected = now_s, "", "", False
                self._keep(frame)
            elif settings.external_trigger and not (damage or self._expected):
                self._fault = ""  # It is open, and nothing more can be known until the belt moves.
                if now_s - quiet_since_s > timeouts.idle_s:
                    return
            elif now_s - quiet_since_s > (timeouts.silence_s if self._expected else limit_s):
                raise CameraError(damage or _SILENT)

    def _keep(self, frame: Frame) -> None:
        with self._lock:
            self._frames.append(frame)
            if len(self._frames) > max(_QUEUE_BYTES // frame.pixels.nbytes, 2):
                self._frames.popleft()
        self._wake()
