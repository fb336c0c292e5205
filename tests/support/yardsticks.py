"""The measures that are kept beside the reference data, and the count of Oulu's labelled squares."""

import csv
import sys
from collections import Counter
from importlib import import_module

from edge import Inspector
from edge.images import read_image
from edge.kinds import KNOTS

OULU_MM_PER_PX = 0.41


def yardstick(shared, name):
    sys.path.insert(0, str(shared))
    try:
        return import_module(name)
    finally:
        sys.path.pop(0)


def oulu_shares(folder, recipe="softwood", images=None):
    """For knot, wane and sound squares: how many a detection touches, of how many. Then the boards refused.

    A knot square needs a knot, and a wane square wane. Any detection counts against a sound square.
    """
    squares = list(csv.DictReader((folder / "cells.csv").read_text().splitlines()))
    inspector, hits, totals, refused = Inspector(OULU_MM_PER_PX, recipe=recipe, travel="right"), Counter(), Counter(), 0
    for image in images or sorted((folder / "images").iterdir()):
        found = inspector.inspect(read_image(image))
        refused += found.status != "ok"
        for square in (square for square in squares if square["image"] == image.name):
            group = "knot" if "knot" in square["label"] else square["label"]
            kinds = {"knot": KNOTS, "wane": ("wane",)}.get(group, found.looked_for)
            x0, y0, x1, y1 = (int(square[key]) for key in ("x0", "y0", "x1", "y1"))
            boxes = [defect.box_px for defect in found.defects if defect.kind in kinds]
            totals[group] += 1
            hits[group] += any(box[0] < x1 and x0 < box[2] and box[1] < y1 and y0 < box[3] for box in boxes)
    return {group: (hits[group], totals[group]) for group in ("knot", "wane", "sound")}, refused
