"""All that one node knows of a board's defects, packed for the controller to carry to the next node."""

import itertools
import zlib
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from edge.board import Defect, Face, Inspection
from edge.node.boards.key import BoardKey
from firmware_io.commands import MAX_FACE_BYTES

MAX_UNPACKED_BYTES = 16 * MAX_FACE_BYTES
# Two nodes' measures of one board agree this well. Boards differ by a length step or a width class.
LENGTH_SLACK_MM, LENGTH_SLACK = 30, 0.01
WIDTH_SLACK_MM = 12

_Size = Annotated[int, msgspec.Meta(ge=-(10**8), le=10**8)]
_NodesBack = Annotated[int, msgspec.Meta(ge=0, le=255)]
_Defects = tuple[tuple[str, _Size, _Size, _Size, _Size, _Size], ...]  # kind, box in tenths of a mm, area in mm2


class HandOver(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    format: Literal[1, 2]  # 2 if it has `others`, so that a node which would pass over those refuses it
    board_id: int
    lead_mm: int
    view: Literal["face", "end"]
    length_mm: _Size
    width_mm: _Size
    looked_for: tuple[str, ...]
    defects: _Defects  # of this node's own view of the top
    others: tuple[tuple[Face, _NodesBack, _Defects], ...] = ()  # every other view, as this node placed it
    edge_mm: _Size = 0  # across, if `others` has an edge
    traced: tuple[tuple[_Size, _Size], ...] = ()  # a defect's place among all, and its traced length in tenths of a mm

    @staticmethod
    def of(key: BoardKey, view: Literal["face", "end"], found: Inspection, defects: Sequence[Defect]) -> "HandOver":
        """`defects` are all that this node knows of, on any face."""
        views: dict[tuple[Face, int], list[Defect]] = {(Face.TOP, 0): []}
        for defect in defects:
            views.setdefault((defect.face, defect.nodes_back), []).append(defect)
        in_order = enumerate(itertools.chain(*views.values()))
        traced = tuple((place, round(10 * d.traced_length_mm)) for place, d in in_order if d.traced_length_mm)
        own = tuple(map(_compact, views.pop((Face.TOP, 0))))
        others = tuple((face, nodes_back, tuple(map(_compact, seen))) for (face, nodes_back), seen in views.items())
        size_mm = round(found.length_mm), round(found.width_mm)
        edge_mm = round(max((max(found.thickness_mm, d.box_mm[2]) for d in defects if d.face.is_edge), default=0))
        return HandOver(2 if others else 1, *key, view, *size_mm, found.looked_for, own, others, edge_mm, traced)

    def goes_with(self, found: Inspection) -> bool:
        """Whether it can be the same board. A face must also have been searched for every kind that `found` was."""
        if abs(self.width_mm - found.width_mm) > WIDTH_SLACK_MM:
            return False
        as_long = abs(self.length_mm - found.length_mm) <= LENGTH_SLACK_MM + LENGTH_SLACK * found.length_mm
        return self.view == "end" or (as_long and set(self.looked_for) >= set(found.looked_for))

    @property
    def pith_mm(self) -> tuple[float, float] | None:
        """On an end face, where that is all that is looked for."""
        return next(((x / 10, y / 10) for _, x, y, *_ in self.defects), None)

    def seen_from_behind(self, length_mm: float) -> tuple[Defect, ...]:
        """The defects as a node on the opposite face places them: its left edge is this one's right."""
        stretch, defects = round(length_mm) / max(self.length_mm, 1), []
        for face, nodes_back, seen in ((Face.TOP, 0, self.defects), *self.others):
            right = 10 * (self.edge_mm if face.is_edge else self.width_mm)
            for kind, x0, y0, x1, y1, area_mm2 in seen:
                box_mm = (right - x1) / 10, round(y0 * stretch) / 10, (right - x0) / 10, round(y1 * stretch) / 10
                defects.append(Defect(kind, box_mm, area_mm2, 1, face=face.opposite, nodes_back=nodes_back + 1))
        traced = dict(self.traced)
        return tuple(replace(d, traced_length_mm=traced.get(place, 0) / 10) for place, d in enumerate(defects))


def _compact(defect: Defect) -> tuple[str, int, int, int, int, int]:
    x0, y0, x1, y1 = (round(10 * mm) for mm in defect.box_mm)
    return defect.kind, x0, y0, x1, y1, round(defect.area_mm2)


def pack(hand_over: HandOver) -> bytes:
    """zlib also gives the whole a checksum, so pages of two boards cannot be joined."""
    return zlib.compress(msgspec.msgpack.encode(hand_over))


def unpack(data: bytes) -> HandOver | None:
    """None if it is damaged."""
    stream = zlib.decompressobj()
    try:
        unpacked = stream.decompress(data, MAX_UNPACKED_BYTES)
        return msgspec.msgpack.decode(unpacked, type=HandOver) if stream.eof else None
    except (zlib.error, msgspec.DecodeError, UnicodeDecodeError):
        return None
