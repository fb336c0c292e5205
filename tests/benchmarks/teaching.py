"""What teaching gains on another mill's wood, what it costs on the VSB boards, and how long it takes.

    python -m tests.benchmarks.teaching SHARED_FOLDER [harm] [oulu] [webcam] [journal] [--draws N]

The Oulu images and labels are the University of Oulu's (Silvén, Niskanen and Kauppinen).
"""

import argparse
import csv
import functools
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import to_builtins

from edge import Inspector
from edge.images import read_image
from edge.labels.folders import read_labelled
from edge.labels.labelled import VSB_MASK_VALUES, Labelled
from edge.recipe import load_recipe
from edge.teach.dataset import read_examples
from edge.teach.recipe.builder import teach_recipe
from edge.teach.recipe.method import Method
from edge.teach.suggest import Unchecked, suggest
from edge.vision.evidence import PIXEL_MM
from tests.support.corrected_boards import correct, journal_of
from tests.support.yardsticks import OULU_MM_PER_PX, oulu_shares, yardstick

NAMES = (
    "dry_knot=dead_knot,decayed_knot=dead_knot,small_knot=sound_knot,moustache_knot=sound_knot,horn_knot=sound_knot,"
    "edge_knot=sound_knot,leaf_knot=sound_knot,split=crack,core_stripe=pith,resin_pocket=resin,bark_pocket=ignore"
)
OULU_TESTED, WEBCAM_MM_PER_PX = 14, 0.34
CORRECTED = (5, 10, 20)


class Mill(NamedTuple):
    pictures: dict  # those that may be corrected, by name
    placing: tuple  # scale and travel
    judge: Callable  # from a recipe to its counts on the held-out pictures


