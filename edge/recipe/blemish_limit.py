"""An inherited limit on blemishes, fitted to a recipe that changes the grades and does not mention that limit."""

import contextlib
from typing import Any

from edge.cutting.rules import LARGEST_BLEMISH_MM
from edge.kinds import BLEMISH

_TABLES_BY_GRADE = ("max", "max_width_percent", "max_thickness_percent")


def fit_blemish_limit(merged: dict[str, Any], own: dict[str, Any], inherited: dict[str, Any]) -> None:
    """Dropped grades leave it. A new grade that has limits allows the usual size, or that of the grade above it."""
    with contextlib.suppress(KeyError, TypeError, AttributeError):  # The schema refuses tables of the wrong shape.
        if BLEMISH in own.get("limits", ()) or list(merged["grades"]) == list(inherited.get("grades", ())):
            return
        limits, separate = merged["limits"], merged.get("separate_grades", ())
        old = limits[BLEMISH]["max"]
        others = (limit for name, limit in limits.items() if name != BLEMISH)
        limited = {*old, *(grade for limit in others for key in _TABLES_BY_GRADE for grade in limit.get(key, ()))}
        usual_mm = above_mm = min([LARGEST_BLEMISH_MM, *old.values()])
        fitted = {}
        for grade in filter(limited.__contains__, merged["grades"]):
            if grade in separate:
                fitted[grade] = old.get(grade, usual_mm)
            else:
                fitted[grade] = above_mm = max(above_mm, old.get(grade, 0))
        limits[BLEMISH]["max"] = fitted
