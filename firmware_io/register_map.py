"""Where everything stands in a node's Modbus registers.

Addresses count from 0, and 32-bit values have their high word first.
`python -m firmware_io.register_map` prints the tables of docs/reference/modbus.md.
"""

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from firmware_io import commands
from firmware_io.commands import MAX_CUTS, PAGE_BYTES
from firmware_io.protocol.modbus.pdu import to_bytes, to_words

_TYPES = {"H": "UINT", "h": "INT", "i": "DINT", "I": "UDINT"}


class Field(NamedTuple):
    name: str
    code: str  # for `struct`
    meaning: str

    @property
    def size(self) -> int:
        return struct.calcsize(">" + self.code) // 2


class Block:
    """Fields that follow one another."""

    def __init__(self, title: str, start: int, *fields: tuple[str, str, str]) -> None:
        self.title, self.start = title, start
        self.fields = [Field(*field) for field in fields]
        self._layout = struct.Struct(">" + "".join(field.code for field in self.fields))
        self.size = self._layout.size // 2
        self.address_of = {f.name: start + sum(g.size for g in self.fields[:n]) for n, f in enumerate(self.fields)}

    def pack(self, values: Mapping[str, Any]) -> tuple[int, ...]:
        """Fields that `values` lacks are zero."""
        cells = [values.get(field.name, b"" if field.code.endswith("s") else 0) for field in self.fields]
        return to_words(self._layout.pack(*(cell.encode() if isinstance(cell, str) else cell for cell in cells)))

    def unpack(self, words: Sequence[int]) -> dict[str, Any]:
        return dict(zip(self.address_of, self._layout.unpack(to_bytes(words[: self.size])), strict=True))


_PAGE = (
    ("offset", "H", "Where the page starts in the hand-over, in bytes"),
    ("total", "H", "Bytes in the whole hand-over"),
    ("size", "H", "Bytes in this page"),
    ("data", f"{PAGE_BYTES}s", "The page"),
)

STATUS = Block(
    "Status (read)",
    0,
    ("boot", "H", "1 to 65535, one more each time the node starts"),
    ("online", "H", "1 when the node takes boards"),
    ("shadow", "H", "1 when it decides and records, but sends no cuts"),
    ("alarms", "H", ", ".join(f"{alarm.value} {str(alarm.name).lower()}" for alarm in commands.Alarm)),
    ("recipe", "H", "The recipe's number in the settings, from 1; 0 until one is chosen, after the `recipe` alarm"),
    ("waiting", "H", "Results not yet acknowledged"),
    ("beat", "H", "The node's heartbeat: counts ten a second"),
    ("echo", "H", "The last `heartbeat` written"),
    ("done_sequence", "H", "The `sequence` of the last command"),
    ("command_error", "H", "0 if that command was carried out, else an error"),
    ("done_ack", "H", "The last `ack_number` written"),
    ("ack_error", "H", "0 if that acknowledgement was taken, else an error"),
)
IDENTITY = Block(
    "Identity (read)",
    20,
    ("protocol", "H", f"{commands.PROTOCOL_VERSION} for this map"),
    ("boot", "H", "As in the status"),
    ("version", "16s", "sawline's version"),
    ("stage", "32s", "The stage that the settings name"),
)
RECIPE = Block(
    "Recipe in use (read)",
    50,
    ("number", "H", "As in the status"),
    ("version", "8s", "A digest of its rules and tables, in hexadecimal digits"),
    ("name", "32s", "Its name"),
)
COUNTERS = Block(
    "Counters since the node started (read)",
    80,
    ("boards", "I", "Boards that passed. An announcement with no board is in none of these counts"),
    ("ok", "I", "Boards that were graded: status 0, or status 1 in shadow mode"),
    ("refused", "I", "All other boards"),
    ("acknowledged", "I", "Boards whose result was acknowledged"),
    ("unconfirmed", "I", "Boards whose result was read, but not acknowledged by its deadline"),
    ("dropped", "I", "Boards with no result, or one that was never read"),
    ("no_id", "I", "Boards that nobody announced"),
    ("bad_messages", "I", "Damaged frames and bursts of noise"),
    ("not_journalled", "I", "Boards that the journal could not store"),
)
CONTROL = Block(
    "Control (write)",
    200,
    (
        "belt_mm",
        "i",
        "The belt's position, only for a node that takes it from the controller; write both words at once",
    ),
    ("heartbeat", "H", "Any count; it comes back in `echo`"),
    ("ack_boot", "H", "The `boot` of the result to acknowledge"),
    ("ack_number", "H", "Its `number`; writing this acknowledges it"),
)
COMMAND = Block(
    "Command (write)",
    CONTROL.start + CONTROL.size,
    ("sequence", "H", "Writing a new value, other than 0, carries the command out"),
    ("command", "H", "Its code"),
    ("value", "H", "0 or 1, or the number of a recipe or an order"),
    ("boot", "H", "The node's `boot`, as last read"),
    ("board_id", "H", "The controller's id for the board"),
    ("lead_mm", "i", "The controller's belt count when it first saw the leading end"),
    ("ahead_mm", "i", "How far that end is from the camera now; negative once past"),
    ("thickness_mm", "H", "0 if unknown"),
    *_PAGE,
)
FACE = Block("Hand-over page, filled by `ReadFace` (read)", 300, *_PAGE)
RESULT = Block(
    "Result (read)",
    400,
    ("number", "H", "0 if no result waits. Reading this register fetches the oldest, and holds it still"),
    ("boot", "H", "The node's `boot`"),
    ("board_id", "H", "As announced"),
    ("lead_mm", "i", "As announced"),
    ("status", "H", "0 is ok; any other is a reason, with no cuts"),
    ("length_mm", "H", "As measured"),
    ("width_mm", "H", "As measured"),
    ("recipe", "H", "The number of the recipe that graded the board"),
    ("recipe_version", "i", "The first seven digits of that recipe's `version`"),
    ("fence_mm", "i", "Multisaw only"),
    ("saw_mask", "I", "Multisaw only: bit 0 is the first saw"),
    ("cut_count", "H", f"Up to {MAX_CUTS}"),
    ("cuts_check", "H", "`number` plus the cuts' registers, modulo 65536"),
    ("piece_count", "H", f"Up to {MAX_CUTS}"),
    ("pieces_check", "H", "`number` plus the pieces' registers, modulo 65536"),
)
CUTS_START = RESULT.start + RESULT.size
PIECES_START = 600
PIECE_SIZE = 3
SORTING = Block(
    "Bins and orders of that result (read)",
    1000,
    ("number", "H", "The result's `number`; 0 if there is none"),
    ("boot", "H", "The result's `boot`"),
    ("piece_count", "H", "As in the result"),
    ("sorting_check", "H", "`number` plus the registers of `sorting`, modulo 65536"),
)
SORTED_START = SORTING.start + SORTING.size
SORTED_SIZE = 2
ORDER = Block(
    "Order, filled by `GetOrder` (read)",
    130,
    ("rows", "H", "How many rows the order list has"),
    ("number", "H", "The row that was asked for; 0 if the list has no such row"),
    ("length_mm", "H", "As ordered"),
    ("bin", "H", "0 if the row names none"),
    ("quantity", "i", "Pieces ordered"),
    ("made", "i", "Pieces acknowledged"),
    ("coming", "i", "Pieces planned, and not yet acknowledged"),
    ("grade", "24s", "As ordered"),
    ("name", "64s", "The order's name, or as much of it as fits"),
)
END = SORTED_START + SORTED_SIZE * MAX_CUTS