def sawline(*words):
    """Returns the seconds of processor time that it took."""
    before = os.times()
    subprocess.run([sys.executable, "-m", "edge", *map(str, words)], check=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def split_oulu(shared):
    images = sorted((shared / "data/oulu/images").glob("*.jpg"))
    tested = [image for n, image in enumerate(images) if n * OULU_TESTED % len(images) < OULU_TESTED]
    return [image for image in images if image not in tested], tested


def oulu_counts(shared, recipe):
    shares, _ = oulu_shares(shared / "data/oulu", recipe, split_oulu(shared)[1])
    missed = {f"missed of {total} {group}": total - hit for group, (hit, total) in shares.items() if group != "sound"}
    return missed | {f"touched of {shares['sound'][1]} clear": shares["sound"][0]}


def harm(shared, work, _):
    (folder := work / "boards").mkdir()
    for path in [*split_oulu(shared)[0], shared / "data/oulu/cells.csv"]:
        shutil.copy(path, folder)
    options = "--mm-per-px", OULU_MM_PER_PX, "--travel", "right", "--names", NAMES
    print(f"taught in {sawline('teach', folder, '--out', work / 'spruce', *options):.0f} s of processor time")
    score, val = yardstick(shared, "score"), shared / "data/vsb/val"
    recipes = {"before": "softwood", "after": work / "spruce/spruce.toml"}
    inspectors = {title: Inspector(PIXEL_MM, recipe=recipe) for title, recipe in recipes.items()}
    reports, seconds = {title: {} for title in recipes}, {title: [] for title in recipes}
    for path in sorted((val / "images").iterdir()):
        bgr = read_image(path)
        for title, inspector in inspectors.items():
            started = time.thread_time()
            found = inspector.inspect(bgr)
            seconds[title].append(time.thread_time() - started)
            reports[title][path.stem] = to_builtins(found.defects)
    for title, recipe in recipes.items():
        kinds = Counter(defect["kind"] for defects in reports[title].values() for defect in defects)
        print(f"\n{title}, held-out Oulu squares: {oulu_counts(shared, recipe)}")
        print(score.table(score.score(reports[title], (val / "masks").iterdir())))
        print({kind: kinds[kind] for kind in ("rot", "insect_hole", "blemish", "break", "wane")})
        print(f"{1000 * np.median(seconds[title]):.2f} ms a frame")


def loop(mill, work, draws):
    """Each round's suggestions come from the recipe of the round before. Every round teaches `softwood` afresh."""

    def taught(names):
        examples = read_examples([mill.pictures[name] for name in sorted(names)], lambda *_: mill.placing)
        path = Path(tempfile.mkdtemp(dir=work), "mill/mill.toml")
        return teach_recipe(examples, load_recipe("softwood"), Method(), work, path).recipe

    def unchecked(name):
        return Unchecked(name, lambda: (read_image(mill.pictures[name].path), *mill.placing))

    recipe, chosen = load_recipe("softwood"), []
    print("0 boards:", mill.judge(recipe), flush=True)
    for count in CORRECTED:
        left = [name for name in mill.pictures if name not in chosen]
        suggested = [each.name for each in suggest(list(map(unchecked, left)), recipe, count - len(chosen))]
        chosen = list(dict.fromkeys([*chosen, *suggested, *left]))[:count]
        print(f"{count} suggested:", mill.judge(recipe := taught(chosen)), flush=True)
        for seed in range(draws):
            names = np.random.default_rng(seed).permutation(list(mill.pictures))[:count]
            print(f"{count} random:", mill.judge(taught(names)), flush=True)


def oulu(shared, work, draws):
    pool = split_oulu(shared)[0]
    pictures = {each.path.name: each for each in read_labelled(shared / "data/oulu", NAMES) if each.path in pool}
    loop(Mill(pictures, ((OULU_MM_PER_PX,) * 2, "right"), functools.partial(oulu_counts, shared)), work, draws)


def webcam(shared, work, draws):
    """The pictures come in runs of three, which may show one board. Every third run is held out."""
    source, mills = shared / "data/other-mills", yardstick(shared, "mills")
    images = sorted((source / "images").glob("webcam-*"))
    tested = [image for n, image in enumerate(images) if n // 3 % 3 == 1]
    pool = [image.name for image in images if image not in tested]
    heading, *rows = csv.reader((source / "labels.csv").read_text().splitlines())
    rows = [row for row in rows if row[0] in pool]
    (folder := work / "webcam").mkdir()
    for name in pool:
        shutil.copy(source / "images" / name, folder)
    with (folder / "labels.csv").open("w") as file:
        csv.writer(file).writerows([heading, *rows])

    def judge(recipe):
        inspector = Inspector(WEBCAM_MM_PER_PX, recipe=recipe)
        records = [
            {"source": str(path), "defects": to_builtins(inspector.inspect(read_image(path)).defects)}
            for path in tested
        ]
        counts = mills.judge(source / "labels.csv", records)["all"]
        return {f"missed of {counts['plain']}": counts["plain"] - counts["named"], "false": counts["false"]}

    pictures = {each.path.name: each for each in read_labelled(folder, "board=clear")}
    loop(Mill(pictures, ((WEBCAM_MM_PER_PX,) * 2, "down"), judge), work, draws)


def journal(shared, work, _):
    """The 36 boards that are laid together from `val`, of which 20 are corrected from their masks."""
    stacked, val = yardstick(shared, "value").stacked, shared / "data/vsb/val"
    images, masks = (
        stacked(val, "images", ".jpg", cv2.IMREAD_COLOR),
        stacked(val, "masks", ".png", cv2.IMREAD_GRAYSCALE),
    )
    legend = {value: name for name, value in VSB_MASK_VALUES.items()}
    labelled = [Labelled(images[name], masks[name], legend) for name in list(images)[: CORRECTED[-1]]]
    state = journal_of(work / "state", images.values())
    print(correct(state, labelled, ("knot", "crack", "pith", "resin", "blue_stain")), "corrections", flush=True)
    print(f"taught in {sawline('teach', state, '--out', work / 'corrected'):.0f} s of processor time")


def main():
    parts = {each.__name__: each for each in (harm, oulu, webcam, journal)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--draws", type=int, default=2, help="of random boards (default: 2)")
    parser.add_argument("--keep", type=Path, help="a new folder to keep the taught recipes in")
    args = parser.parse_args()
    logging.basicConfig(format="  (%(message).130s)")
    with tempfile.TemporaryDirectory() as scratch:
        (work := args.keep or Path(scratch, "work")).mkdir()
        for name in args.parts or parts:
            print(f"\n== {name}", flush=True)
            parts[name](args.shared, work, args.draws)


if __name__ == "__main__":
    main()
