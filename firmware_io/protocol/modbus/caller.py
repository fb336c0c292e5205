"""The controller's end of Modbus RTU, as a PLC would program it: with functions 3 and 16 alone."""

import math
import struct
from collections.abc import Generator, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict

from firmware_io import commands
from firmware_io import register_map as at
from firmware_io.commands import Command, Done, Error, Refused, Reply
from firmware_io.protocol.base import Response
from firmware_io.protocol.modbus import pdu
from firmware_io.protocol.modbus.rtu import MAX_HELD_S, crc16, frame, gap_s
from firmware_io.serial_link import Link

_KEPT_BYTES = 1024  # of what the line carried since the request
_ADDRESS_AND_CRC_BYTES = 3
_WRITE_ANSWER_BYTES = 5  # function, address and count
_REFUSAL_FRAME_BYTES = 5
_EARLY_CUTS = 4  # read with a result's head, which saves most boards a request
_CODES = {command: code for code, command in at.COMMAND_CODES.items()}
_READS: dict[type, tuple[at.Block, type[Reply]]] = {
    commands.GetStatus: (at.STATUS, commands.NodeStatus),
    commands.Heartbeat: (at.STATUS, commands.NodeStatus),
    commands.Identify: (at.IDENTITY, commands.Identity),
    commands.SelectRecipe: (at.RECIPE, commands.RecipeInUse),
    commands.GetCounters: (at.COUNTERS, commands.Counters),
    commands.GetOrder: (at.ORDER, commands.OrderState),
}

Outcome = TypeVar("Outcome")
# Yields each request with the size of its answer, and is sent that answer.
Steps = Generator[tuple[bytes, int], bytes, Outcome]


class _NoGoodAnswerError(Exception):
    pass


def _read(address: int, count: int) -> Steps[list[int]]:
    words: list[int] = []
    while size := min(count - len(words), pdu.MAX_READ):
        answer = yield pdu.read_request(address + len(words), size), 2 + 2 * size
        if answer[0] & pdu.FAILED:
            raise _NoGoodAnswerError
        words += pdu.to_words(answer[2:])
    return words


def _write(address: int, values: Sequence[int]) -> Steps[int]:
    """Gives the exception code, or 0."""
    answer = yield pdu.write_request(address, values), _WRITE_ANSWER_BYTES
    return answer[1] if answer[0] & pdu.FAILED else 0


def _handshake(address: int, values: Sequence[int], done_register: str, expected: int) -> Steps[Reply]:
    yield from _write(address, values)
    done, error = yield from _read(at.STATUS.address_of[done_register], 2)
    if done != expected:
        raise _NoGoodAnswerError
    return Refused(Error(error)) if error else Done()


def _block(block: at.Block) -> Steps[dict[str, Any]]:
    return block.unpack((yield from _read(block.start, block.size)))


def _signed(words: Sequence[int]) -> tuple[int, ...]:
    return struct.unpack(f">{len(words)}h", pdu.to_bytes(words))


def _result() -> Steps[Reply]:
    words = yield from _read(at.RESULT.start, at.RESULT.size + _EARLY_CUTS)
    head = at.RESULT.unpack(words)
    if not head["number"]:
        return commands.NoResult()
    cuts = words[at.RESULT.size :][: head["cut_count"]]
    cuts += yield from _read(at.CUTS_START + len(cuts), head["cut_count"] - len(cuts))
    piece_words = yield from _read(at.PIECES_START, head["piece_count"] * at.PIECE_SIZE)
    if [at.checksum(head["number"], part) for part in (cuts, piece_words)] != [
        head["cuts_check"],
        head["pieces_check"],
    ]:
        raise _NoGoodAnswerError
    pieces = [
        commands.ResultPiece(*_signed(piece_words[n : n + at.PIECE_SIZE]))
        for n in range(0, len(piece_words), at.PIECE_SIZE)
    ]
    return msgspec.convert(head | {"cuts_mm": _signed(cuts), "pieces": pieces}, commands.Result)


def _sorting(boot: int, number: int) -> Steps[Reply]:
    """The registers hold that of the last result read, and no other."""
    head = yield from _block(at.SORTING)
    if (head["boot"], head["number"]) != (boot, number):
        return Refused(Error.NO_SUCH_BOARD)
    words = yield from _read(at.SORTED_START, head["piece_count"] * at.SORTED_SIZE)
    if at.checksum(number, words) != head["sorting_check"]:
        raise _NoGoodAnswerError
    return commands.Sorting(number, tuple(map(commands.SortedPiece, words[::2], words[1::2])))


