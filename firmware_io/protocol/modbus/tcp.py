"""Modbus TCP. It has no passwords, so anything that can reach the port can command the node."""

import contextlib
import functools
import logging
import math
import socket
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Annotated

from msgspec import Meta, Struct

from firmware_io.protocol.modbus.pdu import Registers, answer

MAX_CONNECTIONS = 8  # that have sent a request, and as many again that have not yet
RELISTEN_S = 1.0
_HEADER = struct.Struct(">HHHB")  # transaction, protocol, bytes that follow, unit
_MAX_MESSAGE_BYTES = 253  # a function code and its data
_READ_BYTES = _HEADER.size + _MAX_MESSAGE_BYTES  # in one turn, so that a flood cannot hold up the node
_REMEMBERED_HOSTS = 32

log = logging.getLogger(__name__)


class TcpSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    listen: str  # this node's IP address on the controller's network
    port: Annotated[int, Meta(ge=1, le=0xFFFF)] = 502
    allow: tuple[str, ...] = ()  # the only addresses that may connect; any if empty

    def __post_init__(self) -> None:
        for address in (self.listen, *self.allow):
            ip_address(address)


@dataclass(eq=False)
class _Connection:
    channel: socket.socket
    registers: Registers
    buffer: bytearray = field(default_factory=bytearray)


class TcpServer:
    def __init__(self, settings: TcpSettings, make_registers: Callable[[], Registers]) -> None:
        self.bad_messages = 0
        self.problem = ""  # why it is not listening
        self._settings = settings
        # Each host has its own registers: a display cannot disturb the PLC, and a PLC may reconnect between reads.
        self._registers_of = functools.lru_cache(_REMEMBERED_HOSTS)(lambda host: make_registers())
        self._listener: socket.socket | None = None
        self._listen_at_s = -math.inf
        # Both have the longest idle first. They are apart so that neither kind can push the other out.
        self._unused: list[_Connection] = []
        self._used: list[_Connection] = []

    def turn(self, now_s: float) -> None:
        if self._listener:
            self._accept(self._listener)
        elif now_s >= self._listen_at_s:
            self._listen(now_s)
        for connection in self._used + self._unused:
            try:
                self._serve(connection)
            except OSError:
                self._drop(connection)

    def close(self) -> None:
        for connection in self._used + self._unused:
            self._drop(connection)
        if self._listener:
            self._listener.close()

    def _listen(self, now_s: float) -> None:
        """The network may come up long after the node does."""
        where = (self._settings.listen, self._settings.port)
        try:
            self._listener = socket.create_server(where, family=socket.AF_INET6 if ":" in where[0] else socket.AF_INET)
        except OSError as error:
            if not self.problem:
                log.warning("Modbus TCP: %s; trying again", error.strerror)
            self.problem, self._listen_at_s = str(error), now_s + RELISTEN_S
        else:
            self._listener.setblocking(False)
            self.problem = ""

    def _accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            channel, (host, *_) = listener.accept()
            if self._settings.allow and ip_address(host) not in map(ip_address, self._settings.allow):
                channel.close()
                return
            self._put_last(_Connection(channel, self._registers_of(host)), self._unused)
            channel.setblocking(False)
            channel.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def _serve(self, connection: _Connection) -> None:
        try:
            data = connection.channel.recv(_READ_BYTES)
        except BlockingIOError:
            return
        if not data:
            raise ConnectionResetError
        buffer = connection.buffer
        buffer += data
        while len(buffer) >= _HEADER.size:
            transaction, protocol, size, unit = _HEADER.unpack_from(buffer)
            if protocol or not 1 <= size - 1 <= _MAX_MESSAGE_BYTES:
                self.bad_messages += 1
                raise ConnectionAbortedError  # There is no telling where the next request starts.
            end = _HEADER.size - 1 + size
            if len(buffer) < end:
                return
            reply = answer(bytes(buffer[_HEADER.size : end]), connection.registers)
            del buffer[:end]
            self._put_last(connection, self._used)
            # This raises for a client that has stopped reading.
            connection.channel.sendall(_HEADER.pack(transaction, 0, len(reply) + 1, unit) + reply)

    def _put_last(self, connection: _Connection, connections: list[_Connection]) -> None:
        self._forget(connection)
        connections.append(connection)
        if len(connections) > MAX_CONNECTIONS:  # A PLC that restarts leaves its old connections open.
            self._drop(connections[0])

    def _forget(self, connection: _Connection) -> None:
        for connections in (self._used, self._unused):
            if connection in connections:
                connections.remove(connection)

    def _drop(self, connection: _Connection) -> None:
        self._forget(connection)
        connection.channel.close()
