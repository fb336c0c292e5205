"""Other mills' wood, other cameras and spoiled boards, by the yardsticks mills.py, cameras.py and spoiled.py.

python -m tests.benchmarks.other_wood SHARED_FOLDER WORK_FOLDER [mills] [oulu] [cameras] [pixels] [spoiled]

The pictures that it makes, about 2 GB, stay in WORK_FOLDER for the next run.
"""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

from tests.support.yardsticks import oulu_shares, yardstick

VSB_SCALE = ("--mm-per-px", "0.2746x0.6857")
SEEDS = (0, 1, 2)
PIXELS_MM = (0.59, 0.7)  # `cameras` has 0.48


def records(*arguments):
    command = [sys.executable, "-m", "edge", *map(str, arguments), "--json"]
    return [json.loads(line) for line in subprocess.run(command, stdout=subprocess.PIPE).stdout.splitlines()]


def mills(shared, work):
    judge, folder = yardstick(shared, "mills"), shared / "data/other-mills"
    print(judge.table(judge.judge(folder / "labels.csv", records("inspect", folder / "images", "--mm-per-px", 0.34))))


def oulu(shared, work):
    shares, refused = oulu_shares(shared / "data/oulu")
    print(*(f"{group} {hit} of {total}" for group, (hit, total) in shares.items()), f"refused {refused}", sep="; ")


def through(shared, work, lenses):
    judge, val = yardstick(shared, "cameras"), shared / "data/vsb/val"
    for name, lens in lenses.items():
        if not (work / "shots" / name).exists():
            judge.make(val, work / "shots", {name: lens})
        print(judge.judge(val, records("inspect", work / "shots" / name, *VSB_SCALE)), flush=True)


def cameras(shared, work):
    through(shared, work, yardstick(shared, "cameras").CAMERAS)


def pixels(shared, work):
    coarse = yardstick(shared, "cameras").coarse
    through(shared, work, {f"{mm}-mm": partial(coarse, mm_per_px=mm, noise=4) for mm in PIXELS_MM})


def spoiled(shared, work):
    judge = yardstick(shared, "spoiled")
    for seed in SEEDS:
        if not (folder := work / f"spoiled-{seed}").exists():
            judge.make(shared / "data/vsb/whole-boards", shared / "data/vsb/val", folder, seed)
        for command in ("inspect", "simulate"):
            found = {Path(record["source"]).stem: record for record in records(command, folder, *VSB_SCALE)}
            print(f"{command}, seed {seed}", judge.table(judge.judge(folder, found)), sep="\n", flush=True)


if __name__ == "__main__":
    measures = {each.__name__: each for each in (mills, oulu, cameras, pixels, spoiled)}
    for name in sys.argv[3:] or measures:
        measures[name](Path(sys.argv[1]), Path(sys.argv[2]))
