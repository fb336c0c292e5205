"""Modbus requests and replies, the same over RTU and TCP (Modbus Application Protocol V1.1b3)."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import Protocol

READ_HOLDING, READ_INPUT, WRITE_ONE, WRITE_MANY, WRITE_AND_READ = 3, 4, 6, 16, 23
FAILED = 0x80  # added to the function code in a refusal
MAX_READ, MAX_WRITE = 125, 123  # registers


class Refusal(IntEnum):
    ILLEGAL_FUNCTION = 1
    ILLEGAL_ADDRESS = 2
    ILLEGAL_VALUE = 3
    BUSY = 6


class RefusedError(Exception):
    def __init__(self, code: Refusal) -> None:
        super().__init__(code.name)
        self.code = code


class Registers(Protocol):
    """The registers that a server offers. Either method may raise `RefusedError`, and then has changed nothing."""

    def read(self, address: int, count: int) -> Sequence[int]: ...

    def write(self, address: int, values: Sequence[int]) -> None: ...


def to_bytes(words: Sequence[int]) -> bytes:
    return struct.pack(f">{len(words)}H", *words)


def to_words(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f">{len(data) // 2}H", data)


def read_request(address: int, count: int) -> bytes:
    return struct.pack(">BHH", READ_HOLDING, address, count)


def write_request(address: int, values: Sequence[int]) -> bytes:
    return struct.pack(">BHHB", WRITE_MANY, address, len(values), 2 * len(values)) + to_bytes(values)


def answer(request: bytes, registers: Registers) -> bytes:
    """Carry out a request: a function code and its data."""
    try:
        return request[:1] + _carry_out(request[0], request[1:], registers)
    except struct.error:
        code = Refusal.ILLEGAL_VALUE
    except RefusedError as error:
        code = error.code
    return bytes((request[0] | FAILED, code))


def _carry_out(function: int, data: bytes, registers: Registers) -> bytes:
    if function in (READ_HOLDING, READ_INPUT, WRITE_AND_READ):
        address, count = struct.unpack(">HH", data[:4] if function == WRITE_AND_READ else data)
        if not 1 <= count <= MAX_READ:
            raise RefusedError(Refusal.ILLEGAL_VALUE)
        if function == WRITE_AND_READ:
            registers.read(address, count)  # A bad address must be refused before anything is written.
            _carry_out(WRITE_MANY, data[4:], registers)
        return bytes((2 * count,)) + to_bytes(registers.read(address, count))
    if function == WRITE_ONE:
        address, value = struct.unpack(">HH", data)
        registers.write(address, (value,))
    elif function == WRITE_MANY:
        address, count, size = struct.unpack_from(">HHB", data)
        if not (1 <= count <= MAX_WRITE and size == 2 * count == len(data) - 5):
            raise RefusedError(Refusal.ILLEGAL_VALUE)
        registers.write(address, to_words(data[5:]))
    else:
        raise RefusedError(Refusal.ILLEGAL_FUNCTION)
    return data[:4]
