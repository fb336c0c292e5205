"""A serial port that never waits for input, never raises, and opens again after it is unplugged."""

import contextlib
import logging
import math
import sys
from collections.abc import Callable
from typing import Annotated, Literal, Protocol

import serial
from msgspec import Meta, Struct

if sys.platform == "win32":
    PORT_ERRORS: tuple[type[Exception], ...] = (OSError, ValueError)
else:
    import termios

    PORT_ERRORS = (OSError, ValueError, termios.error)  # termios.error is no OSError

REOPEN_S = 0.25
MAX_WRITE_S = 3.0
READ_BYTES = 4096
_WRITE_MARGIN_S = 0.1
_START_AND_DATA_BITS = 9

log = logging.getLogger(__name__)


class PortSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    port: Annotated[str, Meta(min_length=1)]
    protocol: Literal["ascii", "modbus"] = "ascii"
    baud: Annotated[int, Meta(ge=1200, le=4_000_000)] = 115_200
    parity: Literal["none", "even", "odd"] = "none"
    stop_bits: Literal[1, 2] = 1
    address: Annotated[int, Meta(ge=1, le=247)] = 1
    shared_bus: bool = False  # speak only when polled, as Modbus always does

    @property
    def byte_s(self) -> float:
        return (_START_AND_DATA_BITS + (self.parity != "none") + self.stop_bits) / self.baud


class Port(Protocol):
    """The part of a pyserial port that is used. Reads return at once."""

    def read(self, size: int, /) -> bytes: ...
    def write(self, data: bytes, /) -> int | None: ...
    def close(self) -> None: ...


def open_serial(settings: PortSettings) -> Port:
    return serial.serial_for_url(
        settings.port,
        baudrate=settings.baud,
        parity=settings.parity[0].upper(),
        stopbits=settings.stop_bits,
        timeout=0,
        # Linux takes a message at once unless the far end has stopped reading. Windows waits until it has gone.
        write_timeout=min(_WRITE_MARGIN_S + READ_BYTES * settings.byte_s, MAX_WRITE_S),
        exclusive=True,
    )


class Link:
    def __init__(self, settings: PortSettings, open_port: Callable[[PortSettings], Port] = open_serial) -> None:
        self.settings = settings
        self.problem = ""  # why the port is closed
        self._open_port = open_port
        self._port: Port | None = None
        self._reopen_at_s = -math.inf

    def read(self, now_s: float) -> bytes:
        try:
            port = self._opened(now_s)
            return port.read(READ_BYTES) if port else b""
        except PORT_ERRORS as error:
            self._fail(error, now_s)
            return b""

    def write(self, data: bytes, now_s: float) -> None:
        """Bytes for a closed port are lost, not kept: by the time it opens they would be out of date."""
        try:
            if data and (port := self._opened(now_s)):
                port.write(data)
        except PORT_ERRORS as error:
            self._fail(error, now_s)

    def close(self) -> None:
        port, self._port = self._port, None
        if port:
            with contextlib.suppress(*PORT_ERRORS):
                port.close()

    def _opened(self, now_s: float) -> Port | None:
        if self._port is None and now_s >= self._reopen_at_s:
            self._port = self._open_port(self.settings)
            if self.problem:
                log.info("%s is open again", self.settings.port)
            self.problem = ""
        return self._port

    def _fail(self, error: Exception, now_s: float) -> None:
        if not self.problem:
            log.warning("%s: %s", self.settings.port, error)
        self.problem = str(error) or type(error).__name__
        self._reopen_at_s = now_s + REOPEN_S
        self.close()  # An adapter that is still held open comes back under another name.
