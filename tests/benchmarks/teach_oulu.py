"""Teach 25 of the Oulu boards, and count the labelled cells that reports touch on the other 14, before and after.

    python -m tests.benchmarks.teach_oulu ../shared/data/oulu [--split last] [MORE OPTIONS FOR sawline teach]

The images and labels are the University of Oulu's (Silvén, Niskanen and Kauppinen).
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.yardsticks import OULU_MM_PER_PX, oulu_shares

TESTED = 14
NAMES = (
    "dry_knot=dead_knot,decayed_knot=dead_knot,small_knot=sound_knot,moustache_knot=sound_knot,horn_knot=sound_knot,"
    "edge_knot=sound_knot,leaf_knot=sound_knot,split=crack,core_stripe=pith,resin_pocket=resin,bark_pocket=ignore"
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oulu", type=Path)
    parser.add_argument("--split", choices=("spread", "last"), default="spread", help="which 14, in order of name")
    parser.add_argument("--keep", type=Path, help="a new folder to keep the taught recipe in")
    args, more = parser.parse_known_args()
    images = sorted((args.oulu / "images").glob("*.jpg"))
    spread = [image for n, image in enumerate(images) if n * TESTED % len(images) < TESTED]
    tested = spread if args.split == "spread" else images[-TESTED:]
    print("before:", *oulu_shares(args.oulu, "softwood", tested), flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch, "boards"), args.keep or Path(scratch, "spruce")
        folder.mkdir()
        for path in [*set(images) - set(tested), args.oulu / "cells.csv"]:
            shutil.copy(path, folder)
        command = ["teach", folder, "--out", out, "--mm-per-px", OULU_MM_PER_PX, "--travel", "right", "--names", NAMES]
        started = time.monotonic()
        subprocess.run([sys.executable, "-m", "edge", *map(str, command), *more], check=True)
        print(f"taught in {time.monotonic() - started:.0f} s, with {os.times().children_user:.0f} s of processor time")
        print("after: ", *oulu_shares(args.oulu, out / f"{out.name}.toml", tested))


if __name__ == "__main__":
    main()
