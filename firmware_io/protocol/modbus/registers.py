"""The node's end of the register map: reads and writes become commands.

Many PLCs write the same registers on every scan, so writing a value again never does anything new.
"""

from collections.abc import Sequence

import msgspec
from msgspec.structs import asdict

from firmware_io import commands
from firmware_io import register_map as at
from firmware_io.commands import Error, Execute, FacePage, OrderState, Refused, Reply, Result, Sorting
from firmware_io.protocol.modbus.pdu import Refusal, RefusedError

_READ_BY: dict[at.Block, commands.Command] = {
    at.STATUS: commands.GetStatus(),
    at.IDENTITY: commands.Identify(),
    at.RECIPE: commands.SelectRecipe(),
    at.COUNTERS: commands.GetCounters(),
}


def _error(reply: Reply) -> int:
    return reply.error if isinstance(reply, Refused) else 0


class NodeRegisters:
    def __init__(self, execute: Execute) -> None:
        self._execute = execute
        self._words = [0] * at.END
        self._handshake = {"done_sequence": 0, "command_error": 0, "done_ack": 0, "ack_error": 0}
        self._done_code = 0
        self._result_fetched = False
        self._unsorted: Result | None = None  # the result in the registers, until its bins are first read

    def read(self, address: int, count: int) -> list[int]:
        end = address + count
        if end > at.END:
            raise RefusedError(Refusal.ILLEGAL_ADDRESS)
        if address <= at.RESULT.start < end:
            self._fetch_result()
        elif address > at.RESULT.start and not self._result_fetched:
            raise RefusedError(Refusal.BUSY)  # The node restarted between two reads: zeros would pass for cuts.
        if end > at.SORTING.start and self._unsorted:
            self._fetch_sorting(self._unsorted)
        for block, command in _READ_BY.items():
            if address < block.start + block.size and block.start < end:
                self._put(block.start, block.pack(asdict(self._execute(command)) | self._handshake))
        return self._words[address:end]

    def write(self, address: int, values: Sequence[int]) -> None:
        written = range(address, address + len(values))
        belt, field = at.CONTROL.address_of["belt_mm"], at.CONTROL.address_of
        inside = at.CONTROL.start <= address and written.stop <= at.COMMAND.start + at.COMMAND.size
        if not inside or (belt in written) != (belt + 1 in written):
            raise RefusedError(Refusal.ILLEGAL_ADDRESS)
        control = at.CONTROL.unpack([*self._words[at.CONTROL.start : address], *values, *self._words[written.stop :]])
        if belt in written and (error := _error(self._execute(commands.BeltAt(control["belt_mm"])))):
            raise RefusedError(Refusal.BUSY if error == Error.TRY_AGAIN else Refusal.ILLEGAL_VALUE)
        self._put(address, values)
        if field["heartbeat"] in written:
            self._execute(commands.Heartbeat(control["heartbeat"]))
        if field["ack_number"] in written and control["ack_number"]:
            reply = self._execute(commands.Acknowledge(control["ack_boot"], control["ack_number"]))
            self._handshake |= {"done_ack": control["ack_number"], "ack_error": _error(reply)}
        if at.COMMAND.start in written:
            self._carry_out(at.COMMAND.unpack(self._words[at.COMMAND.start :]))

    def _put(self, address: int, words: Sequence[int]) -> None:
        self._words[address : address + len(words)] = words

    def _carry_out(self, fields: dict) -> None:
        sequence, code = fields["sequence"], fields["command"]
        if sequence and sequence == self._handshake["done_sequence"]:
            if code != self._done_code:  # A PLC that restarted must not take the old answer for its own.
                self._handshake["command_error"] = Error.TRY_AGAIN
            return
        reply = self._reply(fields) if sequence else commands.Done()
        self._handshake |= {"done_sequence": sequence, "command_error": _error(reply)}
        self._done_code = code
        if at.COMMAND_CODES.get(code) is commands.ReadFace:
            page = asdict(reply) | {"size": len(reply.data)} if isinstance(reply, FacePage) else {}
            self._put(at.FACE.start, at.FACE.pack(page))
        elif isinstance(reply, OrderState):
            self._put(at.ORDER.start, at.ORDER.pack(asdict(reply)))

    def _reply(self, fields: dict) -> Reply:
        if not (kind := at.COMMAND_CODES.get(fields["command"])):
            return Refused(Error.UNKNOWN_COMMAND)
        fields["data"] = fields["data"].ljust(fields["size"])[: fields["size"]]  # Too large a size fails below.
        arguments = {name: fields[at.register_of(name)] for name in kind.__struct_fields__}
        try:
            command = msgspec.convert(arguments, kind, strict=False)
        except msgspec.ValidationError:
            return Refused(Error.BAD_VALUE)
        return self._execute(command)

    def _fetch_result(self) -> None:
        self._result_fetched, self._unsorted = True, None
        self._put(at.RESULT.start, [0] * (at.END - at.RESULT.start))
        if isinstance(result := self._execute(commands.GetResult()), Result):
            cuts = [mm & 0xFFFF for mm in result.cuts_mm]
            pieces = [cell & 0xFFFF for piece in result.pieces for cell in msgspec.structs.astuple(piece)]
            counts = {"cut_count": len(cuts), "piece_count": len(result.pieces)}
            checks = {
                "cuts_check": at.checksum(result.number, cuts),
                "pieces_check": at.checksum(result.number, pieces),
            }
            self._put(at.RESULT.start, (*at.RESULT.pack(asdict(result) | counts | checks), *cuts))
            self._put(at.PIECES_START, pieces)
            self._unsorted = result

    def _fetch_sorting(self, result: Result) -> None:
        self._unsorted = None
        if isinstance(sorting := self._execute(commands.GetSorting(result.boot, result.number)), Sorting):
            words = [word for piece in sorting.pieces for word in msgspec.structs.astuple(piece)]
            head = {"piece_count": len(sorting.pieces), "sorting_check": at.checksum(result.number, words)}
            self._put(at.SORTING.start, (*at.SORTING.pack(asdict(result) | head), *words))
