"""Modbus RTU frames, on a line that other devices share.

A USB adapter hands bytes over in bunches, so the standard's gap of 3.5 characters cannot always be seen from here.
Frames are told by their length and CRC instead. Neighbours' frames are passed over whole, so that nothing
inside one is taken for a request.
"""

import math
from itertools import pairwise

from firmware_io.protocol.modbus.pdu import FAILED, WRITE_MANY, WRITE_ONE, Registers, answer
from firmware_io.serial_link import Link

BROADCAST = 0
MAX_FRAME_BYTES = 256
SILENCE_S = 0.025  # A frame that pauses for this long is over. FTDI adapters hold bytes back for 16 ms.
MAX_HELD_S = 0.01  # A write that noise has hidden for longer is dropped: its `ahead_mm` would be out of date.
ECHO_S = 0.05  # from our last byte until an adapter has given it back
_GAP_BYTES, _MIN_GAP_S = 3.5, 0.00175  # the standard's silence between frames
_CLEARLY_LONGER = 1.5
_MIN_FRAME_BYTES = 4  # address, function and CRC
_MAX_STRAY_BYTES = 2  # that a line driver makes as it switches on or off

# By function code: the bytes that a frame always has, and where it counts the rest (0 if it has none).
_REQUESTS = dict.fromkeys((1, 2, 3, 4, 5, 6), (8, 0)) | {15: (9, 6), 16: (9, 6), 23: (13, 10)}
_REPLIES = (
    dict.fromkeys((1, 2, 3, 4, 23), (5, 2))
    | dict.fromkeys((5, 6, 15, 16), (8, 0))
    | {function | FAILED: (5, 0) for function in _REQUESTS}
)


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ 0xA001 * (crc & 1)
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def crc16(data: bytes | bytearray) -> int:
    """Zero over a whole good frame."""
    crc = 0xFFFF
    for byte in data:
        crc = crc >> 8 ^ _CRC_TABLE[(crc ^ byte) & 0xFF]
    return crc


def frame(address: int, message: bytes) -> bytes:
    body = bytes((address,)) + message
    return body + crc16(body).to_bytes(2, "little")


def gap_s(byte_s: float) -> float:
    """The silence that must come before a frame."""
    return max(_GAP_BYTES * byte_s, _MIN_GAP_S)


def _begins_with_pause(arrivals_s: list[float], least_s: float) -> bool:
    """Whether the time between the first two bytes is long, and clearly longer than that between any others."""
    first_s = arrivals_s[1] - arrivals_s[0]
    return first_s >= least_s and all(_CLEARLY_LONGER * (b - a) <= first_s for a, b in pairwise(arrivals_s[1:]))


class RtuServer:
    def __init__(self, link: Link, registers: Registers) -> None:
        self.bad_messages = 0
        self._link, self._registers = link, registers
        self._address, self._byte_s = link.settings.address, link.settings.byte_s
        self._buffer = bytearray()
        self._arrivals_s: list[float] = []  # of the last bytes read: at least those in the buffer
        self._in_noise = False
        self._received_s = -math.inf
        self._reply = b""  # waits for the gap
        self._echo, self._echo_until_s = b"", -math.inf

    def turn(self, now_s: float) -> None:
        if data := self._link.read(now_s):
            self._arrivals_s = self._arrivals_s[len(self._arrivals_s) - len(self._buffer) :] + [now_s] * len(data)
            self._buffer += data
            self._received_s = now_s
        request = b""
        silent = now_s - self._received_s > SILENCE_S + gap_s(self._byte_s)
        if self._link.problem:  # The port may open again in the middle of a frame.
            self._in_noise = True
        while found := self._next_frame(silent):
            echoed = found == self._echo and (found[1] != WRITE_ONE or self._received_s <= self._echo_until_s)
            # Any later frame means that the controller has stopped waiting for an answer to the one before.
            request, self._reply, self._echo = b"", b"", b""
            writes = found[1] in (WRITE_ONE, WRITE_MANY)
            if writes and now_s - self._arrivals_s[-1 - len(self._buffer)] > MAX_HELD_S:
                continue
            if found[0] == BROADCAST and writes:
                answer(found[1:-2], self._registers)
            elif found[0] == self._address and not echoed:
                request = found
        if request:
            self._reply = frame(self._address, answer(request[1:-2], self._registers))
        if len(self._buffer) > _MAX_STRAY_BYTES:  # Another device is sending.
            self._reply = b""
        if self._reply and now_s - self._received_s >= gap_s(self._byte_s):
            self._link.write(self._reply, now_s)
            # The answer to function 6 is its request again, so an echo of it must not be answered in turn.
            self._echo, self._reply = self._reply, b""
            self._echo_until_s = now_s + len(self._echo) * self._byte_s + ECHO_S

    def close(self) -> None:
        self._link.close()

    def _next_frame(self, silent: bool) -> bytes:
        while self._buffer:
            sizes = self._possible_sizes(self._buffer, silent)
            for size in sizes:
                if size <= len(self._buffer) and not crc16(found := bytes(self._buffer[:size])):
                    del self._buffer[:size]
                    self._in_noise = False
                    return found
            if not silent and any(size > len(self._buffer) for size in sizes) and not self._frame_follows():
                break
            del self._buffer[0]
            self.bad_messages += not self._in_noise
            self._in_noise = True
        return b""

    def _frame_follows(self) -> bool:
        """Whether the unfinished frame at the buffer's start is only noise before a whole frame.

        A neighbour's data may also look like a frame. So the whole frame counts only if it starts before any data
        could, or the line was noisy already, or the line paused before it.
        """
        arrivals_s, pause_s = self._arrivals_s[-len(self._buffer) :], gap_s(self._byte_s)
        for start in range(1, len(self._buffer) - _MIN_FRAME_BYTES):
            after_stray = start <= _MAX_STRAY_BYTES
            if not (after_stray or self._in_noise or _begins_with_pause(arrivals_s[start - 1 :], pause_s)):
                continue
            rest = self._buffer[start:]
            for size in self._possible_sizes(rest, silent=False):
                if (size <= len(rest) if after_stray else size == len(rest)) and not crc16(rest[:size]):
                    return True
        return False

    def _possible_sizes(self, buffer: bytearray, silent: bool) -> list[int]:
        """How long a frame at the buffer's start could be. A size past its end means: too soon to tell."""
        if len(buffer) < _MIN_FRAME_BYTES:
            return [_MIN_FRAME_BYTES]
        address, function = buffer[:2]
        if self._echo and self._echo.startswith(buffer[: len(self._echo)]):
            layouts = [(len(self._echo), 0), _REQUESTS.get(function, (len(self._echo), 0))]
        elif address == self._address and function < FAILED and function not in _REQUESTS:
            # An unknown function must be refused. Its length is unknown, so only silence ends it.
            layouts = [(len(buffer) if silent else MAX_FRAME_BYTES, 0)]
        else:
            tables = (_REQUESTS,) if address in (self._address, BROADCAST) else (_REQUESTS, _REPLIES)
            layouts = [table[function] for table in tables if function in table]
        sizes = [fixed + (buffer[count_at] if 0 < count_at < len(buffer) else 0) for fixed, count_at in layouts]
        return [size for size in sizes if size <= MAX_FRAME_BYTES]
