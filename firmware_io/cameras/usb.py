"""A USB camera, through OpenCV's V4L2 backend."""

import contextlib
import math
import os
import time

import cv2
import numpy as np

from firmware_io.cameras.frame import CameraError, CaptureSettings, DamagedFrame, Frame, half_exposure_ns
from firmware_io.cameras.jpeg import decode_jpeg

_MANUAL_EXPOSURE = 1
_EXPOSURE_UNIT_US = 100
_CLOCK_TOLERANCE_NS = 5_000_000_000


class UsbCamera:
    def __init__(self, settings: CaptureSettings) -> None:
        self._settings = settings
        self._stamp_ms = 0.0
        self._raw: np.ndarray = np.empty(0, np.uint8)
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "1")  # or a silent camera holds a read for 10 s
        self._capture = cv2.VideoCapture(settings.source, cv2.CAP_V4L2)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            if not self._capture.isOpened():
                raise CameraError(f"{settings.source} does not open; check the cable, the name and the `video` group")
            self._compressed = self._choose_format() == "MJPG"
            self._lock_picture()
            on_failure.pop_all()

    def _choose_format(self) -> str:
        """Uncompressed frames if the bus carries them fast enough."""
        settings, capture = self._settings, self._capture
        keys = (cv2.CAP_PROP_FOURCC, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS)
        for name in ("YUYV", "MJPG"):
            wanted = (cv2.VideoWriter.fourcc(*name), *settings.size_px, settings.frames_per_s)
            for key, value in zip(keys, wanted, strict=True):
                capture.set(key, value)
            given = tuple(map(capture.get, keys))
            if given[:3] == wanted[:3] and math.isclose(given[3], wanted[3], rel_tol=0.03):
                capture.set(cv2.CAP_PROP_CONVERT_RGB, name != "MJPG")  # OpenCV's decoder passes broken frames as good.
                return name
        raise CameraError(
            f"the camera's nearest mode is {given[1]:.0f}x{given[2]:.0f} at {given[3]:g} frames/s; set size_px and "
            "frames_per_s to one that `v4l2-ctl --list-formats-ext` shows"
        )

    def _lock_picture(self) -> None:
        self._capture.set(cv2.CAP_PROP_AUTOFOCUS, 0)  # A fixed lens has no such control.
        for name, key, value in (
            ("manual exposure", cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE),
            ("exposure_us", cv2.CAP_PROP_EXPOSURE, max(round(self._settings.exposure_us / _EXPOSURE_UNIT_US), 1)),
            ("manual white balance", cv2.CAP_PROP_AUTO_WB, 0),
            ("white_balance_k", cv2.CAP_PROP_WB_TEMPERATURE, self._settings.white_balance_k),
        ):
            self._capture.set(key, value)
            if not math.isclose(self._capture.get(key), value, rel_tol=0.03):
                raise CameraError(f"the camera does not keep {name}; `v4l2-ctl --list-ctrls` shows what it can do")

    def read(self) -> Frame | None:
        asked_s = time.monotonic()
        ok, raw = self._capture.read()
        if not ok:
            if time.monotonic() - asked_s > 0.5:  # It waited: silence. An unplugged camera fails at once.
                return None
            raise CameraError("the camera has stopped answering; check its cable")
        stamp_ms, last_ms, last_raw = self._capture.get(cv2.CAP_PROP_POS_MSEC), self._stamp_ms, self._raw
        self._stamp_ms, self._raw = stamp_ms, raw
        if stamp_ms <= last_ms or _same(raw, last_raw):
            raise DamagedFrame("the camera repeats one frame; check its cable")
        time_ns = round(stamp_ms * 1e6) - half_exposure_ns(self._settings.exposure_us)
        if abs(time.monotonic_ns() - time_ns) > _CLOCK_TOLERANCE_NS:
            raise DamagedFrame("frames are not stamped on the monotonic clock; load uvcvideo with clock=monotonic")
        pixels = _decode(raw.tobytes()) if self._compressed else raw
        if pixels.shape[1::-1] != self._settings.size_px:
            raise DamagedFrame("frames come at the wrong size; use a shorter cable, or no hub")
        return Frame(pixels, time_ns)

    def close(self) -> None:
        self._capture.release()


def _same(raw: np.ndarray, earlier: np.ndarray) -> bool:
    """A live sensor's noise never repeats, unless the picture is all black or all white."""
    some = raw.ravel()[::97]
    return raw.shape == earlier.shape and np.array_equal(some, earlier.ravel()[::97]) and bool(np.ptp(some))


def _decode(jpeg: bytes) -> np.ndarray:
    try:
        return decode_jpeg(jpeg)
    except ValueError as error:
        raise DamagedFrame(f"frames arrive damaged ({error}); use a shorter cable, or no hub") from None
