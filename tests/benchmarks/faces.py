"""Four faces and crook on real boards: `python -m tests.benchmarks.faces SHARED [MEASURE...]`."""

import sys
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from edge import Inspector
from edge.vision.evidence import PIXEL_MM
from tests.benchmarks.accuracy import yardstick
from tests.support import face_scores as measure
from tests.support.real_faces import whole_boards

BENDS_MM = 5, -10, 20, -40


def pockets(shared, inspector):
    changes = Counter(row for path in whole_boards(shared) for row in measure.bark_pockets(path, inspector))
    for (face, before, after), count in sorted(changes.items()):
        print(f"{face:8}{before} becomes {after}: {count}")


def value(shared, inspector):
    for cameras, worth in measure.two_faced_worth(
        shared / "data/vsb/val", yardstick(shared, "value"), inspector
    ).items():
        print(f"{cameras} cameras:", ", ".join(f"{name} {figure:.3g}" for name, figure in worth.items()))


def strips(shared, inspector):
    score = yardstick(shared, "score")
    for (width_mm, labels, seen_as), counts in measure.knots_on_strips(
        shared / "data/vsb/val", score, inspector
    ).items():
        print(f"{width_mm} mm, {labels}, {seen_as}: F1 {score.f1(counts):.3f}", dict(counts))


def edges(shared, inspector):
    found = measure.edges_as_strips(shared / "data/vsb/val", yardstick(shared, "value"), inspector)
    for width_mm, (statuses, error_mm) in found.items():
        print(f"{width_mm} mm: {statuses}; the width is within {error_mm:.1f} mm")


def crook(shared, inspector):
    def crook_mm(bgr):
        found = inspector.inspect(bgr).crook_mm
        return np.nan if found is None else found

    print(*(f"{name:>9}" for name in ("as it is", *(f"bent {mm}" for mm in BENDS_MM), "3 deg", "-3 deg")))
    for path in whole_boards(shared):
        bgr = cv2.imread(str(path))
        pictures = (measure.bent(bgr, mm) for mm in (0, *BENDS_MM)), (measure.askew(bgr, turn) for turn in (3, -3))
        print(*(f"{crook_mm(picture):9.1f}" for some in pictures for picture in some), flush=True)
    slides = {
        "steadily": lambda share: 10 * share,
        "at once, in the middle": lambda share: 10 * np.clip((share - 0.48) / 0.04, 0, 1),
        "at once, near an end": lambda share: 10 * np.clip((share - 0.1) / 0.04, 0, 1),
    }
    for name, shift_mm in slides.items():
        print(f"the last board, sliding 10 mm {name}: {crook_mm(measure.moved_sideways(bgr, shift_mm)):.1f}")


def main(shared, *names):
    measures, inspector = {each.__name__: each for each in (pockets, value, strips, edges, crook)}, Inspector(PIXEL_MM)
    for name in names or measures:
        measures[name](Path(shared), inspector)


if __name__ == "__main__":
    main(*sys.argv[1:])
