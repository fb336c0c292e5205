"""A recipe's F1 and the value of its cuts on the VSB boards, by the yardsticks score.py and value.py.

python -m tests.benchmarks.accuracy SHARED_FOLDER [RECIPE]
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import msgspec
import numpy as np

from edge import Inspector
from edge.cutting.optimiser import plan
from edge.files.shipped import TABLES
from edge.recipe import load_recipe
from edge.vision.evidence import PIXEL_MM
from edge.vision.network.features import FEATURES, features_of
from edge.vision.weights import load_weights, save_weights
from tests.support.yardsticks import yardstick

KINDS = ("crack", "pith", "knot", "dead_knot", "resin")


def scores(shared, split, recipe="softwood"):
    """The yardstick's counts for each kind, and the pictures' statuses."""
    folder, reports, statuses = shared / "data/vsb" / split, {}, Counter()
    inspector = Inspector((0.06, 0.15) if split == "native" else PIXEL_MM, recipe=recipe)
    for path in sorted((folder / "images").iterdir()):
        bgr = cv2.imread(str(path))
        found = inspector.inspect(bgr)
        to_mask = np.tile(np.divide((612, 224), bgr.shape[1::-1]), 2) if split == "native" else 1
        reports[path.stem] = [{"kind": d.kind, "box_px": np.multiply(d.box_px, to_mask)} for d in found.defects]
        statuses[found.status.value] += 1
    return yardstick(shared, "score").score(reports, (folder / "masks").iterdir()), statuses


def mean_f1(shared, totals):
    return np.mean([yardstick(shared, "score").f1(totals[kind]) for kind in KINDS])


def worth(shared, recipe="softwood"):
    value, split, inspector = yardstick(shared, "value"), shared / "data/vsb/val", Inspector(PIXEL_MM, recipe=recipe)
    with tempfile.TemporaryDirectory() as folder:
        value.compose(split, Path(folder))
        found = {path.stem: inspector.inspect(cv2.imread(str(path))) for path in Path(folder).iterdir()}
    plans = {name: plan(f.defects, f.length_mm, f.width_mm, inspector.recipe) for name, f in found.items()}
    judged = value.judge(split, {name: msgspec.to_builtins(each.pieces) for name, each in plans.items()})
    return judged, Counter(each.cut_status.value for each in found.values())


def blind_to(shared, prefix, folder):
    """`softwood` with the features whose names start so held at their mean, and nothing taught again."""
    recipe, weights = load_recipe("softwood"), load_weights(TABLES / "softwood.net")
    frames = (cv2.imread(str(path)) for path in sorted((shared / "data/vsb/train/images").iterdir())[::50])
    cells = [features_of(bgr[:, 60:540].copy(), weights.cubes).reshape(-1, len(FEATURES)) for bgr in frames]
    means, held = np.tile(np.vstack(cells).mean(0), 2), np.tile([name.startswith(prefix) for name in FEATURES], 2)
    first = weights.layers[0]
    bias = first.bias + first.scale * (first.weights[:, 0, 0] * held * means).sum(1).astype(np.float32)
    first = replace(first, weights=first.weights * ~held, bias=bias)
    save_weights(replace(weights, layers=(first, *weights.layers[1:])), folder / "softwood.net")
    return msgspec.structs.replace(recipe, folder=folder)


def main(shared, recipe="softwood"):
    shared = Path(shared)
    for split in ("val", "val-drift", "native"):
        totals, statuses = scores(shared, split, recipe)
        print(f"{split}: mean F1 {mean_f1(shared, totals):.3f}, {dict(statuses)}")
        print(yardstick(shared, "score").table(totals))
    print("composed boards:", *worth(shared, recipe))
    for prefix in ("cube", "susan") if recipe == "softwood" else ():
        with tempfile.TemporaryDirectory() as folder:
            totals, _ = scores(shared, "val", blind_to(shared, prefix, Path(folder)))
        print(f"val without {prefix}: mean F1 {mean_f1(shared, totals):.3f}")
        print(yardstick(shared, "score").table(totals))


if __name__ == "__main__":
    main(*sys.argv[1:])
