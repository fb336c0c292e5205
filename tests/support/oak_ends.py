"""Real end faces of oak with their piths marked, and boards cut from them."""

import csv

import cv2
import numpy as np

OAK_MM = (0.5, 0.5)


def oak_ends(shared):
    folder = shared / "data/oak/ends"
    for row in csv.DictReader((folder / "pith.csv").read_text().splitlines()):
        yield cv2.imread(str(folder / row["image"])), np.array([int(row["x"]), int(row["y"])])


def boards_beside(bgr, pith_px, gap_px):
    """Boards of up to 150 x 50 mm from above, below and right of the pith, and where it is from each."""
    x, y = pith_px
    for x0, y0, x1, y1 in (
        (max(x - 150, 0), y - gap_px - 100, x + 150, y - gap_px),
        (max(x - 150, 0), y + gap_px, x + 150, y + gap_px + 100),
        (x + gap_px, y - 150, x + gap_px + 100, y + 150),
    ):
        yield np.pad(bgr[y0:y1, x0:x1], ((20, 20), (20, 20), (0, 0))), pith_px - (x0 - 20, y0 - 20)


def error(found, truth):
    return np.inf if found is None else float(np.hypot(*np.subtract(found, truth)))
