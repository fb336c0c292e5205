"""The part of a recipe that turns defects into cuts: grades, limits, sizes, prices, bins and the saw."""

from typing import Annotated

from msgspec import Meta

from edge.cutting.limits import CROOKS, Limit
from edge.cutting.products import Bin, Order, Price, PriceUnit, Tariff
from edge.cutting.saws import AnySaw, Crosscut
from edge.cutting.sizes import ANY_SIZE, Amount, Distance, Lengths, Section, Sizes
from edge.errors import InputError
from edge.files.toml import Table
from edge.kinds import BLEMISH, BREAK

MAX_GRADES = 16
MAX_PIECES = 128

LARGEST_BLEMISH_MM = 10.0  # across; in a recipe that sets no limit of its own on blemishes

NO_THICKNESS, WRONG_SIZE = "no_thickness", "wrong_size"


class SizeError(InputError):
    """A board that the recipe cannot grade, because of its cross-section."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


class Rules(Table, frozen=True, kw_only=True):
    grades: Annotated[dict[str, Amount], Meta(min_length=1, max_length=MAX_GRADES)]  # prices, best grade first
    lengths: Lengths
    limits: Annotated[dict[str, Limit], Meta(max_length=200)] = {}  # noqa: RUF012 - msgspec copies it
    prices: Annotated[tuple[Price, ...], Meta(max_length=1000)] = ()
    saw: AnySaw = Crosscut()
    margin_mm: Distance = 0  # clear wood between a piece's end and a defect that its grade bars
    price_per: PriceUnit = "m"  # the unit of the prices in `grades`
    separate_grades: tuple[str, ...] = ()  # neither better nor worse than any other
    sizes: Sizes = Sizes()
    bins: Annotated[tuple[Bin, ...], Meta(max_length=1000)] = ()
    max_pieces: Annotated[int, Meta(ge=1, le=MAX_PIECES)] | None = None  # from one board

    def __post_init__(self) -> None:
        self._check_grades("separate_grades", *self.separate_grades)
        for name, limit in self.limits.items():
            self._check_grades(f"limits.{name}", *limit.grades())
            for section in limit.sample_sections():
                allowed = [limit.allowed(grade, section) for grade in self.ranked_grades()]
                if allowed != sorted(allowed):
                    raise ValueError(
                        f"limits.{name}: a grade may not allow more than the grades below it, "
                        "unless `separate_grades` lists it"
                    )
        self._check_grades("prices", *(price.grade for price in self.prices))
        self._check_grades("bins", *(row.grade for row in self.bins if row.grade))
        if not self.stock_lengths_mm():
            hint = "; if saw 0 is set out from the others, give set_out_mm" if self.lengths.overlength_mm else ""
            raise ValueError(f"no length, with its overlength, fits between saws {self.saw.pitch_mm} mm apart{hint}")

    def _check_grades(self, where: str, *grades: str) -> None:
        for grade in grades:
            if grade not in self.grades:
                raise ValueError(f"{where}: there is no grade {grade!r} in [grades]")

    def ranked_grades(self) -> list[str]:
        """Best first. Each allows all that those before it do."""
        return [grade for grade in self.grades if grade not in self.separate_grades]

    def grades_above(self, grade: str) -> list[str]:
        """Best first."""
        ranked = self.ranked_grades()
        return ranked[: ranked.index(grade)] if grade in ranked else []

    def grade_below(self, grade: str) -> str:
        """The grade itself, if it is the lowest or is separate."""
        ranked = self.ranked_grades()
        return ranked[min(ranked.index(grade) + 1, len(ranked) - 1)] if grade in ranked else grade

    def limited_grades(self) -> set[str]:
        return {grade for limit in self.limits.values() for grade in limit.grades()}

    def kinds_of(self, limit: str) -> tuple[str, ...]:
        return () if self.limits[limit].measure in CROOKS else self.limits[limit].kinds or (limit,)

    def limits_in_force(self) -> list[tuple[str, Limit]]:
        """The recipe's limits by name, and those that hold without being written."""
        limits = [*self.limits.items(), (BREAK, Limit(measure="width_mm", max=dict.fromkeys(self.grades, 0.0)))]
        if not any(limit.grades() and BLEMISH in self.kinds_of(name) for name, limit in self.limits.items()):
            most = dict.fromkeys(self.limited_grades(), LARGEST_BLEMISH_MM)
            limits.append((BLEMISH, Limit(measure="width_mm", max=most)))
        return limits

    def stock_lengths_mm(self) -> range:
        """The nominal lengths of `lengths` that the saw can make."""
        return self.saw.possible_mm(self.lengths.nominal_mm(), self.lengths)

    def can_cut(self, length_mm: int) -> bool:
        """Whether the saw can make this nominal length, be it one of `lengths` or not."""
        return bool(self.saw.possible_mm(range(length_mm, length_mm + 1), self.lengths))

    def can_fill(self, order: Order, section: Section) -> bool:
        """Whether a board with no defects, of this cross-section and long enough, would do for the order."""
        if order.grade not in self.grades or not self.can_cut(order.length_mm):
            return False
        return not any(order.section) or self.sizes.agree(order.section, section)

    def needs_thickness(self) -> bool:
        return (
            self.price_per == "m3"
            or any(price.per_m3 is not None for price in self.prices)
            or any(row.thickness_mm != ANY_SIZE for row in (*self.prices, *self.bins))
            or any(limit.max_thickness_percent and limit.on != "edges" for limit in self.limits.values())
        )

    def section_of(self, width_mm: float, thickness_mm: float) -> Section:
        """The cross-section that a board is graded, priced and sorted by."""
        if not thickness_mm and self.needs_thickness():
            raise SizeError(NO_THICKNESS, "the recipe needs the board's thickness")
        if section := self.sizes.nominal(Section(width_mm, thickness_mm)):
            return section
        measured = f"{thickness_mm:g} x {width_mm:.0f} mm" if thickness_mm else f"{width_mm:.0f} mm wide"
        raise SizeError(WRONG_SIZE, f"a board of {measured} has none of the recipe's sizes")

    def tariff(self, grade: str, section: Section, length_mm: int) -> Tariff:
        for price in reversed(self.prices):
            if price.grade == grade and price.holds_for_piece(section, length_mm):
                return price.tariff(section)
        return Tariff.of(self.grades[grade], self.price_per, section)

    def bin_of(self, grade: str, section: Section, length_mm: int) -> int | None:
        rows = (row for row in reversed(self.bins) if row.grade in ("", grade))
        return next((row.bin for row in rows if row.holds_for_piece(section, length_mm)), None)
