"""The ASCII protocol's lines: `>address,tag,VERB,field,...*CRC`. See docs/reference/protocol.md.

A node's lines start with `<` instead, so neither side can take its own echo for an answer.
A message's fields go in the order that its struct gives them, and a list goes after its count.
"""

import binascii
import functools
import re
import typing
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import msgspec

from firmware_io import commands as c

MAX_LINE_BYTES = 4096
UNASKED = 0  # the tag of a line that answers nothing
TO_NODE, FROM_NODE = b">", b"<"

COMMANDS: dict[str, type[c.Message]] = {
    "IDENTIFY": c.Identify,
    "STATUS": c.GetStatus,
    "HEARTBEAT": c.Heartbeat,
    "COUNTERS": c.GetCounters,
    "ONLINE": c.SetOnline,
    "SHADOW": c.SetShadow,
    "RECIPE": c.SelectRecipe,
    "BOARD": c.Announce,
    "TRIGGER": c.Trigger,
    "BELT": c.BeltAt,
    "RESULT": c.GetResult,
    "ACK": c.Acknowledge,
    "SORTING": c.GetSorting,
    "ORDER": c.GetOrder,
    "FLUSH": c.Flush,
    "CLEAR": c.ClearFault,
    "READFACE": c.ReadFace,
    "GIVEFACE": c.GiveFace,
}
REPLIES: dict[str, type[c.Message]] = {
    "OK": c.Done,
    "ERROR": c.Refused,
    "IDENTITY": c.Identity,
    "STATUS": c.NodeStatus,
    "COUNTERS": c.Counters,
    "RECIPE": c.RecipeInUse,
    "RESULT": c.Result,
    "NONE": c.NoResult,
    "FACE": c.FacePage,
    "SORTING": c.Sorting,
    "ORDER": c.OrderState,
}
VERBS = {kind: verb for table in (COMMANDS, REPLIES) for verb, kind in table.items()}

_LINE = re.compile(rb"([<>](\d{1,3}),(\d{1,5}),([ -)+-~]*))\*([0-9A-Fa-f]{4})")
_START_OR_END = re.compile(rb"(?=[<>])|(?<=[\r\n])")


class AsciiLine(NamedTuple):
    address: int
    tag: int
    words: list[str]


class LineReader:
    """Finds the undamaged lines that start with `mark`, in a stream that may hold anything."""

    def __init__(self, mark: bytes) -> None:
        self.damaged = 0
        self.partial = b""  # a line that has started and not ended
        self._mark = mark

    def feed(self, data: bytes) -> list[AsciiLine]:
        if not data:
            return []
        *parts, last = _START_OR_END.split(self.partial + data)
        self.partial = last if last.startswith(self._mark) and len(last) <= MAX_LINE_BYTES else b""
        self.damaged += last.startswith(self._mark) and not self.partial
        lines = [_parse(part) for part in parts if part.startswith(self._mark)]
        self.damaged += lines.count(None)
        return [line for line in lines if line]


def _parse(part: bytes) -> AsciiLine | None:
    found = len(part) <= MAX_LINE_BYTES and part[-1] in b"\r\n" and _LINE.fullmatch(part[:-1])
    if not found or checksum(found[1]) != int(found[5], 16):
        return None
    return AsciiLine(int(found[2]), int(found[3]), found[4].decode().split(","))


def checksum(text: bytes) -> int:
    """CRC-16/CCITT-FALSE."""
    return binascii.crc_hqx(text, 0xFFFF)


def encode(mark: bytes, address: int, tag: int, message: c.Message) -> bytes:
    text = mark + ",".join([str(address), str(tag), VERBS[type(message)], *_words(message)]).encode()
    return b"%s*%04X\r\n" % (text, checksum(text))


def _words(value: object) -> list[str]:
    if isinstance(value, int):
        return [str(int(value))]
    if isinstance(value, str):
        return [quote(value, safe="", errors="replace")]
    if isinstance(value, bytes):
        return [value.hex().upper()]
    items = (len(value), *value) if isinstance(value, tuple) else msgspec.structs.astuple(value)  # type: ignore[arg-type]
    return [word for item in items for word in _words(item)]


def decode(words: list[str], kinds: dict[str, type[c.Message]]) -> Any:
    """The message that `words` spell. KeyError for an unknown verb, ValueError for a bad field."""
    kind = kinds[words[0]]
    unread = words[:0:-1]
    fields = _take(kind, unread)
    if unread:
        raise ValueError("too many fields")
    return msgspec.convert(fields, kind, strict=False)


@functools.cache
def _field_types(kind: type) -> dict[str, Any]:
    return typing.get_type_hints(kind)


def _take(kind: Any, unread: list[str]) -> Any:
    """Pop one value's words off the end of `unread`."""
    if not typing.get_origin(kind) and issubclass(kind, msgspec.Struct):
        return {name: _take(field, unread) for name, field in _field_types(kind).items() if unread}
    word = unread.pop()
    if kind is str:
        return unquote(word)
    if kind is bytes:
        return bytes.fromhex(word)
    # A PLC's number-to-text block may pad with spaces or zeros, or add a sign.
    if not re.fullmatch(r" *[-+]?\d{1,20}", word):
        raise ValueError(f"{word!r} is not a whole number")
    return list(_items(typing.get_args(kind)[0], int(word), unread)) if typing.get_origin(kind) else int(word)


def _items(kind: Any, count: int, unread: list[str]) -> Iterator[Any]:
    for _ in range(count):
        if not unread:
            raise ValueError("a list is shorter than its count")
        yield _take(kind, unread)
