"""The part of a recipe that turns defects into cuts: grades, limits, prices, lengths and the saw."""

import math
from typing import Annotated, Literal

from msgspec import Meta

from edge.board import MAX_LENGTH_MM
from edge.files.toml import Table

MAX_GRADES = 16
MAX_AMOUNT = 1_000_000

Distance = Annotated[int, Meta(ge=0, le=MAX_LENGTH_MM)]
Length = Annotated[int, Meta(ge=1, le=MAX_LENGTH_MM)]
Amount = Annotated[float, Meta(ge=0, le=MAX_AMOUNT)]
SawKind = Literal["crosscut", "multisaw"]
Measure = Literal["width_mm", "length_mm", "count_per_m", "mm_per_m", "length_percent", "area_percent"]

SIZES = ("width_mm", "length_mm")  # of one defect; the other measures add defects up
SHARES = ("length_percent", "area_percent")


class Limit(Table, frozen=True, kw_only=True):
    measure: Measure
    max: dict[str, Amount]  # by grade; a grade left out is free
    kinds: tuple[str, ...] = ()  # if not the kind that the limit is named after
    ignore_up_to_mm: Amount = 0.0  # across the board
    plus_width_percent: Amount = 0.0

    def __post_init__(self) -> None:
        if self.plus_width_percent and self.measure not in SIZES:
            raise ValueError(f"plus_width_percent needs the measure {' or '.join(SIZES)}")
        if self.measure in SHARES and any(most > 100 for most in self.max.values()):
            raise ValueError("max is a percentage, and cannot be over 100")

    def allowed(self, grade: str, board_width_mm: float) -> float:
        """Zero bars the defect, whatever the board's width."""
        most = self.max.get(grade, math.inf)
        return most and most + self.plus_width_percent * board_width_mm / 100


class Price(Table, frozen=True, kw_only=True):
    """Replaces a grade's price for some sizes. Ranges include both ends."""

    grade: str
    per_m: Amount
    width_mm: tuple[Distance, Distance] = (0, MAX_LENGTH_MM)
    length_mm: tuple[Distance, Distance] = (0, MAX_LENGTH_MM)

    def __post_init__(self) -> None:
        if self.width_mm[0] > self.width_mm[1] or self.length_mm[0] > self.length_mm[1]:
            raise ValueError("a range is [least, most]")


class Lengths(Table, frozen=True, kw_only=True):
    min_mm: Length
    max_mm: Length = MAX_LENGTH_MM
    step_mm: Length = 1
    overlength_mm: Distance = 0  # cut on top of each length, and not paid for

    def __post_init__(self) -> None:
        if self.min_mm > self.max_mm:
            raise ValueError(f"min_mm {self.min_mm} is more than max_mm {self.max_mm}")


class Saw(Table, frozen=True, kw_only=True):
    kind: SawKind = "crosscut"
    kerf_mm: Annotated[float, Meta(gt=0, le=50)] = 4
    end_trim_mm: Distance = 10
    # Multisaw: saw i stands at fence + i * pitch from the board's end.
    pitch_mm: Length = 300
    saws: Annotated[int, Meta(ge=2, le=32)] = 21
    fence_mm: tuple[Distance, Distance] = (0, 299)

    def __post_init__(self) -> None:
        if self.fence_mm[0] > self.fence_mm[1]:
            raise ValueError("fence_mm is [least, most]")
        if self.end_trim_mm < self.kerf_mm / 2:
            raise ValueError("end_trim_mm is under half of kerf_mm, so the first cut would lie off the board")


class Rules(Table, frozen=True, kw_only=True):
    grades: Annotated[dict[str, Amount], Meta(min_length=1, max_length=MAX_GRADES)]  # price a metre, best grade first
    lengths: Lengths
    limits: Annotated[dict[str, Limit], Meta(max_length=200)] = {}  # noqa: RUF012 - msgspec copies it
    prices: Annotated[tuple[Price, ...], Meta(max_length=1000)] = ()
    saw: Saw = Saw()
    margin_mm: Distance = 0  # clear wood between a piece's end and a defect that its grade bars

    def __post_init__(self) -> None:
        for name, limit in self.limits.items():
            self._check_grades(f"limits.{name}", *limit.max)
            allowed = [limit.allowed(grade, 0) for grade in self.grades]
            if allowed != sorted(allowed):
                raise ValueError(f"limits.{name}: a grade may not allow more than the grades below it")
        self._check_grades("prices", *(price.grade for price in self.prices))
        if not self.cut_lengths_mm():
            raise ValueError(f"no length, with its overlength, fits between saws {self.saw.pitch_mm} mm apart")

    def _check_grades(self, where: str, *grades: str) -> None:
        for grade in grades:
            if grade not in self.grades:
                raise ValueError(f"{where}: there is no grade {grade!r} in [grades]")

    def kinds_of(self, limit: str) -> tuple[str, ...]:
        return self.limits[limit].kinds or (limit,)

    def cut_lengths_mm(self) -> range:
        """The lengths that this saw can make, overlength included."""
        over_mm, pitch_mm = self.lengths.overlength_mm, self.saw.pitch_mm
        wanted = range(self.lengths.min_mm + over_mm, self.lengths.max_mm + over_mm + 1, self.lengths.step_mm)
        if self.saw.kind == "crosscut":
            return wanted
        first = next((length for length in wanted if length % pitch_mm == 0), wanted.stop)
        return range(first, min(wanted.stop, pitch_mm * (self.saw.saws - 1) + 1), math.lcm(wanted.step, pitch_mm))
