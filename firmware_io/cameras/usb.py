"""A USB camera, through OpenCV's V4L2 backend.

OpenCV waits 10 s for a frame. That is left so: a camera may take seconds to start, and a first read that times out
leaves OpenCV's buffers in disorder.
"""

import contextlib
import math
import time

import cv2
import numpy as np

from firmware_io.cameras.frame import CameraError, CameraNote, CaptureSettings, DamagedFrame, Frame, half_exposure_ns
from firmware_io.cameras.jpeg import decode_jpeg

_NO_SUCH_CONTROL = -1  # what OpenCV reads
_OFF, _MANUAL_EXPOSURE = 0, 1
_EXPOSURE_UNIT_US = 100
_TOLERANCE = 0.03
_CLOCK_TOLERANCE_NS = 5_000_000_000
_UNPLUGGED_S = 0.5  # A read from an unplugged camera fails at once; one from a silent camera waits first.
_SAMPLE_STEP = 97  # a prime, so that the bytes compared come from all columns and colours
_LIST_CONTROLS = "`v4l2-ctl --list-ctrls` shows what it can do"


class UsbCamera:
    def __init__(self, settings: CaptureSettings, first_values: dict[int, float]) -> None:
        """`first_values` keeps the gain and focus of the first opening, since an unplugged camera forgets them."""
        self.notes: list[CameraNote] = []
        self._settings, self._first_values = settings, first_values
        self._stamp_ms = 0.0
        self._raw: np.ndarray = np.empty(0, np.uint8)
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
            if given[:3] == wanted[:3] and math.isclose(given[3], wanted[3], rel_tol=_TOLERANCE):
                capture.set(cv2.CAP_PROP_CONVERT_RGB, int(name != "MJPG"))  # OpenCV passes broken JPEGs as good.
                return name
        raise CameraError(
            f"the camera's nearest mode is {given[1]:.0f}x{given[2]:.0f} at {given[3]:g} frames/s; set size_px and "
            "frames_per_s to one that `v4l2-ctl --list-formats-ext` shows"
        )

    def _lock_picture(self) -> None:
        settings = self._settings
        # A camera ignores a value until its automatic control is off. One that lacks the switch has nothing to lock.
        for name, key, value in (
            ("manual exposure", cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE),
            ("manual white balance", cv2.CAP_PROP_AUTO_WB, _OFF),
            ("manual focus", cv2.CAP_PROP_AUTOFOCUS, _OFF),
        ):
            if self._has(key):
                self._require(name, key, value)
        self._capture.set(cv2.CAP_PROP_BACKLIGHT, _OFF)
        exposure = max(round(settings.exposure_us / _EXPOSURE_UNIT_US), 1)
        self._lock("exposure_us", cv2.CAP_PROP_EXPOSURE, exposure, unit=_EXPOSURE_UNIT_US)
        self._lock("white_balance_k", cv2.CAP_PROP_WB_TEMPERATURE, settings.white_balance_k)
        self._lock("usb_gain", cv2.CAP_PROP_GAIN, settings.usb_gain)
        self._lock("usb_focus", cv2.CAP_PROP_FOCUS, settings.usb_focus)

    def _has(self, key: int) -> bool:
        return self._capture.get(key) != _NO_SUCH_CONTROL

    def _lock(self, name: str, key: int, value: int | None, unit: int = 1) -> None:
        """Set a control, or hold it where it was found if `value` is None."""
        if not self._has(key):
            if value is not None:
                advice = "If the picture changes by itself as boards pass, use another camera."
                self.notes.append(CameraNote(f"it has no control for {name}", advice))
        elif value is not None:
            self._require(name, key, value, unit)
        else:
            found = self._first_values.setdefault(key, self._capture.get(key))
            self._capture.set(key, found)
            advice = f"Set {name} = {found:.0f} under [camera], so that it is the same after a power cut."
            self.notes.append(CameraNote(f"{name} is not set, and was found at {found:.0f}", advice))

    def _require(self, name: str, key: int, value: int, unit: int = 1) -> None:
        self._capture.set(key, value)
        if not math.isclose(given := self._capture.get(key), value, rel_tol=_TOLERANCE):
            raise CameraError(
                f"the camera does not keep {name}: it gives {given * unit:g} for {value * unit}; {_LIST_CONTROLS}"
            )

    def read(self) -> Frame | None:
        asked_s = time.monotonic()
        ok, raw = self._capture.read()
        if not ok:
            if time.monotonic() - asked_s > _UNPLUGGED_S:
                return None
            raise CameraError("the camera has stopped answering; check its cable")
        stamp_ms, last_ms, last_raw = self._capture.get(cv2.CAP_PROP_POS_MSEC), self._stamp_ms, self._raw
        self._stamp_ms, self._raw = stamp_ms, raw
        if stamp_ms <= last_ms or _same(raw, last_raw):
            raise DamagedFrame("the camera repeats one frame; check its cable")
        # The driver stamps the arrival of a frame's first packet, some time after its exposure has ended.
        time_ns = round(stamp_ms * 1e6) - self._settings.latency_ns - half_exposure_ns(self._settings.exposure_us)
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
    some, earlier_some = raw.ravel()[::_SAMPLE_STEP], earlier.ravel()[::_SAMPLE_STEP]
    return raw.shape == earlier.shape and np.array_equal(some, earlier_some) and bool(np.ptp(some))


def _decode(jpeg: bytes) -> np.ndarray:
    try:
        return decode_jpeg(jpeg)
    except ValueError as error:
        raise DamagedFrame(f"frames arrive damaged ({error}); use a shorter cable, or no hub") from None
