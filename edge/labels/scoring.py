"""Reported defects counted against labels, by the rule in docs/reference/inspecting.md.

Labels are loose, and one crack may be reported in three pieces, so boxes are not paired off one to one.
A report must lie on labels of its kind, and a label must be covered by such reports.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.board import BoxPx, Defect, Scale, Travel
from edge.kinds import GROUPS, KINDS, UNSURE_LABELS, kind_named
from edge.labels.regions import regions_of

Labels = Mapping[str, np.ndarray]  # by name: true where a pixel has that label. "ignore" is where nothing counts

LABEL_SLACK_MM, LEAST_ON_LABELS = 2.0, 0.25
REPORT_SLACK_MM, LEAST_COVERED = 1.0, 0.5
SPECK_MM2 = 2.25  # A smaller label need not be found.


class ScoreRow(NamedTuple):
    reported: tuple[str, ...]
    labelled: tuple[str, ...]
    doubtful: tuple[str, ...] = ()  # labels on which a report is neither right nor wrong


def rows_of(label: str) -> tuple[str, ...]:
    """The rows of a score in which a kind or label counts."""
    if label in UNSURE_LABELS:
        return UNSURE_LABELS[label].scored_as
    return () if label == "ignore" else kind_named(label).scored_as or (label,)


def score_row(name: str) -> ScoreRow:
    reported = tuple(kind for kind in dict.fromkeys((*KINDS, name)) if name in rows_of(kind))
    may_be = GROUPS | {label: unsure.may_be for label, unsure in UNSURE_LABELS.items()}
    labelled = (*reported, *(label for label in UNSURE_LABELS if name in rows_of(label)))
    doubtful = tuple(label for label, kinds in may_be.items() if label not in labelled and set(kinds) & set(reported))
    return ScoreRow(reported, labelled, doubtful)


@dataclass(frozen=True)
class Tally:
    labelled: int = 0
    found: int = 0
    false: int = 0
    missed: tuple[BoxPx, ...] = ()  # These boxes are one picture's, so a sum has none.
    false_alarms: tuple[BoxPx, ...] = ()

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.labelled + other.labelled, self.found + other.found, self.false + other.false)

    @property
    def f1(self) -> float:
        return 2 * self.found / max(self.labelled + self.found + self.false, 1)


def score_picture(
    defects: Sequence[Defect],
    labels: Labels,
    mm_per_px: Scale,
    kinds: Iterable[str],
    travel: Travel = "down",
    touch: bool = False,
) -> dict[str, Tally]:
    """A tally for each of `kinds`. Knots have two: "knot" for any, and "dead_knot" for dead ones and holes.

    With `touch`, any overlap finds a label: for labels that are cells of a grid, far larger than their defects.
    """
    mm_xy = pixel_mm_xy(mm_per_px, travel)
    names = dict.fromkeys(name for kind in kinds for name in rows_of(kind))
    present = {name: pixels for name, pixels in labels.items() if pixels.any()}
    return {name: _tally(score_row(name), defects, present, mm_xy, touch) for name in names}


def pixel_mm_xy(mm_per_px: Scale, travel: Travel) -> Scale:
    """A pixel's width and height in the picture."""
    return mm_per_px if travel in ("down", "up") else mm_per_px[::-1]


def score_table(totals: Mapping[str, Tally]) -> str:
    width = max(map(len, totals), default=0) + 1
    lines = [f"{'':{width}}{'labelled':>9}{'found':>7}{'false':>7}{'F1':>7}"]
    for name, tally in totals.items():
        f1 = f"{tally.f1:.3f}" if tally.labelled else "-"
        lines.append(f"{name:{width}}{tally.labelled:9}{tally.found:7}{tally.false:7}{f1:>7}")
    return "\n".join(lines)


def _tally(row: ScoreRow, defects: Sequence[Defect], labels: Labels, mm_xy: Scale, touch: bool) -> Tally:
    reports = [defect.box_px for defect in defects if defect.kind in row.reported]
    if not labels:
        return Tally(false=len(reports), false_alarms=tuple(reports))
    shape = next(iter(labels.values())).shape
    fair = labels["ignore"].copy() if "ignore" in labels else np.zeros(shape, bool)
    for box, _ in _regions(labels, row.labelled + row.doubtful) if reports else ():
        _under(fair, box, mm_xy, LABEL_SLACK_MM)[:] = True
    covered, false_alarms = np.zeros(shape, bool), []
    for box in reports:
        under = _under(fair, box, mm_xy)
        if under.size and under.mean() >= LEAST_ON_LABELS:
            _under(covered, box, mm_xy, REPORT_SLACK_MM)[:] = True
        else:
            false_alarms.append(box)
    wanted = [region for region in _regions(labels, row.labelled) if region[1].sum() * np.prod(mm_xy) >= SPECK_MM2]
    shares = [(box, _under(covered, box, mm_xy)[pixels].mean()) for box, pixels in wanted]
    missed = tuple(box for box, share in shares if not (share if touch else share >= LEAST_COVERED))
    return Tally(len(wanted), len(wanted) - len(missed), len(false_alarms), missed, tuple(false_alarms))


def _regions(labels: Labels, names: Sequence[str]) -> list[tuple[BoxPx, np.ndarray]]:
    """Each connected patch of these labels: its box, and which pixels of that box are its own."""
    layers = [labels[name] for name in names if name in labels]
    if not layers:
        return []
    found = regions_of(functools.reduce(np.logical_or, layers))
    return [((columns.start, rows.start, columns.stop, rows.stop), own) for (rows, columns), own in found]


def _under(picture: np.ndarray, box: BoxPx, mm_xy: Scale, slack_mm: float = 0.0) -> np.ndarray:
    slack = np.array([-1, -1, 1, 1]) * slack_mm / (*mm_xy, *mm_xy)
    x0, y0, x1, y1 = np.rint(box + slack).astype(int).clip(0)
    return picture[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]
