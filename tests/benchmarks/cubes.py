"""The time to teach and bake a cube of 256 levels a side, and what fewer levels lose.

python -m tests.benchmarks.cubes ../shared/data/vsb
"""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from edge.teach.cubes import bake, teach_voters, vote
from edge.teach.shipped import vsb_cubes
from edge.vision.detectors.patches import MAJORITY
from edge.vision.ops.cube import look_up


def votes(bgr, cube):
    out = np.empty(len(bgr), np.uint8)
    look_up(bgr, cube, out)
    return out


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds train/ and val/")
    folder = parser.parse_args().folder
    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    train, (colours, values) = (vsb_cubes.read_cells(folder / name, rng) for name in ("train", "val"))
    for kind in ("blue_stain", "knot"):
        start = time.process_time()
        voters = teach_voters(*vsb_cubes.classes(kind, *train, rng), ratio=vsb_cubes.RATIOS[kind])
        taught = time.process_time()
        full = bake(voters, 8)
        print(f"{kind}: taught in {taught - start:.1f} s, baked in {time.process_time() - taught:.1f} s")
        anything = rng.integers(0, 256, (1_000_000, 3), np.uint8)
        print(f"  {np.sum(votes(anything, full) != vote(voters, anything))} of a million random colours disagree")
        own, clear = np.isin(values, vsb_cubes.MASK_VALUES[kind]), values == 0
        exact = votes(colours, full) > MAJORITY
        for bits in (8, 7, 6, 5):
            said = votes(colours, full if bits == 8 else bake(voters, bits)) > MAJORITY
            shares = f"its cells {said[own].mean():.1%}, clear cells {said[clear].mean():.1%}"
            print(f"  {bits} bits vote for {shares}; {np.mean(said != exact):.1%} of all differ from 8 bits")


if __name__ == "__main__":
    main()
