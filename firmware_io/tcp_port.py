"""A TCP connection in the place of a serial port. It never waits, and what it has not sent dies with it."""

import errno
import ipaddress
import os
import select
import socket
import struct
import sys

from firmware_io.serial_link import Port, PortSettings

DEFAULT_PORT = 7071
TRIES_PER_CONNECTION = 8  # A connection that is not made by then is begun again.
_NO_LINGER = struct.pack("hh" if sys.platform == "win32" else "ii", 1, 0)


def parse_address(text: str) -> tuple[str, int]:
    """Raises ValueError. A host name is not taken, because looking one up can wait for seconds."""
    host, _, port = text.partition(":")
    try:
        address = str(ipaddress.IPv4Address(host)), int(port or DEFAULT_PORT)
    except ValueError:
        raise ValueError(f"{text!r} is not an address such as 192.168.1.50") from None
    if not 0 < address[1] <= 0xFFFF:
        raise ValueError(f"{address[1]} is not a TCP port")
    return address


class _Connection:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel

    def read(self, size: int) -> bytes:
        try:
            if data := self._channel.recv(size):
                return data
        except BlockingIOError:
            return b""
        raise ConnectionResetError("the other end has closed the connection")

    def write(self, data: bytes) -> int:
        self._channel.sendall(data)
        return len(data)

    def close(self) -> None:
        self._channel.close()


class TcpOpener:
    """Opens a `Link`'s port. It raises OSError until the connection, which it has begun, is made."""

    def __init__(self) -> None:
        self._channel: socket.socket | None = None
        self._tries = 0

    def __call__(self, settings: PortSettings) -> Port:
        channel, self._channel = self._channel or self._begin(parse_address(settings.port)), None
        self._tries += 1
        _, made, failed = select.select([], [channel], [channel], 0)
        error = channel.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        if made and not failed and not error:
            return _Connection(channel)
        if error or self._tries >= TRIES_PER_CONNECTION:
            channel.close()
        else:
            self._channel = channel
        raise OSError(os.strerror(error) if error else "not connected yet")

    def _begin(self, address: tuple[str, int]) -> socket.socket:
        channel = socket.socket()
        channel.setblocking(False)
        channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Otherwise the kernel goes on sending for minutes after a close or a crash, and a move could start then.
        channel.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
        if (error := channel.connect_ex(address)) not in (0, errno.EINPROGRESS, errno.EWOULDBLOCK):
            channel.close()
            raise OSError(os.strerror(error))
        self._tries = 0
        return channel
