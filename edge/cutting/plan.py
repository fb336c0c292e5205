"""How a board is to be cut, and why. Positions are whole millimetres from its leading end."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from edge.board import Defect
from edge.cutting.limits import Measure
from edge.cutting.products import OpenOrder, OrderKey

_UNITS = {
    "width_mm": " mm across",
    "length_mm": " mm long",
    "count_per_m": " in the worst metre",
    "mm_per_m": " mm in the worst metre",
    "length_percent": "% of the length",
    "area_percent": "% of the area",
    "crook_mm": " mm",
    "crook_per_2m_mm": " mm in the worst 2 m",
}


class GradedBoard(NamedTuple):
    """All that planning takes from a board."""

    defects: Sequence[Defect]
    length_mm: float
    width_mm: float
    thickness_mm: float = 0.0
    both_faces: bool = False  # A face that was not seen is not known to be the better one.
    middle_line_mm: Sequence[float] = ()  # as an `Inspection` has it


class Reason(Struct, frozen=True):
    """A limit of `grade` that a piece breaks."""

    grade: str
    limit: str
    measure: Measure
    found: float
    allowed: float
    defects: tuple[int, ...]  # indices into the board's defects; for a size, the largest is first; none for crook

    def __str__(self) -> str:
        found = f"{round(self.found, 2):g}{_UNITS[self.measure]}" if self.found >= 0.01 else "at the piece's end"
        allowed = f"{round(self.allowed, 2):g}" if self.allowed else "none"
        return f"{self.limit.replace('_', ' ')}: {found} ({self.grade} allows {allowed})"


class Piece(Struct, frozen=True):
    start_mm: int
    end_mm: int
    grade: str
    value: float = 0.0
    held_back_by: tuple[Reason, ...] = ()  # from the next grade up
    nominal_length_mm: int | None = None  # what it is sold as
    volume_m3: float | None = None  # nominal too; None if the thickness is not known
    bin: int | None = None
    order: str | None = None
    order_number: int | None = None  # the row of the order list, which `Plan.orders` holds


class Waste(Struct, frozen=True, omit_defaults=True):
    """A stretch that is in no piece. Between two pieces it includes the kerf."""

    start_mm: int
    end_mm: int
    cause: str
    reason: Reason | None = None  # the limit that a piece would break if it reached over this


class Plan(Struct, frozen=True, kw_only=True):
    pieces: tuple[Piece, ...] = ()
    cuts_mm: tuple[int, ...] = ()  # blade centres, ascending
    value: float = 0.0
    waste_mm: dict[str, int] = {}  # by cause; with the pieces, the whole board
    waste: tuple[Waste, ...] = ()  # where that lies
    fence_mm: int | None = None  # multisaw only, like the mask
    saw_mask: int = 0  # bit i: saw i cuts
    nominal_width_mm: float = 0.0  # 0 if the recipe lists none, like the thickness
    nominal_thickness_mm: float = 0.0
    orders: tuple[OpenOrder, ...] = ()  # With these, the same board is planned in the same way again.

    def order_keys(self) -> list[OrderKey | None]:
        """For each piece, the order that it is cut for."""
        keys: dict[int | None, OrderKey] = {order.number: order.key for order in self.orders}
        return [keys.get(piece.order_number) for piece in self.pieces]

    def pieces_by_order(self) -> Counter[OrderKey]:
        return Counter(filter(None, self.order_keys()))
