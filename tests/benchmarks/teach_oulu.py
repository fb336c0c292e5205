"""Teach 25 of the Oulu boards, and count the labelled cells that reports touch on the other 14, before and after.

    python -m tests.benchmarks.teach_oulu ../shared/data/oulu [--split last] [MORE OPTIONS FOR sawline teach]

The images and labels are the University of Oulu's (Silvén, Niskanen and Kauppinen).
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from edge import Inspector
from edge.images import read_image
from edge.kinds import KNOTS

MM_PER_PX, TESTED = 0.41, 14
NAMES = (
    "dry_knot=dead_knot,decayed_knot=dead_knot,small_knot=sound_knot,moustache_knot=sound_knot,horn_knot=sound_knot,"
    "edge_knot=sound_knot,leaf_knot=sound_knot,split=crack,core_stripe=pith,resin_pocket=resin,bark_pocket=ignore"
)


def touched(recipe, images, cells):
    """A knot cell needs a report of a knot, and a wane cell one of wane. Any report counts against a sound cell."""
    inspector, hits, totals, refused = Inspector(MM_PER_PX, recipe=recipe, travel="right"), Counter(), Counter(), 0
    for image in images:
        found = inspector.inspect(read_image(image))
        refused += found.status != "ok"
        for cell in (cell for cell in cells if cell["image"] == image.name):
            group = "knot" if "knot" in cell["label"] else cell["label"]
            kinds = {"knot": KNOTS, "wane": ("wane",)}.get(group, found.looked_for)
            x0, y0, x1, y1 = (int(cell[key]) for key in ("x0", "y0", "x1", "y1"))
            boxes = [defect.box_px for defect in found.defects if defect.kind in kinds]
            totals[group] += 1
            hits[group] += any(box[0] < x1 and x0 < box[2] and box[1] < y1 and y0 < box[3] for box in boxes)
    shares = (f"{g} {hits[g]}/{totals[g]} = {hits[g] / totals[g]:.1%}" for g in ("knot", "wane", "sound"))
    return f"{', '.join(shares)}; {refused} of {len(images)} boards refused"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oulu", type=Path)
    parser.add_argument("--split", choices=("spread", "last"), default="spread", help="which 14, in order of name")
    parser.add_argument("--keep", type=Path, help="a new folder to keep the taught recipe in")
    args, more = parser.parse_known_args()
    images = sorted((args.oulu / "images").glob("*.jpg"))
    spread = [image for n, image in enumerate(images) if n * TESTED % len(images) < TESTED]
    tested = spread if args.split == "spread" else images[-TESTED:]
    cells = list(csv.DictReader((args.oulu / "cells.csv").read_text().splitlines()))
    print("before:", touched("softwood", tested, cells), flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch, "boards"), args.keep or Path(scratch, "spruce")
        folder.mkdir()
        for path in [*set(images) - set(tested), args.oulu / "cells.csv"]:
            shutil.copy(path, folder)
        command = ["teach", folder, "--out", out, "--mm-per-px", str(MM_PER_PX), "--travel", "right", "--names", NAMES]
        started = time.monotonic()
        subprocess.run([sys.executable, "-m", "edge", *command, *more], check=True)
        print(f"taught in {time.monotonic() - started:.0f} s, with {os.times().children_user:.0f} s of processor time")
        print("after: ", touched(out / f"{out.name}.toml", tested, cells))


if __name__ == "__main__":
    main()
