"""What a piece is sold for and where it goes: a recipe's rows of prices and bins, and the orders that it can fill."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from edge.cutting.limits import METRE_MM
from edge.cutting.sizes import ANY_SIZE, Amount, Range, Section, SizeRow, within

MAX_BIN = 32_767  # what a PLC's INT holds

PriceUnit = Literal["m", "m3", "piece"]


class Tariff(NamedTuple):
    """A price for pieces of one cross-section."""

    per_m: float
    per_piece: float

    @staticmethod
    def of(amount: float, unit: PriceUnit, section: Section) -> "Tariff":
        if unit == "piece":
            return Tariff(0.0, amount)
        return Tariff(amount * section.volume_m3(METRE_MM) if unit == "m3" else amount, 0.0)

    def value(self, length_mm: int) -> float:
        return self.per_m * length_mm / METRE_MM + self.per_piece


class ProductRow(SizeRow, frozen=True, kw_only=True):
    length_mm: Range = ANY_SIZE  # nominal

    def ranges(self) -> tuple[Range, ...]:
        return self.width_mm, self.thickness_mm, self.length_mm

    def holds_for_piece(self, section: Section, length_mm: int) -> bool:
        return self.holds_for(section) and within(self.length_mm, length_mm)


class Price(ProductRow, frozen=True, kw_only=True):
    """Replaces a grade's price for some sizes."""

    grade: str
    per_m: Amount | None = None
    per_m3: Amount | None = None
    per_piece: Amount | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.per_m, self.per_m3, self.per_piece).count(None) != 2:
            raise ValueError("give one of per_m, per_m3 and per_piece")

    def tariff(self, section: Section) -> Tariff:
        if self.per_m3 is not None:
            return Tariff.of(self.per_m3, "m3", section)
        return Tariff(self.per_m or 0.0, self.per_piece or 0.0)


class Bin(ProductRow, frozen=True, kw_only=True):
    bin: Annotated[int, Meta(ge=1, le=MAX_BIN)]
    grade: str = ""  # any, if empty


class OrderKey(NamedTuple):
    """What makes a row of an order list the same row after an edit. One order may have rows for several parts."""

    name: str
    grade: str
    length_mm: int
    width_mm: float
    thickness_mm: float


class Order(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A row of an order list."""

    number: int  # its place in the list, from 1
    name: str
    grade: str
    length_mm: int  # nominal
    quantity: int
    width_mm: float = 0.0  # 0 for any, like the thickness
    thickness_mm: float = 0.0
    priority: int | None = None  # 1 comes first, and None last
    price: float | None = None  # of one piece; None for the recipe's
    bin: int | None = None

    @property
    def key(self) -> OrderKey:
        return OrderKey(self.name, self.grade, self.length_mm, self.width_mm, self.thickness_mm)

    @property
    def part(self) -> str:
        """In words, as in `B, 25 x 150 x 1180 mm`."""
        sizes_mm = (f"{mm:g}" for mm in (self.thickness_mm, self.width_mm, self.length_mm) if mm)
        return f"{self.grade}, {' x '.join(sizes_mm)} mm"

    @property
    def section(self) -> Section:
        return Section(self.width_mm, self.thickness_mm)


class OpenOrder(Order, frozen=True, kw_only=True):
    """An order as it stands when one board is planned."""

    owed: int  # the most pieces that this board may give it
    weight: float  # what a metre of it is worth to the optimiser, in metres of the recipe's best-paid piece
