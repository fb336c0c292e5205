"""The page of a recipe's misses and false alarms. Each is shown with the labels and the reports that lie there."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edge.board import BoxPx, Defect, Scale, Travel
from edge.journal.picture import jpeg, reduce
from edge.labels.scoring import Labels, Tally, pixel_mm_xy, score_row
from edge.reports.pages import write_page

MOST_SHOWN = 100  # of each sort of mistake, for each kind
NOT_SEEN, PARTLY_FOUND, NAMED_OTHERWISE = "Missed: not seen", "Missed: only partly found", "Missed: wrong kind"
INVENTED, OFF_ITS_LABEL, ON_ANOTHER_LABEL = "False: invented", "False: mostly off its label", "False: wrong kind"
SORTS = NOT_SEEN, PARTLY_FOUND, NAMED_OTHERWISE, INVENTED, OFF_ITS_LABEL, ON_ANOTHER_LABEL
_CLOSE_UP_PX = 240
_LABEL_BGR, _REPORT_BGR = (255, 190, 40), (60, 60, 255)


class Mistake(NamedTuple):
    source: str
    box: BoxPx
    labelled: list[str]  # the kinds that lie in the box, like the next
    reported: list[str]
    picture: bytes


class Mistakes:
    def __init__(self) -> None:
        self.pictures = 0
        self.totals: dict[str, Tally] = {}
        self.counts: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by row, then by sort
        self.shown: defaultdict[tuple[str, str], list[Mistake]] = defaultdict(list)  # by row and sort

    def add(
        self,
        source: object,
        bgr: np.ndarray,
        mm_per_px: Scale,
        tallies: Mapping[str, Tally],
        travel: Travel,
        defects: Sequence[Defect],
        labels: Labels,
    ) -> None:
        self.pictures += 1
        mm_xy = pixel_mm_xy(mm_per_px, travel)
        labels = {name: pixels for name, pixels in labels.items() if name != "ignore"}
        for name, tally in tallies.items():
            self.totals[name] = self.totals.get(name, Tally()) + tally
            row = score_row(name)
            for box, missed in [*((b, True) for b in tally.missed), *((b, False) for b in tally.false_alarms)]:
                x0, y0, x1, y1 = (max(px, 0) for px in box)
                labelled = [label for label, pixels in labels.items() if pixels[y0:y1, x0:x1].any()]
                reported = list(dict.fromkeys(d.kind for d in defects if _overlap(d.box_px, box)))
                if missed:
                    sort = _sort(reported, row.reported, NOT_SEEN, PARTLY_FOUND, NAMED_OTHERWISE)
                else:
                    sort = _sort(labelled, row.labelled + row.doubtful, INVENTED, OFF_ITS_LABEL, ON_ANOTHER_LABEL)
                self.counts[name][sort] += 1
                if len(shown := self.shown[name, sort]) < MOST_SHOWN:
                    picture = _close_up(bgr, box, mm_xy, defects, [labels[label] for label in labelled])
                    shown.append(Mistake(str(source), box, labelled, reported, picture))


def write_score_page(path: Path, runs: Mapping[str, Mistakes]) -> None:
    """The scores of one or more recipes side by side, then the mistakes of each."""
    rows = dict.fromkeys(name for run in runs.values() for name in run.totals)
    write_page(path, "score.html", title="Score", runs=runs, rows=rows, sorts=SORTS)


def _sort(there: Sequence[str], wanted: Iterable[str], none: str, same: str, other: str) -> str:
    return none if not there else same if set(there) & set(wanted) else other


def _overlap(a: BoxPx, b: BoxPx) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _close_up(
    bgr: np.ndarray, box: BoxPx, mm_xy: Scale, defects: Sequence[Defect], labels: Sequence[np.ndarray]
) -> bytes:
    """A square of wood round the box, in true proportion."""
    corners, size = np.reshape(box, (2, 2)), np.array(bgr.shape[1::-1])
    side_px = np.ceil((((corners[1] - corners[0]) * mm_xy).max() * 1.2 + 30) / mm_xy).astype(int)
    x, y = origin = np.clip(corners.mean(axis=0) - side_px / 2, 0, np.maximum(size - side_px, 0)).astype(int)
    window, zoom = np.s_[y : y + side_px[1], x : x + side_px[0]], _CLOSE_UP_PX / side_px
    width, height = np.clip(np.rint(bgr[window].shape[1::-1] * zoom), 1, _CLOSE_UP_PX).astype(int).tolist()
    square = np.zeros((_CLOSE_UP_PX, _CLOSE_UP_PX, 3), np.uint8)
    square[:height, :width] = reduce(bgr[window], (width, height))
    for pixels in labels:
        small = cv2.resize(pixels[window].astype(np.float32), (width, height), interpolation=cv2.INTER_AREA) > 0
        grown = cv2.dilate(small.view(np.uint8), np.ones((5, 5), np.uint8))  # The line must not hide a thin crack.
        cv2.drawContours(square, cv2.findContours(grown, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, _LABEL_BGR, 2)
    for defect in defects:
        if _overlap(defect.box_px, box):
            shown = (np.reshape(defect.box_px, (2, 2)) - origin) * zoom + [[-5], [5]]
            top_left, bottom_right = shown.astype(int).tolist()
            cv2.rectangle(square, top_left, bottom_right, _REPORT_BGR, 2)
    return jpeg(square)