class ModbusCaller:
    def __init__(self, link: Link, timeout_s: float = 0.05) -> None:
        """A node has `timeout_s` to answer, besides the time that the bytes take."""
        self._link, self._byte_s, self._timeout_s = link, link.settings.byte_s, timeout_s
        self._sequences: dict[int, int] = {}  # by address
        self._asked: tuple[int, Command, Steps[Reply]] | None = None
        self._request, self._answer_size, self._sent = b"", 0, False
        self._buffer = b""
        self._received_s, self._give_up_s = -math.inf, math.inf

    def ask(self, address: int, command: Command, now_s: float) -> None:
        steps = self._steps(address, command)
        self._asked = address, command, steps
        self._queue(address, next(steps), now_s)

    def turn(self, now_s: float) -> list[Response]:
        if data := self._link.read(now_s):
            self._buffer, self._received_s = (self._buffer + data)[-_KEPT_BYTES:], now_s
        if not self._asked:
            return []
        address, command, steps = self._asked
        reply = None
        try:
            if self._sent and (answer := self._answer()):
                self._queue(address, steps.send(answer), now_s)
            self._send_when_quiet(now_s)
            if now_s < self._give_up_s:
                return []
        except StopIteration as end:
            reply = end.value
        except (_NoGoodAnswerError, ValueError):
            pass
        self._asked = None
        return [Response(address, command, reply)]

    def _queue(self, address: int, step: tuple[bytes, int], now_s: float) -> None:
        self._request, self._answer_size, self._sent = frame(address, step[0]), step[1] + _ADDRESS_AND_CRC_BYTES, False
        # How long to wait for a quiet line. An announcement that waits goes out of date, so it must be asked anew.
        announces = self._asked and isinstance(self._asked[1], commands.Announce)
        self._give_up_s = now_s + (gap_s(self._byte_s) + MAX_HELD_S if announces else self._timeout_s)
        self._send_when_quiet(now_s)

    def _send_when_quiet(self, now_s: float) -> None:
        if not self._sent and now_s - self._received_s >= gap_s(self._byte_s):
            self._link.write(self._request, now_s)
            self._buffer, self._sent = b"", True
            self._give_up_s = now_s + (len(self._request) + self._answer_size) * self._byte_s + self._timeout_s

    def _answer(self) -> bytes:
        received = self._buffer.replace(self._request, b"", 1)  # our own echo
        address, function = self._request[:2]
        for code, size in ((function, self._answer_size), (function | pdu.FAILED, _REFUSAL_FRAME_BYTES)):
            start = -1
            while 0 <= (start := received.find(bytes((address, code)), start + 1)) <= len(received) - size:
                if not crc16(received[start : start + size]):
                    return received[start + 1 : start + size - 2]
        return b""

    def _steps(self, address: int, command: Command) -> Steps[Reply]:
        control = at.CONTROL.address_of
        reply: Reply = Done()
        match command:
            case commands.GetResult():
                return (yield from _result())
            case commands.GetSorting(boot, number):
                return (yield from _sorting(boot, number))
            case commands.Acknowledge(boot, number):
                return (yield from _handshake(control["ack_boot"], (boot, number), "done_ack", number))
            case commands.BeltAt(belt_mm):
                refusal = yield from _write(control["belt_mm"], pdu.to_words(struct.pack(">i", belt_mm)))
                if refusal:
                    return Refused(Error.TRY_AGAIN if refusal == pdu.Refusal.BUSY else Error.NOT_SET_UP)
            case commands.Heartbeat(count):
                yield from _write(control["heartbeat"], (count,))
            case _ if type(command) in _CODES and command != commands.SelectRecipe():
                reply = yield from self._command(address, command)
        if isinstance(reply, Refused):
            return reply
        if isinstance(command, commands.ReadFace):
            page = yield from _block(at.FACE)
            if not page["total"]:  # The node has restarted.
                raise _NoGoodAnswerError
            return commands.FacePage(page["offset"], page["total"], page["data"][: page["size"]])
        if type(command) in _READS:
            block, kind = _READS[type(command)]
            fields = yield from _block(block)
            texts = {k: v.rstrip(b"\0").decode(errors="replace") for k, v in fields.items() if isinstance(v, bytes)}
            return msgspec.convert(fields | texts, kind, strict=False)
        return reply

    def _command(self, address: int, command: Command) -> Steps[Reply]:
        if address not in self._sequences:
            (self._sequences[address],) = yield from _read(at.STATUS.address_of["done_sequence"], 1)
        sequence = self._sequences[address] = self._sequences[address] % 0xFFFF + 1
        fields = {at.register_of(name): value for name, value in asdict(command).items()}
        if "data" in fields:
            fields["size"] = len(fields["data"])
        fields |= {"sequence": sequence, "command": _CODES[type(command)]}
        end = max(at.COMMAND.address_of[field.name] + field.size for field in at.COMMAND.fields if field.name in fields)
        if "data" in fields:
            end = at.COMMAND.address_of["data"] + (fields["size"] + 1) // 2
        words = at.COMMAND.pack(fields)[: end - at.COMMAND.start]
        return (yield from _handshake(at.COMMAND.start, words, "done_sequence", sequence))
