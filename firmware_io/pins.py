"""An encoder and a photocell on the Pi's own pins, as the Linux input devices that two overlays make of them.

The kernel counts and stamps each edge. The encoder must be an absolute axis: the kernel's queue is short, and
when it overflows a relative axis loses counts, where an absolute one loses only readings.
"""

import os
import struct
import time
from collections.abc import Iterator

ENCODER_STEPS = 65536
ENCODER_OVERLAY = f"dtoverlay=rotary-encoder,pin_a=17,pin_b=27,rollover=1,steps={ENCODER_STEPS},steps-per-period=4"
EVENT = struct.Struct("llHHi")  # seconds, microseconds, type, code, value
EV_KEY, EV_REL, EV_ABS = 1, 2, 3
_EVIOCSCLOCKID = 0x400445A0
_EVENTS_A_READ = 1024
_RETRY_NS = 1_000_000_000


class _InputDevice:
    """Never blocks. While `fault` is set it is tried again every second."""

    def __init__(self, path: str) -> None:
        self.fault = ""
        self._path = path
        self._descriptor: int | None = None
        self._retry_ns = 0

    def _events(self, now_ns: int) -> Iterator[tuple[int, int, int]]:
        """Time, type and value."""
        try:
            if self._descriptor is None and now_ns >= self._retry_ns:
                self._open()
            while self._descriptor is not None and (data := os.read(self._descriptor, _EVENTS_A_READ * EVENT.size)):
                for seconds, microseconds, kind, _, value in EVENT.iter_unpack(data):
                    yield seconds * 1_000_000_000 + microseconds * 1000, kind, value
        except BlockingIOError:
            pass
        except OSError as error:
            self.close()
            self._retry_ns = now_ns + _RETRY_NS
            self.fault = f"{self._path}: {error.strerror}; check the overlay in config.txt and the `input` group"

    def _open(self) -> None:
        import fcntl  # Windows has none.

        self._descriptor = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        # Stamps follow the wall clock unless told otherwise.
        fcntl.ioctl(self._descriptor, _EVIOCSCLOCKID, struct.pack("i", time.CLOCK_MONOTONIC))
        self.fault = ""

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None


class Encoder(_InputDevice):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        self._count = 0
        self._value: int | None = None

    def read(self, now_ns: int) -> list[tuple[int, int]]:
        """New readings: time, and signed counts since the first."""
        readings = []
        for time_ns, kind, value in self._events(now_ns):
            if kind == EV_REL:
                self.fault = f"{self._path} is a relative axis, which loses counts; use {ENCODER_OVERLAY}"
            elif kind == EV_ABS:
                step = 0 if self._value is None else value - self._value
                self._count += (step + ENCODER_STEPS // 2) % ENCODER_STEPS - ENCODER_STEPS // 2
                self._value = value
                readings.append((time_ns, self._count))
        if self.fault:
            self._value = None
        return readings


class Beam(_InputDevice):
    """A photocell. Its key is down while the beam is blocked."""

    def read(self, now_ns: int) -> list[tuple[int, bool]]:
        return [(time_ns, value != 0) for time_ns, kind, value in self._events(now_ns) if kind == EV_KEY]
