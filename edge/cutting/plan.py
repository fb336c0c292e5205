"""How a board is to be cut, and why. Positions are whole millimetres from its leading end."""

from msgspec import Struct

from edge.cutting.rules import Measure

_UNITS = {
    "width_mm": " mm across",
    "length_mm": " mm long",
    "count_per_m": " in the worst metre",
    "mm_per_m": " mm in the worst metre",
    "length_percent": "% of the length",
    "area_percent": "% of the area",
}


class Reason(Struct, frozen=True):
    """A limit of `grade` that a piece breaks."""

    grade: str
    limit: str
    measure: Measure
    found: float
    allowed: float
    defects: tuple[int, ...]  # indices into the board's defects; for a size, the largest is first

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


class Plan(Struct, frozen=True, kw_only=True):
    pieces: tuple[Piece, ...] = ()
    cuts_mm: tuple[int, ...] = ()  # blade centres, ascending
    value: float = 0.0
    waste_mm: dict[str, int] = {}  # by cause; with the pieces, the whole board
    fence_mm: int | None = None  # multisaw only, like the mask
    saw_mask: int = 0  # bit i: saw i cuts
