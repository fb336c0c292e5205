"""One limit of a recipe: which defects it counts, how it measures them, and what each grade allows."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import fields

from edge.board import Defect, Face
from edge.cutting.sizes import ANY_SIZE, Amount, Distance, Section, SizeRow
from edge.files.toml import Table

Measure = Literal[
    "width_mm", "length_mm", "count_per_m", "mm_per_m", "length_percent", "area_percent", "crook_mm", "crook_per_2m_mm"
]
ByGrade = dict[str, Amount]

METRE_MM = 1000
SIZES = ("width_mm", "length_mm")  # of one defect; the other measures add defects up
SHARES = ("length_percent", "area_percent")  # of the piece
CROOKS = ("crook_mm", "crook_per_2m_mm")  # of the piece's shape, and of no defect

_IN_MM = (*SIZES, *CROOKS, "mm_per_m")
_ABOUT_DEFECTS = (
    *("kinds", "ignore_up_to_mm", "near_edge_mm", "near_ends_mm", "clear_of_cut_mm"),
    *("on", "together", "through", "arris_once", "worse_face"),
)
_USUAL_SECTION = Section(150, 50)


def face_width_mm(face: Face, section: Section) -> float:
    return section.thickness_mm if face.is_edge else section.width_mm


class LimitRow(SizeRow, frozen=True, kw_only=True):
    max: ByGrade


class Limit(Table, frozen=True, kw_only=True):
    """A grade that none of the tables names is free. Where several name it, the least holds."""

    measure: Measure
    max: ByGrade = {}  # noqa: RUF012 - msgspec copies it
    max_width_percent: ByGrade = {}  # noqa: RUF012
    max_thickness_percent: ByGrade = {}  # noqa: RUF012
    by_size: Annotated[tuple[LimitRow, ...], Meta(max_length=64)] = ()  # The last row that fits replaces `max`.
    plus_width_percent: Amount = 0.0
    kinds: tuple[str, ...] = ()  # if not the kind that the limit is named after
    ignore_up_to_mm: Amount = 0.0  # across the board
    near_edge_mm: Distance = 0  # Only defects this near to an edge of the board count.
    near_ends_mm: Distance = 0  # Only defects this near to an end of the piece count.
    clear_of_cut_mm: Distance = 0  # between a defect that counts and any piece's end, whatever the grade
    on: Literal["all", "faces", "edges"] = "all"
    together: bool = False  # The faces are measured as one, and not each alone.
    through: bool = False  # Only what shows on both wide faces at one place counts.
    arris_once: bool = False  # A defect that runs over an arris counts only where it is widest.
    worse_face: Literal["same", "one_grade_lower", "free"] = "same"  # of the two wide faces, if both were seen

    def __post_init__(self) -> None:
        if self.measure in CROOKS:
            defaults = {field.name: field.default for field in fields(self)}
            if keys := [key for key in _ABOUT_DEFECTS if getattr(self, key) != defaults[key]]:
                raise ValueError(f"{keys[0]} is about defects, and does not go with {self.measure}")
        if self.together and self.measure not in ("count_per_m", "mm_per_m", "length_percent"):
            raise ValueError("together needs the measure count_per_m, mm_per_m or length_percent")
        if self.arris_once and self.measure != "count_per_m":
            raise ValueError("arris_once needs the measure count_per_m")
        if self.worse_face != "same" and (self.together or self.through or self.on == "edges"):
            raise ValueError('worse_face does not go with together, through or on = "edges"')
        if self.through and self.on == "edges":
            raise ValueError('through is about the two wide faces, and does not go with on = "edges"')
        if self.plus_width_percent and self.measure not in SIZES:
            raise ValueError(f"plus_width_percent needs the measure {' or '.join(SIZES)}")
        if (self.max_width_percent or self.max_thickness_percent) and self.measure not in _IN_MM:
            raise ValueError("a share of the board's width or thickness needs a measure in millimetres")
        tables = self.max, *(row.max for row in self.by_size)
        if self.measure in SHARES and any(most > 100 for table in tables for most in table.values()):
            raise ValueError("max is a percentage, and cannot be over 100")
        if loose := [grade for table in tables for grade in table if grade not in self.max]:
            raise ValueError(f"by_size names {loose[0]!r}, so `max` must say what it allows at all other sizes")
        if self.near_ends_mm and self.measure in SHARES:
            raise ValueError(f"near_ends_mm does not go with {self.measure}, which is a share of the whole piece")
        if self.near_ends_mm > METRE_MM and self.measure not in SIZES:
            raise ValueError(f"near_ends_mm cannot be over {METRE_MM} with {self.measure}")

    def grades(self) -> list[str]:
        """The grades that it names."""
        return [*self.max, *self.max_width_percent, *self.max_thickness_percent]

    def counts(self, defect: Defect, measured: Section) -> bool:
        """For a defect of one of its kinds."""
        left_mm, _, right_mm, _ = defect.box_mm
        if self.on == ("faces" if defect.face.is_edge else "edges"):
            return False
        if self.ignore_up_to_mm and right_mm - left_mm <= self.ignore_up_to_mm:
            return False
        return (
            not self.near_edge_mm or min(left_mm, face_width_mm(defect.face, measured) - right_mm) < self.near_edge_mm
        )

    def allowed(self, grade: str, section: Section) -> float:
        """Zero bars the defect, whatever the board's width."""
        most = self._from_table(grade, section)
        most = most and most + self.plus_width_percent * section.width_mm / 100
        if grade in self.max_width_percent:
            most = min(most, self.max_width_percent[grade] * section.width_mm / 100)
        if grade in self.max_thickness_percent:
            most = min(most, self.max_thickness_percent[grade] * section.thickness_mm / 100)
        return most

    def sample_sections(self) -> Iterator[Section]:
        """A usual cross-section, and the one nearest to it in each row of `by_size`."""
        yield _USUAL_SECTION
        for row in self.by_size:
            yield Section(*(min(max(mm, a), b) for mm, (a, b) in zip(_USUAL_SECTION, row.ranges(), strict=True)))

    def _from_table(self, grade: str, section: Section) -> float:
        """A board of unknown thickness gets the least that it could have been allowed."""
        most = self.max.get(grade, math.inf)
        for row in self.by_size:
            if grade not in row.max:
                continue
            if section.thickness_mm or row.thickness_mm == ANY_SIZE:
                most = row.max[grade] if row.holds_for(section) else most
            elif row.holds_for(section._replace(thickness_mm=row.thickness_mm[0])):
                most = min(most, row.max[grade])
        return most
