"""What every camera gives, and is asked for."""

import re
from collections.abc import Sequence
from typing import Annotated, NamedTuple, Protocol

import numpy as np
from msgspec import Meta, Struct

# A pixel's level follows the light to the power 1 / GAMMA: exactly from a CSI camera, and roughly from a USB one.
GAMMA = 2.2

Side = Annotated[int, Meta(ge=16, le=8192)]
Gain = Annotated[float, Meta(gt=0, le=32)]  # Zero would hand the control back to the camera.
ControlValue = Annotated[int, Meta(ge=0, le=0xFFFF)]  # in the camera's own units


class Frame(NamedTuple):
    pixels: np.ndarray  # rows, columns, BGR; never written to again
    time_ns: int  # the middle of the exposure, on the clock of `time.monotonic_ns`


def half_exposure_ns(exposure_us: int) -> int:
    return exposure_us * 1000 // 2


class CameraNote(NamedTuple):
    """Something about a working camera that the person who sets it up should know."""

    seen: str
    advice: str


class CameraError(Exception):
    """The camera cannot be used as asked. The message gives the cause and the next step."""


class DamagedFrame(Exception):
    """One frame cannot be trusted. The next may be good."""


class CaptureSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    source: str = "csi"  # "csi" or "csi:N"; a V4L2 device under /dev; a video file; a folder of frames
    size_px: tuple[Side, Side] = (728, 544)  # width, height
    frames_per_s: Annotated[float, Meta(ge=1, le=1000)] = 60.0
    exposure_us: Annotated[int, Meta(ge=1, le=1_000_000)] = 300
    latency_ms: Annotated[float, Meta(ge=0, le=200)] = 0.0  # from the end of an exposure to the frame's stamp
    sensor_px: tuple[Side, Side] | None = None  # CSI: the sensor's mode; picamera2 chooses if there is none
    gain: Gain = 1.0  # CSI
    colour_gains: tuple[Gain, Gain] = (2.0, 2.0)  # CSI: red, blue
    focus_mm: Annotated[float, Meta(ge=10, le=100_000)] = 500.0  # CSI, with a motorised lens
    white_balance_k: Annotated[int, Meta(ge=1000, le=12_000)] = 5000  # USB
    usb_gain: ControlValue | None = None
    usb_focus: ControlValue | None = None
    external_trigger: bool = False  # Pulses on a wire start each frame, so silence may be normal.

    @property
    def is_csi(self) -> bool:
        return re.fullmatch(r"csi(:[0-9])?", self.source) is not None

    @property
    def is_recording(self) -> bool:
        return not self.is_csi and not self.source.startswith("/dev/")

    @property
    def period_ns(self) -> int:
        return round(1e9 / self.frames_per_s)

    @property
    def latency_ns(self) -> int:
        return round(self.latency_ms * 1e6)


class Camera(Protocol):
    @property
    def notes(self) -> Sequence[CameraNote]: ...

    def read(self) -> Frame | None:
        """The next frame, or None after a wait without one. Raises `CameraError` or `DamagedFrame`."""

    def close(self) -> None: ...
