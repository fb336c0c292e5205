"""A board's cross-section, the nominal sizes that a mill saws, and the lengths that it sells."""

from typing import Annotated, NamedTuple

from msgspec import Meta

from edge.board import MAX_LENGTH_MM
from edge.files.toml import Table

MAX_AMOUNT = 1_000_000

Amount = Annotated[float, Meta(ge=0, le=MAX_AMOUNT)]
Distance = Annotated[int, Meta(ge=0, le=MAX_LENGTH_MM)]
Length = Annotated[int, Meta(ge=1, le=MAX_LENGTH_MM)]
Range = tuple[Distance, Distance]  # least and most, both included
_Nominal = Annotated[tuple[Annotated[float, Meta(ge=1, le=MAX_LENGTH_MM)], ...], Meta(max_length=64)]

ANY_SIZE = (0, MAX_LENGTH_MM)


class Section(NamedTuple):
    """A board's cross-section."""

    width_mm: float
    thickness_mm: float = 0.0  # 0 if it is not known

    def volume_m3(self, length_mm: float) -> float:
        return self.width_mm * self.thickness_mm * length_mm / 1e9


def within(limits: Range, mm: float) -> bool:
    return limits[0] <= round(mm) <= limits[1]


class SizeRow(Table, frozen=True, kw_only=True):
    """A row of a table that holds for some cross-sections only."""

    width_mm: Range = ANY_SIZE
    thickness_mm: Range = ANY_SIZE

    def __post_init__(self) -> None:
        if any(least > most for least, most in self.ranges()):
            raise ValueError("a range is [least, most]")

    def ranges(self) -> tuple[Range, ...]:
        return self.width_mm, self.thickness_mm

    def holds_for(self, section: Section) -> bool:
        return within(self.width_mm, section.width_mm) and within(self.thickness_mm, section.thickness_mm)


class Sizes(Table, frozen=True, kw_only=True):
    """With no nominal widths, or no nominal thicknesses, that measure is taken as it comes."""

    width_mm: _Nominal = ()
    thickness_mm: _Nominal = ()
    width_tolerance_mm: Amount = 5.0
    thickness_tolerance_mm: Amount = 2.0

    def nominal(self, measured: Section) -> Section | None:
        """None if the board is of no nominal size."""
        width_mm = _nearest(self.width_mm, measured.width_mm, self.width_tolerance_mm)
        thickness_mm = measured.thickness_mm and _nearest(
            self.thickness_mm, measured.thickness_mm, self.thickness_tolerance_mm
        )
        return None if width_mm is None or thickness_mm is None else Section(width_mm, thickness_mm)

    def include(self, wanted: Section) -> bool:
        """Whether a board can have the wanted size. A wanted measure of 0 stands for any."""
        return bool(self.nominal(wanted._replace(width_mm=wanted.width_mm or min(self.width_mm, default=0))))

    def agree(self, wanted: Section, board: Section) -> bool:
        """Whether a board, as `nominal` gives it, has the wanted size."""
        if wanted.thickness_mm and not board.thickness_mm:
            return False
        nominal = self.nominal(wanted._replace(width_mm=wanted.width_mm or board.width_mm))
        if nominal is None:
            return False
        width_slack_mm = 0 if self.width_mm else self.width_tolerance_mm
        thickness_slack_mm = 0 if self.thickness_mm else self.thickness_tolerance_mm
        return abs(nominal.width_mm - board.width_mm) <= width_slack_mm and (
            not wanted.thickness_mm or abs(nominal.thickness_mm - board.thickness_mm) <= thickness_slack_mm
        )


def _nearest(nominal_mm: tuple[float, ...], measured_mm: float, tolerance_mm: float) -> float | None:
    nearest_mm = min(nominal_mm, key=lambda mm: (abs(mm - measured_mm), mm), default=measured_mm)
    return nearest_mm if abs(nearest_mm - measured_mm) <= tolerance_mm else None


class Lengths(Table, frozen=True, kw_only=True):
    min_mm: Length
    max_mm: Length = MAX_LENGTH_MM
    step_mm: Length = 1
    overlength_mm: Distance = 0  # cut on top of each length, and not paid for

    def __post_init__(self) -> None:
        if self.min_mm > self.max_mm:
            raise ValueError(f"min_mm {self.min_mm} is more than max_mm {self.max_mm}")

    def nominal_mm(self) -> range:
        return range(self.min_mm, self.max_mm + 1, self.step_mm)
