"""Rules that could be cut by, but cannot be what their author meant.

They are looked for when a recipe is loaded, and not when a journal's stored rules are.
"""

import bisect
import re
from collections.abc import Iterator, Sequence

from edge.cutting.products import Bin, Price
from edge.cutting.rules import Rules
from edge.cutting.sizes import Range, within

_GRADE_NAME = re.compile(r"(?! )[\w/+ -]{1,12}(?<! )")


def mistakes(rules: Rules) -> Iterator[str]:
    """Each as the key at fault, and what is wrong with it."""
    yield from _in_grades(rules)
    for name, limit in rules.limits.items():
        for place, row in enumerate(limit.by_size):
            if cause := _no_such_size(row.width_mm, row.thickness_mm, rules):
                yield f"limits.{name}.by_size[{place}]: it can never apply: {cause}"
    lengths_mm = rules.stock_lengths_mm()
    for place, price in enumerate(rules.prices):
        cause = _no_such_size(price.width_mm, price.thickness_mm, rules) or _replaced(rules.prices, place, "prices")
        if bisect.bisect_left(lengths_mm, price.length_mm[0]) == bisect.bisect_right(lengths_mm, price.length_mm[1]):
            cause = f"no length that is cut lies in length_mm = {list(price.length_mm)}"
        if cause:
            yield f"prices[{place}]: this price for {price.grade} can never apply: {cause}"
    for place, to in enumerate(rules.bins):  # Any length may come, for an order.
        if cause := _no_such_size(to.width_mm, to.thickness_mm, rules) or _replaced(rules.bins, place, "bins"):
            yield f"bins[{place}]: this row for bin {to.bin} can never apply: {cause}"


def _in_grades(rules: Rules) -> Iterator[str]:
    """A misspelt grade is a new one that no limit names, so it would pass any wood."""
    names, limited = list(rules.grades), rules.limited_grades()
    for place, grade in enumerate(names):
        if not _GRADE_NAME.fullmatch(grade):
            yield f"grades: {grade!r} must be 1 to 12 of letters, digits, _, -, +, / and inner spaces"
        for better in names[:place]:
            if better.casefold() == grade.casefold():
                yield f"grades: {grade!r} differs from {better!r} only in case"
            if grade not in limited and better in limited and 0 < rules.grades[better] < rules.grades[grade]:
                yield (
                    f"grades: nothing limits {grade!r}, so any wood would get it in place of {better!r}, "
                    "which pays less; check its name and price, or give it limits"
                )


def _no_such_size(width_mm: Range, thickness_mm: Range, rules: Rules) -> str:
    for key, wanted in ("width_mm", width_mm), ("thickness_mm", thickness_mm):
        nominal_mm = getattr(rules.sizes, key)
        if nominal_mm and not any(within(wanted, mm) for mm in nominal_mm):
            return f"no size in [sizes] lies in {key} = {list(wanted)}"
    return ""


def _replaced(rows: Sequence[Price | Bin], place: int, table: str) -> str:
    row = rows[place]
    for later, other in enumerate(rows[place + 1 :], place + 1):
        pairs = zip(other.ranges(), row.ranges(), strict=True)
        if other.grade in ("", row.grade) and all(wide[0] <= own[0] and own[1] <= wide[1] for wide, own in pairs):
            return f"{table}[{later}] covers all of its sizes, and the last row that fits holds"
    return ""
