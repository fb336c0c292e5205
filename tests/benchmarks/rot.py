"""How well rot is told from its false objects, on frames and paintings that its tables never saw.

python -m tests.benchmarks.rot ../shared/data
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from edge.images import list_images
from edge.vision.detectors.loading import load_finder
from edge.vision.evidence import PIXEL_MM
from edge.vision.inspector import Inspector
from tests.support.rot_scores import oak_left_out, on_frames, waves_found


def steps(recipe):
    """The shipped settings, then with steps left out."""
    shipped = recipe.detect["rot"]
    bare = replace(shipped, network="", confidence=0.0, sure=1.0, ring_waves=False, water_stain=False)
    settings = {
        "shipped": shipped,
        "no ring waves": replace(shipped, ring_waves=False),
        "no water stain": replace(shipped, water_stain=False),
        "no measurements": replace(shipped, confidence=0.0, sure=1.0),
        "no network": replace(shipped, network="", confidence=0.5),
        "colour alone": bare,
        "colour, ring waves": replace(bare, ring_waves=True),
        "colour, water stain": replace(bare, water_stain=True),
    }
    return {name: load_finder(each, "rot", recipe.folder) for name, each in settings.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=("frames", "waves", "oak"))
    args = parser.parse_args()
    cv2.setNumThreads(1)
    if args.only in (None, "frames"):
        inspector = Inspector(PIXEL_MM)
        inspector.warm_up()
        finders = steps(inspector.recipe)
        val, drift = (list_images([args.data / "vsb" / name / "images"]) for name in ("val", "val-drift"))
        sets = {
            "val": (val, ""),
            "val-drift": (drift, ""),
            "rot": (val[::3], "rot"),
            "stain": (val[1::3], "water_stain"),
        }
        results = [on_frames(*each, finders, inspector) for each in sets.values()]
        print(f"{'':20}", *(f"{name:>9}" for name in sets))
        print(f"{'frames':20}", *(f"{frames:9}" for _, frames, _ in results))
        for name in finders:
            print(f"{name:20}", *(f"{counts[name]:9}" for counts, _, _ in results))
        print(f"{'shipped, mean us':20}", *(f"{np.mean(times_us):9.0f}" for _, _, times_us in results))
    if args.only in (None, "waves"):
        print("wave tips, found, stray marks; each way up:", waves_found(range(40)).tolist())
    if args.only in (None, "oak"):
        print("oak, leaving one scan out:", oak_left_out(args.data / "oak/rot", (0.5, 0.5)))


if __name__ == "__main__":
    main()
