"""The page of a recipe's misses and false alarms."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from edge.board import BoxPx, Scale, Travel
from edge.journal.picture import jpeg, reduce
from edge.labels.scoring import Tally, pixel_mm_xy
from edge.reports.pages import write_page

MOST_SHOWN = 200  # of each kind's misses, and of its false alarms
_CLOSE_UP_PX = 240
_MISSED_BGR, _FALSE_BGR = (255, 190, 40), (60, 60, 255)


class Mistakes:
    def __init__(self) -> None:
        self.pictures = 0
        self.totals: dict[str, Tally] = {}
        self.missed: defaultdict[str, list[tuple[str, BoxPx, bytes]]] = defaultdict(list)
        self.false_alarms: defaultdict[str, list[tuple[str, BoxPx, bytes]]] = defaultdict(list)

    def add(
        self, source: object, bgr: np.ndarray, mm_per_px: Scale, tallies: Mapping[str, Tally], travel: Travel = "down"
    ) -> None:
        self.pictures += 1
        mm_xy = pixel_mm_xy(mm_per_px, travel)
        for name, tally in tallies.items():
            self.totals[name] = self.totals.get(name, Tally()) + tally
            for shown, boxes, colour in (
                (self.missed[name], tally.missed, _MISSED_BGR),
                (self.false_alarms[name], tally.false_alarms, _FALSE_BGR),
            ):
                shown += [(str(source), b, _close_up(bgr, b, mm_xy, colour)) for b in boxes[: MOST_SHOWN - len(shown)]]


def write_score_page(path: Path, runs: Mapping[str, Mistakes]) -> None:
    """The scores of one or more recipes side by side, then the mistakes of each."""
    rows = dict.fromkeys(name for run in runs.values() for name in run.totals)
    write_page(path, "score.html", title="Score", runs=runs, rows=rows)


def _close_up(bgr: np.ndarray, box: BoxPx, mm_xy: Scale, colour: tuple[int, int, int]) -> bytes:
    """A square of wood round the box, in true proportion."""
    corners, size = np.reshape(box, (2, 2)), np.array(bgr.shape[1::-1])
    side_px = np.ceil((((corners[1] - corners[0]) * mm_xy).max() * 1.2 + 30) / mm_xy).astype(int)
    x, y = origin = np.clip(corners.mean(axis=0) - side_px / 2, 0, np.maximum(size - side_px, 0)).astype(int)
    wood, zoom = bgr[y : y + side_px[1], x : x + side_px[0]], _CLOSE_UP_PX / side_px
    width, height = np.clip(np.rint(wood.shape[1::-1] * zoom), 1, _CLOSE_UP_PX).astype(int).tolist()
    square = np.zeros((_CLOSE_UP_PX, _CLOSE_UP_PX, 3), np.uint8)
    square[:height, :width] = reduce(wood, (width, height))
    top_left, bottom_right = ((corners - origin) * zoom + [[-3], [3]]).astype(int).tolist()
    cv2.rectangle(square, top_left, bottom_right, colour, 2)
    return jpeg(square)
