"""Finds the changes to a recipe that make a kind score worse."""

import logging
from collections.abc import Callable

from edge.kinds import ANY_DEFECT, ANY_KNOT, HARMLESS, KNOTS
from edge.labels.scoring import Tally
from edge.teach.recipe.evaluate import Scores

log = logging.getLogger(__name__)


def harmful_changes(
    changed: set[str], before: Scores, scores_without: Callable[[set[str]], Scores], title: str
) -> tuple[set[str], Scores]:
    """Those of the `changed` kinds and outputs that must be taken back, and the scores without them."""
    harmful: set[str] = set()
    after = scores_without(harmful)
    # Kinds act on one another, so all are scored again whenever some are taken back.
    while worse := [row for row in _worse_rows(before, after) if _names_of(row) & changed - harmful]:
        for row in worse:
            old, new = before.totals[row], after.totals[row]
            log.warning(
                "%s is left as it was: on %s, teaching gave %d found and %d false, against %d and %d. "
                "Wood that looks alike may be labelled both ways; check %s",
                *(row, title, new.found, new.false, old.found, old.false, after.worst(row)),
            )
            harmful |= _names_of(row)
        after = scores_without(harmful)
    # A dead knot must first be found as a knot, and any kind may have been found as an unexplained defect.
    for shared, rows in (({ANY_KNOT}, set(KNOTS)), ({ANY_DEFECT, HARMLESS}, set(before.totals))):
        if shared & changed - harmful and (worse := [row for row in _worse_rows(before, after) if row in rows]):
            tried = scores_without(harmful | shared)
            if mended := [row for row in worse if _is_worse(after.totals[row], tried.totals[row])]:
                log.warning("a change that made %s worse on %s is taken back", ", ".join(mended), title)
                harmful, after = harmful | shared, tried
    return harmful, after


def _worse_rows(before: Scores, after: Scores) -> list[str]:
    return [row for row, new in after.totals.items() if _is_worse(new, before.totals[row])]


def _is_worse(new: Tally, old: Tally) -> bool:
    """Where nothing is labelled F1 is 0, and the false reports decide."""
    return (new.f1, -new.false) < (old.f1, -old.false)


def _names_of(row: str) -> set[str]:
    return {ANY_KNOT, *KNOTS} if row == ANY_KNOT else set(KNOTS) if row in KNOTS else {row}