COMMAND_CODES: dict[int, type[commands.Command]] = {
    1: commands.SetOnline,
    2: commands.SetShadow,
    3: commands.SelectRecipe,
    4: commands.Announce,
    5: commands.Trigger,
    6: commands.Flush,
    7: commands.ClearFault,
    8: commands.ReadFace,
    9: commands.GiveFace,
    10: commands.GetOrder,
}


def register_of(argument: str) -> str:
    """The field of `COMMAND` that carries a command's argument."""
    return argument if argument in COMMAND.address_of else "value"


def checksum(number: int, words: Sequence[int]) -> int:
    return (number + sum(words)) & 0xFFFF


def _rows(block: Block) -> Iterator[tuple[int, int, str, str, str]]:
    for field in block.fields:
        kind = _TYPES.get(field.code, f"{2 * field.size} bytes")
        yield block.address_of[field.name], field.size, field.name, kind, field.meaning
    if block is RESULT:
        yield CUTS_START, MAX_CUTS, "cuts_mm", "INT each", "Blade centres, from the end that the settings make zero"
        yield PIECES_START, PIECE_SIZE * MAX_CUTS, "pieces", "3 INT each", "Start in mm, end in mm, and grade from 1"
    if block is SORTING:
        yield SORTED_START, END - SORTED_START, "sorting", "2 INT each", "A piece's bin and order row; 0 for none"


def markdown() -> str:
    lines = []
    for block in (STATUS, IDENTITY, RECIPE, COUNTERS, ORDER, CONTROL, COMMAND, FACE, RESULT, SORTING):
        lines += [f"### {block.title}", "", "| Address | Name | Type | Meaning |", "|---|---|---|---|"]
        for address, size, name, kind, meaning in _rows(block):
            span = f"{address}-{address + size - 1}" if size > 1 else address
            lines.append(f"| {span} | `{name}` | {kind} | {meaning} |")
        lines.append("")
    lines += ["### Command codes", "", "| Code | Command | Registers that it uses |", "|---|---|---|"]
    for code, command in COMMAND_CODES.items():
        used = [register_of(name) for name in command.__struct_fields__]
        used += ["size"] * ("data" in used)
        lines.append(f"| {code} | `{command.__name__}` | {', '.join(f'`{name}`' for name in used) or 'none'} |")
    lines += ["", "Errors: " + ", ".join(f"{error.value} {error.name.lower()}" for error in commands.Error) + "."]
    return "\n".join(lines)


if __name__ == "__main__":
    print(markdown())
